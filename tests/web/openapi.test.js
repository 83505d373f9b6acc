// Schemathesis against the served OpenAPI document: no 5xx, and no answer outside the document.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { ADMIN_KEY, ROOT, startCouponce } from "./servers.js";

/** `scripts/test` installs it here. */
const VENV = join(ROOT, "target/schemathesis");

/**
 * Creates what the document's examples name, so that requests get further than a 404.
 * @param {import("couponce").Api} api
 * @returns {Promise<string>} The id of a claim.
 */
async function seed(api) {
  const discount = { kind: "percent", percent: "25", cap: "20" };
  await api.request("PUT", "/v1/activities/spring", {
    currency: "CNY",
    coupons: [{ id: "5-off", discount, stock: 1000, codes: "assigned", valid_days: 7 }],
    rebate: { percent: "5" },
    rewards: [{ id: "first", nth_order: 1, give: { cash: "8" } }],
  });
  const codes = Array.from({ length: 100 }, (_, number) => `CODE-${number}`);
  await api.request("POST", "/v1/activities/spring/coupons/5-off/codes", { codes });
  const order = { order_id: "o-2", user_id: "42", amount: "100", currency: "CNY", status: "settled" };
  await api.request("POST", "/v1/orders", { ...order, paid_at: new Date().toISOString() });
  return (await api.claim({ user_id: "42", activity_id: "spring", coupon_id: "5-off" })).claim.id;
}

/**
 * @param {import("node:test").TestContext} t
 * @param {string[]} filter
 */
async function conforms(t, ...filter) {
  const server = await startCouponce({ COUPONCE_USER_RATE: "0" });
  t.after(server.stop);
  const env = { CLAIM_ID: await seed(server.api) };
  const document = await (await fetch(`${server.url}/openapi.json`)).json();
  // A webhook with a made-up URL would have the server call a stranger.
  assert.ok(document.paths["/v1/webhooks"].post);
  delete document.paths["/v1/webhooks"];
  await writeFile(join(VENV, "openapi.json"), JSON.stringify(document));
  const options = [
    ["--config-file", join(ROOT, "tests/web/schemathesis.toml")],
    ["run", "openapi.json", "--url", server.url],
    ["--header", `Authorization: Bearer ${ADMIN_KEY}`],
    filter,
  ];
  const run = spawn(join(VENV, "bin/schemathesis"), options.flat(), { cwd: VENV, env, signal: t.signal });
  let output = "";
  for (const stream of [run.stdout, run.stderr]) stream.on("data", (text) => (output += text));
  const [code] = await once(run, "close");
  assert.equal(code, 0, output);
  t.diagnostic(/\d+ generated.*/.exec(output)?.[0] ?? assert.fail(output));
  return server;
}

const BOUNDED = { timeout: 600_000 };

test("the API keeps to its document", BOUNDED, async (t) => {
  const { api } = await conforms(t, "--exclude-path-regex", "^/v1/api-keys");
  assert.deepEqual(await api.request("GET", "/v1/events?type=webhook.created"), {
    data: [],
    next_cursor: null,
  });
});

// Apart, because this run may rotate its own key, after which it would see nothing but 401.
test("the calls that manage API keys keep to it too", BOUNDED, async (t) => {
  await conforms(t, "--include-path-regex", "^/v1/api-keys");
});
