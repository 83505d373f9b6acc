// One order: its figures, what it earned, and its history.

import { div } from "../core/dom.js";
import { dateTime, money } from "../core/format.js";
import { post, url } from "../core/http.js";
import { t } from "../core/i18n.js";
import { label } from "../core/labels.js";
import { redraw } from "../core/navigation.js";
import { may } from "../core/session.js";
import { activityLink, badge, button, card, lookupLink, toast } from "../ui/parts.js";
import { eventTable } from "../ui/records.js";
import { table } from "../ui/table.js";

/** @import {Earning, OrderDetails} from "../../api.js" */
/** @import {Column} from "../ui/table.js" */

/**
 * @param {string} id
 * @param {OrderDetails | undefined} details None for an order that was never reported.
 */
export async function orderCards(id, details) {
  const title = t("Order {id}", { id });
  const history = await eventTable({ order_id: id });
  if (!details) return [card(title, { about: t("It has not been reported as an order.") }, history)];
  const { order } = details;
  /** @type {Column<typeof order>[]} */
  const columns = [
    [t("User"), () => lookupLink(order.user_id)],
    [t("State"), () => badge(order.status)],
    [t("Paid at"), () => order.paid_at && dateTime(order.paid_at), "time"],
    [t("Amount"), () => money(order.amount, order.currency), "number"],
    [t("Refunded"), () => money(order.refunded, order.currency), "number"],
  ];
  /** @type {Column<Earning>[]} */
  const earned = [
    [t("Kind"), (earning) => label(earning.due ? "rebate" : "reward")],
    [t("Activity"), (earning) => activityLink(earning.activity_id)],
    [t("State"), ({ state, reason }) => div("", badge(state), reason && div("note", label(reason)))],
    [t("Earned"), worth, "number"],
  ];
  const all = earnings(details);
  return [
    card(
      title,
      { actions: retryButton(details) },
      table(columns, [order]),
      all.length > 0 && table(earned, all),
    ),
    card(t("The order's history"), {}, history),
  ];
}

/** @param {OrderDetails} details */
export function earnings({ rebates, rewards }) {
  return [...rebates, ...rewards];
}

/** @param {Earning} earning */
export function worth({ coupon_id, due, amount, currency }) {
  return coupon_id ?? money(due ?? amount ?? "0", currency);
}

/** @param {OrderDetails} details */
export function retryButton(details) {
  const withheld = (/** @type {OrderDetails} */ each) =>
    earnings(each).find(({ state }) => state === "withheld");
  const retry = async () => {
    const still = withheld(await post(url`/orders/${details.order.order_id}/retry`));
    if (still) toast(t("Still withheld: {reason}", { reason: label(still.reason ?? "") }), "bad");
    else toast(label("given"));
    redraw();
  };
  return may("operator") && withheld(details) && button(t("Try again"), retry, { kind: "small" });
}
