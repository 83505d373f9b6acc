// The list of activities, with their stock and budget.

import { budgetMeter, claimWindow, status, stockMeter } from "../activity/summary.js";
import { div, h, update } from "../core/dom.js";
import { getAll, url } from "../core/http.js";
import { t } from "../core/i18n.js";
import { label } from "../core/labels.js";
import { poll } from "../core/poll.js";
import { may } from "../core/session.js";
import { input } from "../ui/form.js";
import { badge, button, empty, linkButton, pageHeader, segments } from "../ui/parts.js";

/** @import {Activity} from "../../api.js" */

const STATUS_ORDER = ["running", "paused", "sold_out", "budget_exhausted", "not_started", "ended"];
const PAGE_SIZE = 50;

/** @type {import("../core/navigation.js").Page} */
export async function activitiesPage({ signal }) {
  /** @type {Activity[]} */
  let activities = [];
  let wanted = "";
  let shown = PAGE_SIZE;
  const list = div("card flush");
  const filterText = t("Filter by name or id");
  const filter = input("filter", {
    type: "search",
    placeholder: filterText,
    "aria-label": filterText,
    oninput: draw,
  });

  function draw() {
    const text = filter.value.trim().toLowerCase();
    const matching = activities
      .filter((activity) => !wanted || status(activity) === wanted)
      .filter(({ id, name }) => `${id} ${name}`.toLowerCase().includes(text));
    const showMore = () => {
      shown += PAGE_SIZE;
      draw();
    };
    update(
      list,
      matching.slice(0, shown).map(activityRow),
      matching.length > shown && div("empty", button(t("Show more"), showMore)),
      matching.length === 0 && (activities.length > 0 ? empty(t("No activity matches.")) : firstSteps()),
    );
  }
  async function refresh() {
    const rank = (/** @type {Activity} */ activity) => STATUS_ORDER.indexOf(status(activity));
    activities = await getAll("/activities");
    activities.sort((a, b) => rank(a) - rank(b) || Date.parse(b.created_at) - Date.parse(a.created_at));
    draw();
  }

  await refresh();
  /** @type {[string, string][]} */
  const statuses = ["running", "paused", "not_started", "ended"].map((code) => [label(code), code]);
  const statusFilter = segments(t("State"), [[t("All"), ""], ...statuses], wanted, (code) => {
    wanted = code;
    draw();
  });
  const create =
    may("operator") && linkButton(t("New activity"), "#/new-activity", { kind: "primary", icon: "plus" });
  return [
    pageHeader(t("Activities"), { actions: create }),
    poll(signal, () => 5000, refresh),
    div("toolbar", statusFilter, filter),
    list,
  ];
}

/** @param {Activity} activity */
function activityRow(activity) {
  return h(
    "a",
    { class: "activity-row", href: url`#/activities/${activity.id}` },
    div(
      "",
      div("row", h("strong", {}, activity.name), badge(status(activity))),
      div("note", `${activity.id} · ${claimWindow(activity)}`),
    ),
    activity.coupons.length > 0 ? stockMeter(activity.coupons) : div("note", t("No coupons")),
    budgetMeter(activity),
  );
}

function firstSteps() {
  return empty(
    t(
      "No activities yet. An activity is one campaign: its coupons, their stock, and who may claim them when.",
    ),
  );
}
