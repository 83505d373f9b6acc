// One activity: its heading, its tabs, and pausing it.

import { div, h, update } from "../core/dom.js";
import { get, post, url } from "../core/http.js";
import { t } from "../core/i18n.js";
import { EVENT_TYPES } from "../core/labels.js";
import { redraw } from "../core/navigation.js";
import { may } from "../core/session.js";
import { ask } from "../ui/dialog.js";
import { field, input } from "../ui/form.js";
import { badge, button, linkButton, pageHeader, toast } from "../ui/parts.js";
import { claimColumns, eventBrowser } from "../ui/records.js";
import { pagedTable } from "../ui/table.js";
import { filesTab } from "./files.js";
import { liveTab } from "./live.js";
import { claimWindow, status } from "./summary.js";

/** @import {Activity} from "../../api.js" */

const ACTIVITY_EVENTS = EVENT_TYPES.filter((type) => /^(activity|claim|codes|reward|rebate)\./.test(type));

/** @type {import("../core/navigation.js").Page} */
export async function activityPage({ params: [id = "", tab = ""], signal }) {
  /** @type {Activity} */
  const activity = await get(url`/activities/${id}`);
  const top = div("stack", heading(activity));
  const claims = () =>
    pagedTable(url`/activities/${id}/claims`, claimColumns("user"), t("Nobody has claimed yet."));
  /** @type {[name: string, title: string, body: () => Promise<import("../core/dom.js").Child>][]} */
  const tabs = [
    ["", t("Live"), () => liveTab(activity, signal, (fresh) => update(top, heading(fresh)))],
    ["claims", t("Claims"), async () => div("card", await claims())],
    ["files", t("Upload and export"), async () => filesTab(activity, signal)],
    ["history", t("History"), () => eventBrowser({ activity_id: id }, ACTIVITY_EVENTS)],
  ];
  const links = tabs.map(([name, title]) => {
    const href = url`#/activities/${id}` + (name && `/${name}`);
    return h("a", { href, "aria-current": name === tab && "page" }, title);
  });
  const body = await tabs.find(([name]) => name === tab)?.[2]();
  return [top, h("nav", { class: "tabs", "aria-label": activity.name }, links), body].flat();
}

/** @param {Activity} activity */
function heading(activity) {
  const { id, name, time_zone, paused, redemptions_paused } = activity;
  const actions = may("operator") && [
    paused
      ? button(t("Resume"), () => resume(id), { kind: "primary", icon: "play" })
      : button(t("Pause"), () => pause(activity), { icon: "pause" }),
    linkButton(t("Edit"), url`#/activities/${id}/edit`, { icon: "edit" }),
  ];
  const about = `${id} · ${claimWindow(activity)} · ${time_zone}`;
  const halted = redemptions_paused
    ? t("Paused: nobody can claim or spend these coupons.")
    : t("Paused: nobody can claim. Coupons already claimed can still be spent.");
  return [
    pageHeader(name, {
      about,
      actions,
      badge: badge(status(activity)),
      back: [t("Activities"), "#/activities"],
    }),
    paused && div("notice warn", halted),
  ];
}

/** @param {Activity} activity */
function pause({ id, name }) {
  const redemptions = input("redemptions", { type: "checkbox" });
  const texts = {
    title: t("Pause {name}?", { name }),
    about: t("Claims stop at once, until you resume."),
    action: t("Pause"),
  };
  ask(texts, [field(t("Also stop claimed coupons from being spent"), redemptions)], async () => {
    await post(url`/activities/${id}/pause`, { redemptions: redemptions.checked });
    redraw();
  });
}

/** @param {string} id */
async function resume(id) {
  await post(url`/activities/${id}/resume`, {});
  toast(t("The activity is open again."));
  redraw();
}
