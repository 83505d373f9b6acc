// The live view of an activity: its pace, what is left, and what was turned away.

import { div, h, update } from "../core/dom.js";
import { count, dateTime, duration, money } from "../core/format.js";
import { get, url } from "../core/http.js";
import { locale, t } from "../core/i18n.js";
import { label } from "../core/labels.js";
import { poll } from "../core/poll.js";
import { card, meter, segments, stat, toast } from "../ui/parts.js";
import { chart } from "./chart.js";
import { couponTickets } from "./coupons.js";
import { status, totals } from "./summary.js";
import { Timeline } from "./timeline.js";

/** @import {Activity, AuditEvent, List, Outcomes} from "../../api.js" */

const WIDEST = { step: 43_200, length: 60 };
const RANGES = [{ step: 5, length: 60 }, { step: 60, length: 60 }, { step: 1800, length: 48 }, WIDEST];

/**
 * @param {Activity} activity
 * @param {AbortSignal} signal
 * @param {(activity: Activity) => void} onRefresh
 */
export async function liveTab(activity, signal, onRefresh) {
  const path = url`/activities/${activity.id}`;
  const range = await rangeWithLatestEvent(activity.id);
  let timeline = new Timeline(activity.id, range);
  const plot = chart(activity.time_zone);
  const [figures, tickets, causes] = [div("stats"), div("tickets"), div("columns")];

  async function refresh() {
    const followed = timeline;
    /** @type {[Activity, Outcomes, unknown]} */
    const [fresh, outcomes] = await Promise.all([get(path), get(`${path}/outcomes`), followed.refresh()]);
    if (followed !== timeline || signal.aborted) return;
    onRefresh(fresh);
    plot.show(timeline);
    update(figures, headline(fresh, timeline));
    update(tickets, couponTickets(fresh));
    update(causes, turnedAway(outcomes, fresh.time_zone));
  }

  await refresh();
  /** @type {[string, typeof range][]} */
  const options = RANGES.map((each) => [duration(each.step * each.length), each]);
  const picker = segments(t("Period"), options, range, (chosen) => {
    timeline = new Timeline(activity.id, chosen);
    refresh().catch((error) => toast(error.message, "bad"));
  });
  return [
    poll(signal, () => (timeline.behind ? 10 : 1500), refresh),
    figures,
    card(t("Claims and redemptions"), { actions: picker }, plot.element),
    tickets,
    causes,
  ];
}

/**
 * The shortest range in which something happened, so that a quiet activity does not open blank.
 * @param {string} id
 */
async function rangeWithLatestEvent(id) {
  /** @type {List<AuditEvent>} */
  const { data } = await get(url`/events?activity_id=${id}&limit=1`);
  const age = (Date.now() - Date.parse(data[0]?.at ?? "")) / 1000;
  return RANGES.find(({ step, length }) => age < step * length) ?? WIDEST;
}

/**
 * @param {Activity} activity
 * @param {Timeline} timeline
 */
function headline(activity, timeline) {
  const { coupons, budget, budget_used, currency } = activity;
  const { claimed, stock, remaining } = totals(coupons);
  const { perSecond, seconds } = timeline.pace;
  const perMinute = (perSecond * 60).toLocaleString(locale, { maximumFractionDigits: perSecond < 1 ? 1 : 0 });
  const paceNote =
    perSecond > 0 ? t("over the last {duration}", { duration: duration(seconds) }) : t("no recent claims");
  return [
    stat(
      t("Claimed"),
      count(claimed),
      stock < Infinity ? t("of {total}", { total: count(stock) }) : t("no limit"),
    ),
    stat(
      t("Left"),
      remaining < Infinity ? count(remaining) : "∞",
      !timeline.behind && forecast(activity, perSecond),
    ),
    timeline.behind ? stat(t("Claims a minute"), "…") : stat(t("Claims a minute"), perMinute, paceNote),
    stat(
      t("Budget used"),
      money(budget_used, currency),
      budget ? t("of {total}", { total: money(budget, currency) }) : t("no limit"),
    ),
  ];
}

/**
 * When the claimable stock or the budget runs out, whichever is first.
 * @param {Activity} activity
 * @param {number} perSecond
 */
function forecast(activity, perSecond) {
  const { coupons, budget, budget_used, ends_at } = activity;
  if (status(activity) !== "running") return label(status(activity));
  const inStock = totals(coupons.filter((coupon) => coupon.claimable !== false)).remaining;
  const averageCharge = Number(budget_used) / totals(coupons).claimed;
  const affordable =
    budget && averageCharge ? (Number(budget) - Number(budget_used)) / averageCharge : Infinity;
  const seconds = Math.min(inStock, affordable) / perSecond;
  if (!Number.isFinite(seconds) || seconds === 0) return undefined;
  if (ends_at && Date.now() + seconds * 1000 > Date.parse(ends_at)) return t("lasts to the end at this pace");
  const values = { duration: duration(seconds) };
  return affordable < inStock
    ? t("budget runs out in {duration} at this pace", values)
    : t("runs out in {duration} at this pace", values);
}

/**
 * @param {Outcomes} outcomes
 * @param {string} timeZone
 */
function turnedAway({ since, duplicates, refusals }, timeZone) {
  const time = since && dateTime(since, timeZone, "short");
  const about = time ? t("On this instance only, since {time}", { time }) : t("On this instance only");
  /** @type {(title: string, counts: Record<string, number>) => HTMLElement} */
  const ranking = (title, counts) => {
    const causes = Object.entries(counts).sort(([, a], [, b]) => b - a);
    const total = causes.reduce((sum, [, times]) => sum + times, 0);
    const bars = causes.map(([cause, times]) => meter(label(cause), count(times), times / total));
    const actions = h("strong", { class: "total" }, count(total));
    return card(
      title,
      { about, actions },
      div("causes", total > 0 ? bars : h("p", { class: "muted" }, t("None so far."))),
    );
  };
  return [ranking(t("Duplicates stopped"), duplicates), ranking(t("Refusals"), refusals)];
}
