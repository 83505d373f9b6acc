// The shop's side of a claim page: it serves the page and mints tokens for the signed-in customer.

import { randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { Api } from "couponce";

const { COUPONCE_URL = "http://127.0.0.1:8080", COUPONCE_API_KEY, PORT = "3000" } = process.env;
if (!COUPONCE_API_KEY) {
  console.error("Set COUPONCE_API_KEY to a key with the role service.");
  process.exit(2);
}
const api = new Api({ baseUrl: COUPONCE_URL, apiKey: COUPONCE_API_KEY });
const coupon = { activity_id: "welcome", coupon_id: "5-off" };

/**
 * The shop decides who the user is and which coupon is on offer. The page has no say in either.
 * @param {string} user_id
 */
const mintTokens = (user_id) => api.issueTokens({ purpose: "claim", count: 3, user_id, ...coupon });

/**
 * Stands in for your sign-in: each new browser is a new customer.
 * @param {import("node:http").IncomingMessage} request
 * @param {import("node:http").ServerResponse} response
 */
function customer(request, response) {
  const id = /\bcustomer=([\w-]{1,64})/.exec(request.headers.cookie ?? "")?.[1] ?? randomUUID();
  response.setHeader("set-cookie", `customer=${id}; HttpOnly; SameSite=Lax`);
  return id;
}

/**
 * @param {string} route The method and the path.
 * @param {string} userId
 * @returns {Promise<[type: string, body: string | Buffer] | undefined>}
 */
async function answer(route, userId) {
  const file = (/** @type {string} */ name, base = import.meta.url) => readFile(new URL(name, base));
  const clientModule = /^GET \/couponce\/(\w+\.js)$/.exec(route)?.[1];
  if (clientModule) return ["text/javascript", await file(clientModule, import.meta.resolve("couponce"))];
  switch (route) {
    case "POST /tokens":
      return ["application/json", JSON.stringify(await mintTokens(userId))];
    case "GET /offer":
      return ["application/json", JSON.stringify({ baseUrl: COUPONCE_URL, userId, coupon })];
    case "GET /":
      return ["text/html", await file("index.html")];
    case "GET /page.js":
      return ["text/javascript", await file("page.js")];
    default:
      return undefined;
  }
}

const server = createServer(async (request, response) => {
  try {
    const found = await answer(`${request.method} ${request.url}`, customer(request, response));
    if (found) response.writeHead(200, { "content-type": found[0] }).end(found[1]);
    else response.writeHead(404).end();
  } catch (error) {
    console.error(String(error));
    response.writeHead(502).end();
  }
});
server.listen(Number(PORT), "127.0.0.1", () => {
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  console.log(`The claim page is at http://127.0.0.1:${port}`);
});
