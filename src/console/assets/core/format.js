// Numbers, money, times and discounts as people read them.

import { locale, t } from "./i18n.js";

const integers = new Intl.NumberFormat(locale, { maximumFractionDigits: 0 });

/** @param {number} value */
export const count = (value) => integers.format(value);

/** @param {number} value */
export const compact = (value) => value.toLocaleString(locale, { notation: "compact" });

/**
 * Formats the decimal string itself, with its own decimals: a float, or the browser's idea of the
 * currency, could round it.
 * @param {string} amount
 * @param {string} currency
 */
export function money(amount, currency) {
  const digits = amount.split(".")[1]?.length ?? 0;
  const options = { currency, minimumFractionDigits: digits, maximumFractionDigits: digits };
  const format = new Intl.NumberFormat(locale, { style: "currency", ...options });
  return format.format(/** @type {Intl.StringNumericLiteral} */ (amount));
}

/**
 * @param {string | number} instant
 * @param {string} [timeZone] Default: the browser's.
 * @param {"short" | "medium"} [timeStyle]
 */
export function dateTime(instant, timeZone, timeStyle = "medium") {
  return new Date(instant).toLocaleString(locale, {
    dateStyle: "medium",
    timeStyle,
    hourCycle: "h23",
    timeZone,
  });
}

/**
 * An instant as a `datetime-local` input shows it.
 * @param {string} instant
 * @param {string} timeZone
 */
export function wallClock(instant, timeZone) {
  // Swedish dates are ISO 8601 but for the "T".
  return new Date(instant).toLocaleString("sv", { timeZone }).replace(" ", "T");
}

/** @param {number} seconds */
export function duration(seconds) {
  /** @type {[string, number][]} */
  const units = [
    ["day", 86_400],
    ["hour", 3600],
    ["minute", 60],
  ];
  const [unit, size] = units.find(([, size]) => seconds >= 2 * size) ?? ["second", 1];
  return Math.max(1, Math.round(seconds / size)).toLocaleString(locale, { style: "unit", unit });
}

/**
 * @param {import("../../api.js").Discount} discount
 * @param {string} currency
 */
export function discountValue(discount, currency) {
  return discount.kind === "amount" ? money(discount.amount, currency) : `${discount.percent}%`;
}

/**
 * The conditions beside a discount's value.
 * @param {{discount: import("../../api.js").Discount, min_spend?: string | null}} terms
 * @param {string} currency
 */
export function conditions({ discount, min_spend }, currency) {
  const cap = discount.kind === "percent" && discount.cap;
  const minimum = Number(min_spend) > 0 && min_spend;
  const parts = [
    minimum ? t("Spend {amount} or more", { amount: money(minimum, currency) }) : t("No minimum spend"),
    cap && t("up to {amount} off", { amount: money(cap, currency) }),
  ];
  return parts.filter(Boolean).join(" · ");
}
