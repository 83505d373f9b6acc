// Schemathesis against the served OpenAPI document: no 5xx, and no answer outside the document.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { test } from "node:test";
import { ADMIN_KEY, ROOT, startCouponce } from "./servers.js";

/** `scripts/test` installs it here. */
const VENV = join(ROOT, "target/schemathesis");

/**
 * One of everything, all called "seed", so that generated requests get further than a 404.
 * @param {Awaited<ReturnType<typeof startCouponce>>} server
 */
async function seed({ api }) {
  const [id, amount, currency] = ["seed", "100.00", "USD"];
  const discount = { kind: "percent", percent: "25", cap: "20" };
  await api.request("PUT", `/v1/activities/${id}`, {
    currency,
    coupons: [{ id, discount, stock: 1000, codes: "assigned", valid_days: 7 }],
    rebate: { percent: "5" },
    rewards: [{ id, nth_order: 1, give: { cash: "8" } }],
  });
  await api.request("POST", `/v1/activities/${id}/coupons/${id}/codes`, { codes: [id, "spare"] });
  await api.claim({ user_id: id, activity_id: id, coupon_id: id });
  const order = { order_id: id, user_id: id, amount, currency, paid_at: new Date().toISOString() };
  await api.request("POST", "/v1/orders", { ...order, status: "settled" });
}

/**
 * @param {import("node:test").TestContext} t
 * @param {string[]} filter
 */
async function conforms(t, ...filter) {
  const server = await startCouponce({ COUPONCE_USER_RATE: "0" });
  t.after(server.stop);
  await seed(server);
  const options = [
    ["--config-file", join(ROOT, "tests/web/schemathesis.toml")],
    ["run", `${server.url}/openapi.json`],
    ["--header", `Authorization: Bearer ${ADMIN_KEY}`],
    // A webhook with a made-up URL would have the server call a stranger.
    ["--exclude-path", "/v1/webhooks"],
    filter,
  ];
  const run = spawn(join(VENV, "bin/schemathesis"), options.flat(), { cwd: VENV, signal: t.signal });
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
