// The parts of the activity form that say what is given: coupons, a rebate and rewards.

import { div, h, replace } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { field, select } from "../ui/form.js";
import { button, card } from "../ui/parts.js";

/** @import {Child} from "../core/dom.js" */
/** @import {Draft} from "./draft.js" */

export function newCoupon() {
  return {
    discount: { kind: "amount" },
    stock: null,
    per_user: { total: 1 },
    debounce_seconds: 5,
  };
}

/** @param {Draft} draft */
export function couponsCard(draft) {
  const texts = { name: t("Coupon"), add: t("Add a coupon") };
  return card(t("Coupons"), {}, repeated(draft, "coupons", texts, newCoupon, couponFields));
}

/** @param {Draft} draft */
export function rebateCard(draft) {
  const fields = div(
    "fields",
    draft.decimal("rebate.percent", t("Rebate percent"), { placeholder: t("No rebate") }),
    draft.choice("rebate.of", t("Percent of"), [
      ["amount", t("The order's amount")],
      ["commission", t("The order's commission")],
    ]),
    draft.decimal("rebate.cap", t("Most for one order"), { placeholder: t("No limit") }),
  );
  fields.addEventListener("input", () => {
    if (!draft.get("rebate.percent") && !draft.get("rebate.cap")) draft.set("rebate", undefined);
  });
  return card(t("Rebate"), { about: t("Cash back on each order paid during the activity.") }, fields);
}

/** @param {Draft} draft */
export function rewardsCard(draft) {
  const texts = { name: t("Reward"), add: t("Add a reward") };
  const about = t("A coupon or cash for a user's first, third or any other order.");
  return card(
    t("Rewards"),
    { about },
    repeated(draft, "rewards", texts, () => ({ nth_order: 1 }), rewardFields),
  );
}

/**
 * @param {Draft} draft
 * @param {string} path
 * @param {string} title
 */
export function limitFields(draft, path, title) {
  const options = { min: 1, placeholder: t("No limit") };
  const periods = { total: t("In total"), day: t("A day"), week: t("A week"), month: t("A month") };
  const fields = Object.entries(periods).map(([period, text]) =>
    draft.integer(`${path}.${period}`, text, options),
  );
  return h("fieldset", {}, h("legend", {}, title), div("fields short", fields));
}

/**
 * @param {Draft} draft
 * @param {string} at
 */
function couponFields(draft, at) {
  const kinds = div("contents");
  const drawDiscount = () =>
    replace(
      kinds,
      draft.get(`${at}.discount.kind`) === "percent"
        ? [
            draft.decimal(`${at}.discount.percent`, t("Percent off"), { required: true }),
            draft.decimal(`${at}.discount.cap`, t("Most it takes off"), { placeholder: t("No limit") }),
          ]
        : draft.decimal(`${at}.discount.amount`, t("Amount off"), { required: true }),
    );
  const kind = select(
    `${at}.discount.kind`,
    [
      ["amount", t("A fixed amount")],
      ["percent", t("A percentage")],
    ],
    String(draft.get(`${at}.discount.kind`)),
  );
  kind.onchange = () => {
    draft.set(`${at}.discount`, { kind: kind.value });
    drawDiscount();
  };
  drawDiscount();
  const unlimited = { placeholder: t("No limit") };
  return [
    div(
      "fields",
      draft.text(`${at}.name`, t("Coupon name"), { required: true }),
      draft.text(`${at}.id`, t("Coupon id"), { required: true }),
      draft.integer(`${at}.stock`, t("Stock"), unlimited, null),
      draft.integer(`${at}.daily_stock`, t("Most in one day"), unlimited),
      field(t("Discount"), kind),
      kinds,
      draft.decimal(`${at}.min_spend`, t("Minimum spend"), { placeholder: t("None") }),
    ),
    limitFields(draft, `${at}.per_user`, t("Limit for one user")),
    h(
      "details",
      { class: "options" },
      h("summary", {}, t("Validity, codes and other options")),
      couponOptions(draft, at),
    ),
  ];
}

/**
 * @param {Draft} draft
 * @param {string} at
 */
function couponOptions(draft, at) {
  return div(
    "fields",
    draft.integer(`${at}.valid_days`, t("Days valid"), {
      min: 1,
      hint: t("The day of the claim is the first."),
    }),
    draft.time(`${at}.valid_from`, t("Valid from")),
    draft.time(`${at}.valid_until`, t("Valid until")),
    draft.integer(`${at}.debounce_seconds`, t("Double-click window"), {
      hint: t("Seconds. 0 turns it off."),
    }),
    draft.choice(`${at}.codes`, t("Codes"), [
      ["none", t("None")],
      ["assigned", t("Each claim gets a code")],
      ["required", t("Claiming needs a code")],
    ]),
    draft.choice(`${at}.on_refund`, t("After a refund"), [
      ["restore", t("The user gets it back")],
      ["forfeit", t("It stays spent")],
    ]),
    draft.choice(`${at}.claimable`, t("Users may claim it themselves"), [
      [undefined, t("Unless a reward gives it")],
      [true, t("Always")],
      [false, t("Never")],
    ]),
    draft.flag(`${at}.stackable`, t("Combines with other coupons")),
  );
}

/**
 * @param {Draft} draft
 * @param {string} at
 */
function rewardFields(draft, at) {
  return div(
    "fields",
    draft.text(`${at}.id`, t("Reward id"), { required: true }),
    draft.integer(`${at}.nth_order`, t("On order number"), { min: 1, required: true }),
    draft.decimal(`${at}.min_amount`, t("Smallest order that counts"), { placeholder: t("Any") }),
    draft.flag(`${at}.repeat`, t("Again on each multiple")),
    draft.text(`${at}.give.coupon_id`, t("Give this coupon"), { hint: t("The id of a coupon above.") }),
    draft.decimal(`${at}.give.cash`, t("Or this much cash")),
  );
}

/**
 * A list whose items can be added and removed.
 * @param {Draft} draft
 * @param {string} path
 * @param {{name: string, add: string}} texts
 * @param {() => object} blank
 * @param {(draft: Draft, at: string) => Child} fields
 */
function repeated(draft, path, texts, blank, fields) {
  const items = div("stack items");
  /** @param {number} index */
  const item = (index) => {
    const remove = () => {
      draft.set(path, draft.list(path).toSpliced(index, 1));
      draw();
      add.focus();
    };
    const name = `${texts.name} ${index + 1}`;
    // The server refuses to remove a coupon that has been claimed.
    const removal = !draft.get(`${path}[${index}].claimed`) && button(t("Remove"), remove, { kind: "small" });
    return h(
      "div",
      { class: "item stack", role: "group", "aria-label": name },
      div("spread", h("h3", {}, name), removal),
      fields(draft, `${path}[${index}]`),
    );
  };
  const draw = () =>
    replace(
      items,
      draft.list(path).map((_, index) => item(index)),
    );
  const append = () => {
    draft.set(path, [...draft.list(path), blank()]);
    items.append(item(draft.list(path).length - 1));
    items.lastElementChild?.querySelector("input")?.focus();
  };
  const add = button(texts.add, append, { icon: "plus" });
  draw();
  return [items, div("row", add)];
}
