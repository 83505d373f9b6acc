// What an activity's figures add up to: its status, its window, its stock and its budget.

import { count, dateTime, money } from "../core/format.js";
import { t } from "../core/i18n.js";
import { meter } from "../ui/parts.js";

/** @import {Activity, Coupon} from "../../api.js" */

/** @param {Activity} activity */
export function status({ starts_at, ends_at, paused, coupons, budget, budget_used }) {
  if (ends_at && Date.parse(ends_at) <= Date.now()) return "ended";
  if (paused) return "paused";
  if (starts_at && Date.parse(starts_at) > Date.now()) return "not_started";
  if (coupons.length > 0 && coupons.every((coupon) => coupon.remaining === 0)) return "sold_out";
  if (budget && Number(budget_used) >= Number(budget)) return "budget_exhausted";
  return "running";
}

/** @param {Activity} activity */
export function claimWindow({ starts_at, ends_at, time_zone }) {
  const start = starts_at && dateTime(starts_at, time_zone, "short");
  const end = ends_at && dateTime(ends_at, time_zone, "short");
  if (start && end) return `${start} – ${end}`;
  if (start) return t("From {time}", { time: start });
  return end ? t("Until {time}", { time: end }) : t("No end date");
}

/**
 * `stock` and `remaining` are infinite if any coupon is unlimited.
 * @param {Coupon[]} coupons
 */
export function totals(coupons) {
  const sum = (/** @type {"claimed" | "stock" | "remaining"} */ name) =>
    coupons.reduce((total, coupon) => total + (coupon[name] ?? Infinity), 0);
  return { claimed: sum("claimed"), stock: sum("stock"), remaining: sum("remaining") };
}

/** @param {Coupon[]} coupons */
export function stockMeter(coupons) {
  const { claimed, stock } = totals(coupons);
  if (stock === Infinity) return meter(t("Claimed"), t("{used}, no limit", { used: count(claimed) }));
  return meter(t("Claimed"), `${count(claimed)} / ${count(stock)}`, stock ? claimed / stock : 1);
}

/** @param {Activity} activity */
export function budgetMeter({ budget, budget_used, currency }) {
  const used = money(budget_used, currency);
  if (!budget) return meter(t("Budget"), t("{used}, no limit", { used }));
  const fraction = Number(budget) ? Number(budget_used) / Number(budget) : 1;
  return meter(t("Budget"), `${used} / ${money(budget, currency)}`, fraction);
}
