// The console's entry: signs in, draws the frame, and shows the page that the address names.

import { editPage, newPage } from "./activity/editor.js";
import { activityPage } from "./activity/page.js";
import { div, h, replace } from "./core/dom.js";
import { chinese, t } from "./core/i18n.js";
import { currentAddress, onNavigation, redraw } from "./core/navigation.js";
import { lookupPage } from "./lookup/page.js";
import { activitiesPage } from "./pages/activities.js";
import { auditPage } from "./pages/audit.js";
import { financePage } from "./pages/finance.js";
import { keysPage } from "./pages/keys.js";
import { signIn } from "./pages/sign-in.js";
import { webhooksPage } from "./pages/webhooks.js";
import { frame, markCurrent } from "./ui/frame.js";
import { button, empty, pageHeader, toasts } from "./ui/parts.js";

/** @type {[RegExp, import("./core/navigation.js").Page][]} */
const ROUTES = [
  [/^\/activities$/, activitiesPage],
  [/^\/activities\/([^/]+)\/edit$/, editPage],
  [/^\/activities\/([^/]+)(?:\/(claims|files|history))?$/, activityPage],
  [/^\/new-activity$/, newPage],
  [/^\/lookup$/, lookupPage],
  [/^\/finance$/, financePage],
  [/^\/audit$/, auditPage],
  [/^\/keys$/, keysPage],
  [/^\/webhooks$/, webhooksPage],
];

const main = h("main", { tabindex: -1 });
let visit = new AbortController();

/** @param {AbortSignal} signal */
async function load(signal) {
  const { path, query } = currentAddress();
  for (const [pattern, page] of ROUTES) {
    const params = pattern
      .exec(path)
      ?.slice(1)
      .map((part = "") => decodeURIComponent(part));
    if (params) return page({ params, query, signal });
  }
  throw new Error(t("There is no such page."));
}

async function show() {
  visit.abort();
  visit = new AbortController();
  const { signal } = visit;
  main.ariaBusy = "true";
  const content = await load(signal).catch((error) => [
    pageHeader(t("This page cannot be shown")),
    div("card", empty(error.message, button(t("Try again"), redraw))),
  ]);
  if (signal.aborted) return;
  main.ariaBusy = null;
  replace(main, content);
  document.title = `${main.querySelector("h1")?.textContent} · Couponce`;
  markCurrent(currentAddress().path);
  const start = main.querySelector("[autofocus]") ?? main.querySelector("h1");
  if (start instanceof HTMLElement) start.focus({ preventScroll: true });
}

document.documentElement.lang = chinese ? "zh-Hans" : "en";
const me = await signIn();
replace(document.body, frame(me, main), toasts);
addEventListener("redraw", show);
onNavigation(async () => {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  await show();
  scrollTo(0, 0);
});
await show();
