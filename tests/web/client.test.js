// The client against a real server. Each fault is injected around a real request.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, test } from "node:test";
import { Api, Claimer, fetchTransport, memoryStorage } from "couponce";
import { ADMIN_KEY, startCouponce, until } from "./servers.js";

/** @import {ClaimerOptions, HttpResponse, Transport} from "couponce" */

const server = await startCouponce({ COUPONCE_USER_RATE: "0" });
after(server.stop);
const coupon = await server.repeatableCoupon("sale");

/**
 * @param {string} user_id
 * @param {Partial<ClaimerOptions>} [options]
 */
function claimerFor(user_id, options) {
  return new Claimer({
    baseUrl: server.url,
    userId: user_id,
    storage: memoryStorage(),
    baseDelayMs: 1,
    fetchTokens: (wanted, count) => server.api.issueTokens({ purpose: "claim", count, user_id, ...wanted }),
    ...options,
  });
}

/**
 * Delivers every request, but swaps the first answers for `faults`.
 * @param {(HttpResponse | Error)[]} faults
 * @returns {Transport}
 */
function losing(...faults) {
  return async (request) => {
    const real = await fetchTransport(request);
    const answer = faults.shift() ?? real;
    if (answer instanceof Error) throw answer;
    return answer;
  };
}

const LOST = new Error("connection reset");
const page = (/** @type {number} */ status, headers = {}) => ({ status, headers, body: "<html>" });
const count = async (/** @type {string} */ user) => (await server.wallet(user)).length;

test("calls in flight share one claim, and a later call makes another", async () => {
  const claimer = claimerFor("ann");
  const results = await Promise.all([1, 2, 3].map(() => claimer.claim(coupon)));
  assert.equal(new Set(results.map((result) => result.claim.id)).size, 1);
  assert.equal(await count("ann"), 1);
  await claimer.claim(coupon);
  assert.equal(await count("ann"), 2);
});

test("lost and mangled replies are retried with the same token", async () => {
  const transport = losing(LOST, page(502), page(503), page(429), page(200));
  const { claim } = await claimerFor("bo", { transport }).claim(coupon);
  assert.deepEqual(await server.wallet("bo"), [claim]);
});

test("lost replies are retried with the same idempotency key", async () => {
  const transport = losing(LOST, page(504));
  const api = new Api({ baseUrl: server.url, apiKey: ADMIN_KEY, transport, baseDelayMs: 1 });
  const { claim } = await api.claim({ user_id: "cy", ...coupon });
  assert.deepEqual(await server.wallet("cy"), [claim]);
});

test("an unknown outcome outlives a reload and a 429, and is then resumed", async () => {
  const storage = memoryStorage();
  const load = (/** @type {Transport} */ transport) => claimerFor("di", { storage, transport, attempts: 1 });
  await assert.rejects(load(losing(LOST)).claim(coupon), { code: "network", mayHaveApplied: true });
  await assert.rejects(load(losing(page(429))).claim(coupon), { status: 429, mayHaveApplied: true });
  const resumed = await load(fetchTransport).resume(coupon);
  assert.deepEqual(await server.wallet("di"), [resumed?.claim]);
  assert.equal(await load(fetchTransport).resume(coupon), undefined);
});

test("a server that never answers is timed out and tried again", async (t) => {
  let requests = 0;
  const silent = createServer(() => requests++).listen(0, "127.0.0.1");
  t.after(() => silent.close().closeAllConnections());
  await once(silent, "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (silent.address());
  const claimer = claimerFor("ed", { baseUrl: `http://127.0.0.1:${port}`, timeoutMs: 1000, attempts: 2 });
  await assert.rejects(claimer.claim(coupon), { code: "network", mayHaveApplied: true });
  await until("both attempts have arrived", () => requests === 2);
});

test("a refusal is final, certain and not retried", async () => {
  const scarce = await server.repeatableCoupon("scarce", { stock: 1 });
  await server.api.claim({ user_id: "winner", ...scarce });
  const transport = test.mock.fn(fetchTransport);
  const claimer = claimerFor("flo", { transport });
  await assert.rejects(claimer.claim(scarce), { code: "sold_out", status: 409, mayHaveApplied: false });
  assert.equal(await claimer.resume(scarce), undefined);
  assert.equal(transport.mock.callCount(), 1);
});

test("the server's rate limit is waited out", async (t) => {
  const limited = await startCouponce({ COUPONCE_USER_RATE: "1" });
  t.after(limited.stop);
  const request = { user_id: "gus", ...(await limited.repeatableCoupon("sale")) };
  const transport = test.mock.fn(fetchTransport);
  const api = new Api({ baseUrl: limited.url, apiKey: ADMIN_KEY, transport, baseDelayMs: 1 });
  let claims = 0;
  while (transport.mock.callCount() === claims) {
    await api.claim(request);
    claims++;
  }
  assert.equal(transport.mock.callCount(), claims + 1, "one retry, after Retry-After");
  assert.equal((await limited.wallet("gus")).length, claims);
});

test("a Retry-After beyond the longest delay ends the attempts", async () => {
  const transport = test.mock.fn(async () => page(429, { "Retry-After": "3600" }));
  await assert.rejects(claimerFor("hal", { transport }).claim(coupon), {
    status: 429,
    mayHaveApplied: false,
  });
  assert.equal(transport.mock.callCount(), 1);
});

test("prefetched tokens survive a reload and belong to one user", async () => {
  const storage = memoryStorage();
  await claimerFor("ida", { storage }).prefetch(coupon);
  const fetchTokens = () => Promise.reject(new Error("the shop is down"));
  const { claim } = await claimerFor("ida", { storage, fetchTokens }).claim(coupon);
  assert.equal(claim.user_id, "ida");
  await assert.rejects(claimerFor("jo", { storage, fetchTokens }).claim(coupon), { code: "no_token" });
});

for (const [clock, skewMs] of Object.entries({ slow: 86_400_000, fast: -86_400_000 })) {
  test(`expired tokens are replaced on a device whose clock is a day ${clock}`, async () => {
    let ttl_seconds = 1;
    let expiry = 0;
    const claimer = claimerFor(clock, {
      async fetchTokens(wanted, count) {
        const request = { count, ttl_seconds, user_id: clock, ...wanted };
        const { tokens, expires_at } = await server.api.issueTokens({ purpose: "claim", ...request });
        expiry = Date.parse(expires_at);
        return { tokens, expires_at: new Date(expiry + skewMs).toISOString() };
      },
    });
    await claimer.prefetch(coupon);
    await until("the tokens have expired", () => Date.now() > expiry + 1000);
    ttl_seconds = 300;
    await claimer.claim(coupon);
    assert.equal(await count(clock), 1);
  });
}

test("damaged storage is ignored", async () => {
  const stored = memoryStorage();
  const storage = { ...stored, getItem: (/** @type {string} */ key) => stored.getItem(key) ?? "{oops" };
  assert.equal((await claimerFor("kit", { storage }).claim(coupon)).outcome, "claimed");
});

test("requests are signed for a key that requires it", async () => {
  const request = { name: "signer", role: "service", require_signature: true };
  /** @type {{key: string, signing_secret: string}} */
  const { key, signing_secret } = await server.api.request("POST", "/v1/api-keys", request);
  const signed = new Api({ baseUrl: server.url, apiKey: key, signingSecret: signing_secret });
  const { claim } = await signed.claim({ user_id: "李 雷", ...coupon });
  /** @type {{data: unknown[]}} */
  const { data } = await signed.request("GET", "/v1/users/李 雷/claims?state=available");
  assert.deepEqual(data, [claim]);
  const unsigned = new Api({ baseUrl: server.url, apiKey: key });
  await assert.rejects(unsigned.claim({ user_id: "lu", ...coupon }), { code: "signature_invalid" });
});
