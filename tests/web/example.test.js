// The example page in Chromium. Its coupon may be claimed a hundred times, so only the client and
// its token stand between each mishap and a second coupon.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { after, test } from "node:test";
import { launchChromium } from "./browser.js";
import { ADMIN_KEY, ROOT, startCouponce, startProgram, until } from "./servers.js";

/** @import {Page} from "playwright-core" */

const EXAMPLE = join(ROOT, "examples/claim-page");
const server = await startCouponce();
after(server.stop);
await server.repeatableCoupon("welcome");
const shop = await startProgram(
  [process.execPath, join(EXAMPLE, "server.js")],
  { COUPONCE_URL: server.url, COUPONCE_API_KEY: ADMIN_KEY, PORT: "0" },
  /http:\/\/(\S+)/,
);
after(shop.stop);
const browser = await launchChromium();
after(() => browser.close());
const CLAIMS = `${server.url}/v1/claims`;

/** @param {string} user */
async function pageFor(user) {
  const context = await browser.newContext();
  await context.addCookies([{ name: "customer", value: user, url: shop.url }]);
  return context.newPage();
}

/**
 * Lets the first claim reach the server, and keeps its reply from the page.
 * @param {Page} page
 * @returns {Promise<() => Promise<import("playwright-core").Route>>} Waits for the server's commit.
 */
async function holdFirstReply(page) {
  /** @type {import("playwright-core").Route[]} */
  const held = [];
  let requests = 0;
  await page.route(CLAIMS, async (route) => {
    if (requests++ > 0) return route.continue();
    assert.equal((await route.fetch()).status(), 201);
    held.push(route);
  });
  return async () => {
    await until("the claim has committed", () => held.length > 0);
    return held[0] ?? assert.fail();
  };
}

/**
 * @param {Page} page
 * @param {string} user
 */
async function assertOneCoupon(page, user) {
  const shown = await page.getByText("It's yours").textContent();
  const wallet = await server.wallet(user);
  assert.deepEqual(
    wallet.map((claim) => `It's yours. Coupon ${claim.id}`),
    [shown],
  );
}

test("a triple click gives one coupon", async () => {
  const page = await pageFor("clicker");
  await page.goto(shop.url);
  // The clicks must all fall within the request, however slowly this machine delivers them.
  let clicked = false;
  await page.route(CLAIMS, async (route) => {
    await until("all three clicks are made", () => clicked);
    await route.continue();
  });
  await page.getByRole("button").click({ clickCount: 3 });
  assert.ok(await page.getByRole("button").isDisabled());
  clicked = true;
  await assertOneCoupon(page, "clicker");
  assert.ok(await page.getByRole("button").isEnabled());
});

test("a reply lost in transit gives one coupon", async () => {
  const page = await pageFor("tunnel");
  const committed = await holdFirstReply(page);
  await page.goto(shop.url);
  await page.getByRole("button").click();
  const retry = page.waitForResponse(CLAIMS);
  await (await committed()).abort("connectionreset");
  assert.equal(await (await retry).headerValue("idempotent-replayed"), "true");
  await assertOneCoupon(page, "tunnel");
});

test("a reload in mid-request asks first, then gives one coupon", async () => {
  const page = await pageFor("reloader");
  const committed = await holdFirstReply(page);
  /** @type {string[]} */
  const dialogs = [];
  page.on("dialog", (dialog) => {
    dialogs.push(dialog.type());
    return dialog.accept();
  });
  await page.goto(shop.url);
  await page.getByRole("button").click();
  await committed();
  await page.reload();
  await assertOneCoupon(page, "reloader");
  assert.deepEqual(dialogs, ["beforeunload"]);
});

test("the pool refills when the network returns, even if its first request fails", async () => {
  const page = await pageFor("commuter");
  await page.route("**/tokens", (route) => route.abort());
  await Promise.all([page.waitForEvent("console", (line) => line.type() === "warning"), page.goto(shop.url)]);
  await page.context().setOffline(true);
  await page.unroute("**/tokens");
  await page.route("**/tokens", (route) => route.abort(), { times: 1 });
  await page.context().setOffline(false);
  await page.waitForFunction(() => localStorage.length === 1);
  await page.route("**/tokens", (route) => route.abort());
  await page.getByRole("button").click();
  await assertOneCoupon(page, "commuter");
});

test("the example's activity is accepted", async () => {
  const activity = JSON.parse(await readFile(join(EXAMPLE, "activity.json"), "utf8"));
  await server.api.request("PUT", "/v1/activities/as-documented", activity);
  const request = { user_id: "reader", activity_id: "as-documented", coupon_id: "5-off" };
  assert.equal((await server.api.claim(request)).outcome, "claimed");
});
