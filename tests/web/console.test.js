// The console in Chromium, used as an operator would use it.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { after, afterEach, test } from "node:test";
import { launchChromium } from "./browser.js";
import { ADMIN_KEY, startCouponce } from "./servers.js";

/** @import {BrowserContextOptions, Locator, Page} from "playwright-core" */

const server = await startCouponce({ COUPONCE_USER_RATE: "0", COUPONCE_WEBHOOK_ALLOW: "127.0.0.1/32" });
after(server.stop);
const browser = await launchChromium();
after(() => browser.close());

/** @type {string[]} Script errors, breaches of the content security policy, and outside requests. */
const faults = [];
afterEach(async () => {
  await Promise.all(browser.contexts().map((context) => context.close()));
  assert.deepEqual(faults.splice(0), []);
});

/**
 * Opens a page and signs in, by keyboard alone.
 * @param {string} hash
 * @param {BrowserContextOptions & {key?: string}} [options]
 */
async function open(hash, { key = ADMIN_KEY, ...options } = {}) {
  const page = await browser.newPage({ locale: "en-US", timezoneId: "UTC", ...options });
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (line) => /Content Security|Trusted/.test(line.text()) && faults.push(line.text()));
  page.on("request", (request) => request.url().includes(server.url) || faults.push(request.url()));
  await page.goto(`${server.url}/${hash}`);
  await page.locator("input:focus").waitFor();
  await page.keyboard.type(key);
  await page.keyboard.press("Enter");
  return page;
}

/** @type {(scope: Page | Locator, name: string) => Promise<void>} */
const press = (scope, name) => scope.getByRole("button", { name, exact: true }).click();
/** @type {(scope: Page | Locator, name: string) => Promise<void>} */
const follow = (scope, name) => scope.getByRole("link", { name, exact: true }).first().click();
/** @type {(scope: Page | Locator, text: string | RegExp) => Promise<void>} */
const sees = (scope, text) => scope.getByText(text).first().waitFor();
/** @type {(scope: Page | Locator, name: string, value: string) => Promise<void>} */
const seesFigure = (scope, name, value) =>
  scope.getByRole("group", { name, exact: true }).getByText(value, { exact: true }).waitFor();
/** @type {(page: Page, name: string) => Locator} */
const card = (page, name) => page.getByRole("region", { name, exact: true });
/** @type {(name: string, text: string) => {name: string, mimeType: string, buffer: Buffer}} */
const csv = (name, text) => ({ name, mimeType: "text/csv", buffer: Buffer.from(text) });
/** @type {(id: string) => Promise<import("../../src/console/api.js").Activity>} */
const stored = (id) => server.api.request("GET", `/v1/activities/${encodeURIComponent(id)}`);

/**
 * @param {Page | Locator} scope
 * @param {Record<string, string>} values By label.
 */
async function fill(scope, values) {
  for (const [label, value] of Object.entries(values))
    await scope.getByLabel(label, { exact: true }).fill(value);
}

/**
 * @param {Page} page
 * @param {string} id
 */
async function lookUp(page, id) {
  await page.locator("h1").press("/");
  await page.locator("[role=search] input:focus").fill(id);
  await page.keyboard.press("Enter");
}

test("an operator creates a sale, watches it, explains a refusal, grants and pauses", async () => {
  const page = await open("");
  await follow(page, "New activity");
  await fill(page, {
    Name: "Spring sale",
    "Activity id": "spring",
    Currency: "CNY",
    "Time zone": "Asia/Shanghai",
  });
  await fill(page, {
    Ends: "2099-03-08T00:00",
    "Coupon name": "5 off",
    "Coupon id": "five",
    Stock: "3",
    "Amount off": "5.001",
  });
  await press(page, "Create activity");
  await sees(page.locator(".field", { has: page.locator("[name$=amount][aria-invalid]:focus") }), /decimal/);
  await fill(page, { "Amount off": "5.00" });
  await press(page, "Create activity");
  await seesFigure(page, "Left", "3");
  assert.equal((await stored("spring")).ends_at, "2099-03-07T16:00:00Z");

  const claim = (/** @type {string} */ user_id) =>
    server.api.claim({ user_id, activity_id: "spring", coupon_id: "five" });
  for (const user of ["ann", "ann", "bo"]) await claim(user);
  await sees(page, /runs out in .* at this pace/);
  await claim("cy");
  await assert.rejects(claim("late"), { code: "sold_out" });
  await seesFigure(page, "Claimed", "3");
  await sees(page.locator(".legend"), "Claims 3");
  await sees(card(page, "Duplicates stopped"), /Already had the coupon\s*1/);
  await sees(card(page, "Refusals"), /Sold out\s*1/);

  await lookUp(page, "late");
  await sees(page, "No: Sold out");

  await follow(page, "Activities");
  await page.getByRole("link", { name: "Spring sale" }).click();
  await press(page, "Restock");
  await fill(page, { "How many to add": "2" });
  await press(page, "Add to stock");
  await seesFigure(page, "Left", "2");

  await follow(page, "Upload and export");
  await page.getByLabel("Recipients").setInputFiles(csv("vips.csv", "user_id\r\nlate\r\ndi\r\ned\r\n"));
  await press(page, "Upload and grant");
  await seesFigure(page, "Granted", "2");
  await sees(page.getByRole("row", { name: /^ed/ }), "Sold out");
  await press(page, "Upload and grant");
  await seesFigure(page, "Already granted", "2");
  assert.equal((await server.wallet("late")).length, 1);

  const [file] = await Promise.all([page.waitForEvent("download"), press(page, "Claims")]);
  assert.equal((await readFile(await file.path(), "utf8")).trim().split("\n").length, 1 + 5);

  await press(page, "Pause");
  await press(page.getByRole("dialog"), "Pause");
  await sees(page, "Paused: nobody can claim.");
  await assert.rejects(claim("flo"), { code: "paused" });
});

test("an edit changes only what was typed, and never overwrites another's", async () => {
  const coupon = {
    valid_until: "2099-11-01T05:30:00.25Z",
    daily_stock: 7,
    stackable: true,
    on_refund: "forfeit",
  };
  await server.repeatableCoupon("shared", coupon);
  const before = await stored("shared");
  const [first, second] = [await open("#/activities/shared/edit"), await open("#/activities/shared/edit")];
  await fill(first, { Name: "First's name" });
  await fill(second, { Name: "Second's name" });
  await press(first, "Save changes");
  await sees(first, "Saved.");
  await press(second, "Save changes");
  await sees(second.getByRole("alert"), "Someone else changed this activity");
  assert.deepEqual(
    { ...(await stored("shared")), version: 0 },
    { ...before, name: "First's name", version: 0 },
  );
  await press(second, "Discard my changes and load theirs");
  await sees(second, "First's name");
});

test("the form sets up a rebate, and a reward whose coupon nobody can simply claim", async () => {
  const page = await open("#/new-activity");
  await fill(page, { Name: "Loyalty", "Activity id": "loyalty", Currency: "JPY", "Coupon id": "dropped" });
  await press(page, "Add a coupon");
  await press(page.getByRole("group", { name: "Coupon 1" }), "Remove");
  await page.getByLabel("Discount").selectOption("percent");
  await press(page, "Add a reward");
  await fill(page, {
    "Coupon name": "Thanks",
    "Coupon id": "thanks",
    "Percent off": "10",
    "Rebate percent": "2.5",
  });
  await fill(page, { "Reward id": "third", "On order number": "3", "Give this coupon": "thanks" });
  await press(page, "Create activity");
  await sees(card(page, "Thanks"), "Only by grant or reward");
  const { coupons, rebate, rewards } = await server.api.request("GET", "/v1/activities/loyalty");
  assert.deepEqual([coupons.length, coupons[0].discount], [1, { kind: "percent", percent: "10" }]);
  assert.deepEqual([rebate.percent, rewards[0].nth_order], ["2.5", 3]);
});

test("codes are uploaded with a report, and found by their text", async () => {
  await server.repeatableCoupon("coded", { codes: "required" });
  const page = await open("#/activities/coded/files");
  await page.getByLabel("File of codes").setInputFiles(csv("codes.csv", "code\n007\nABC\nabc\n"));
  await press(page, "Upload codes");
  await seesFigure(page, "Added", "2");
  await seesFigure(page, "Already there", "1");
  await fill(page, { "How many": "5" });
  await press(page, "Generate codes");
  await seesFigure(page, "Added", "5");

  await server.api.request("POST", "/v1/claims", { user_id: "bond", code: "007" });
  await lookUp(page, "007");
  await follow(card(page, "Code 007"), "bond");
  await press(card(page, "Wallet"), "Revoke");
  await fill(page, { Reason: "Asked to" });
  await press(page.getByRole("dialog"), "Revoke");
  await sees(card(page, "History"), "Coupon revoked");
});

test("an order leads to its rebate and to its user's balance", async () => {
  const rebate = { percent: "5", of: "amount" };
  await server.api.request("PUT", "/v1/activities/cashback", { name: "Cashback", currency: "EUR", rebate });
  const order = { order_id: "o-1", user_id: "buyer", amount: "100.00", currency: "EUR", status: "settled" };
  await server.api.request("POST", "/v1/orders", { ...order, paid_at: new Date().toISOString() });
  const page = await open("#/lookup?q=o-1");
  await sees(card(page, "Order o-1"), "€5.00");
  await follow(page, "buyer");
  await press(page, "Adjust");
  await fill(page, { Amount: "-1.25", Reason: "Paid twice" });
  await press(page.getByRole("dialog"), "Adjust");
  await seesFigure(page, "Available", "€3.75");
});

test("a key's role decides what is offered, and a deleted key is signed out", async () => {
  await server.repeatableCoupon("watched");
  const admin = await open("#/keys");
  await press(admin, "New key");
  await fill(admin, { Name: "support" });
  await press(admin, "Create key");
  const key = await admin.getByLabel("API key", { exact: true }).inputValue();
  await press(admin, "Done");

  const viewer = await open("#/activities/watched", { key });
  await seesFigure(viewer, "Left", "1,000");
  assert.equal(await viewer.getByText(/^(Pause|Edit|Restock|API keys|Webhooks|Finance)$/).count(), 0);
  await press(admin.getByRole("row", { name: "support" }), "Delete");
  await press(admin.getByRole("dialog"), "Delete");
  await sees(viewer, "Sign in to the console");
  await sees(await open("", { key }), "That key is not known.");
});

test("a webhook is created, shows its secret once, and is deleted", async () => {
  const page = await open("#/webhooks");
  await press(page, "New webhook");
  await fill(page, { URL: `${server.url}/hook` });
  // An event that no test causes, so that nothing is ever delivered.
  await page.getByLabel("Coupon claimed").uncheck();
  await page.getByLabel("Balance paid out").check();
  await press(page, "Create webhook");
  assert.match(await page.getByLabel("Signing secret").inputValue(), /^whsec_/);
  await press(page, "Done");
  await press(card(page, `${server.url}/hook`), "Delete");
  await press(page.getByRole("dialog"), "Delete");
  await sees(page, "No webhooks yet.");
});

test("on a phone and in Chinese, every page fits and users' text stays text", async () => {
  const text = `<img src=x>/?#%&+${"长".repeat(30)}${"w".repeat(60)}`;
  const id = encodeURIComponent(text);
  await server.repeatableCoupon(id, { id: text, name: text });
  await server.api.claim({ user_id: text, activity_id: text, coupon_id: text });
  const page = await open("#/finance", { locale: "zh-CN", viewport: { width: 360, height: 740 } });
  await sees(page.locator("h1"), "财务");
  const tabs = ["", "/claims", "/files", "/history", "/edit"].map((tab) => `activities/${id}${tab}`);
  for (const path of [
    "activities",
    ...tabs,
    `lookup?q=${id}`,
    "audit",
    "finance",
    "keys",
    "webhooks",
    "new-activity",
  ]) {
    const previous = await page.locator("h1").elementHandle();
    await page.goto(`${server.url}/#/${path}`);
    await previous?.waitForElementState("hidden");
    assert.notEqual(await page.locator("h1").textContent(), "无法显示此页面", path);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, path);
    assert.equal(await page.locator("main img").count(), 0, path);
  }
  await page.goto(`${server.url}/#/lookup?q=${id}`);
  await sees(card(page, "券包"), text);
  await press(page, "English");
  await sees(card(page, "Wallet"), text);
});
