// One search box for users, codes and orders.

import { div, h } from "../core/dom.js";
import { find, url } from "../core/http.js";
import { t } from "../core/i18n.js";
import { go } from "../core/navigation.js";
import { input, submitButton } from "../ui/form.js";
import { card, empty, pageHeader } from "../ui/parts.js";
import { claimColumns } from "../ui/records.js";
import { table } from "../ui/table.js";
import { orderCards } from "./order.js";
import { userCards } from "./user.js";

/** @import {AuditEvent, Claim, List, OrderDetails} from "../../api.js" */

/** @type {import("../core/navigation.js").Page} */
export async function lookupPage({ query }) {
  const wanted = query.get("q") ?? "";
  const text = t("User id, code or order id");
  const box = input("q", {
    type: "search",
    value: wanted,
    placeholder: text,
    "aria-label": text,
    required: true,
    autofocus: !wanted,
  });
  const onsubmit = (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    go(url`#/lookup?q=${box.value.trim()}`);
  };
  const hint = t(
    "Find out what a customer has, what happened to it, and why they did or did not get a coupon. Press / on any page to come here.",
  );
  return [
    pageHeader(t("Look up")),
    h("form", { class: "search", role: "search", onsubmit }, box, submitButton(t("Look up"))),
    ...(wanted ? await results(wanted) : [div("card", empty(hint))]),
  ];
}

/**
 * Ids are the shop's own, so the same text may name a code, an order and a user.
 * @param {string} id
 */
async function results(id) {
  /** @type {[Claim | undefined, OrderDetails | undefined, ...(List<AuditEvent> | undefined)[]]} */
  const [claim, order, ofUser, ofOrder] = await Promise.all([
    find(url`/codes/${id}`),
    find(url`/orders/${id}`),
    find(url`/events?limit=1&user_id=${id}`),
    find(url`/events?limit=1&order_id=${id}`),
  ]);
  // An order that only redeemed a coupon has events but was never reported.
  const isOrder = order !== undefined || Boolean(ofOrder?.data.length);
  const known = Boolean(ofUser?.data.length);
  return [
    claim && card(t("Code {code}", { code: id }), {}, table(claimColumns("user", "activity"), [claim])),
    ...(isOrder ? await orderCards(id, order) : []),
    // A customer who was only ever refused has left no trace, and is the likeliest to be looked up.
    ...(known || !(claim || isOrder) ? await userCards(id, known) : []),
  ];
}
