// The tables of claims and of events, which several pages show.

import { div, h, replace } from "../core/dom.js";
import { conditions, dateTime, discountValue } from "../core/format.js";
import { post, url, withQuery } from "../core/http.js";
import { t } from "../core/i18n.js";
import { label } from "../core/labels.js";
import { redraw } from "../core/navigation.js";
import { may } from "../core/session.js";
import { ask } from "./dialog.js";
import { field, input, select } from "./form.js";
import { activityLink, badge, button, empty, lookupLink, toast } from "./parts.js";
import { pagedTable } from "./table.js";

/** @import {AuditEvent, Claim} from "../../api.js" */
/** @import {Column} from "./table.js" */

/**
 * @param {("user" | "activity")[]} links What the page does not already say of each claim.
 * @returns {Column<Claim>[]}
 */
export function claimColumns(...links) {
  const terms = (/** @type {Claim} */ claim) =>
    `${discountValue(claim.discount, claim.currency)} · ${conditions(claim, claim.currency)}`;
  /** @type {Record<"user" | "activity", Column<Claim>>} */
  const linked = {
    user: [t("User"), (claim) => lookupLink(claim.user_id)],
    activity: [t("Activity"), (claim) => activityLink(claim.activity_id)],
  };
  return [
    ...links.map((name) => linked[name]),
    [
      t("Coupon"),
      (claim) =>
        div("", claim.coupon_id, claim.code && [" ", h("code", {}, claim.code)], div("note", terms(claim))),
    ],
    [t("State"), (claim) => div("", badge(claim.state), div("note", lookupLink(claim.order_id)))],
    [t("Claimed at"), (claim) => dateTime(claim.claimed_at), "time"],
    [
      t("Valid until"),
      (claim) => (claim.valid_until ? dateTime(claim.valid_until, undefined, "short") : t("No end")),
      "time",
    ],
    [
      "",
      (claim) => revocable(claim) && button(t("Revoke"), () => revoke(claim), { kind: "small" }),
      "actions",
    ],
  ];
}

/** @param {Claim} claim */
function revocable(claim) {
  return may("operator") && claim.state === "available";
}

/** @param {Claim} claim */
function revoke({ id, user_id, coupon_id }) {
  const reason = input("reason", { required: true });
  const title = t("Revoke {coupon} from {user}?", { coupon: coupon_id, user: user_id });
  const about = t("They can no longer spend it. It does not return to stock, and this cannot be undone.");
  ask({ title, about, action: t("Revoke"), danger: true }, [field(t("Reason"), reason)], async () => {
    await post(url`/claims/${id}/revoke`, { reason: reason.value });
    toast(t("Coupon revoked."));
    redraw();
  });
}

/** @param {{user_id?: string, activity_id?: string, order_id?: string, type?: string}} filter */
export function eventTable(filter) {
  /** @type {(Column<AuditEvent> | false)[]} */
  const columns = [
    [t("Time"), (event) => dateTime(event.at), "time"],
    [t("Event"), eventDetails],
    !filter.user_id && [t("User"), (event) => lookupLink(event.user_id)],
    !filter.activity_id && [t("Activity"), (event) => activityLink(event.activity_id)],
    !filter.order_id && [t("Order"), (event) => lookupLink(event.order_id)],
    [t("By"), (event) => event.actor],
  ];
  const shown = columns.filter((column) => column !== false);
  return pagedTable(withQuery("/events", filter), shown, t("Nothing has happened yet."));
}

/**
 * Events that can be narrowed to one of `types`, since claims bury everything else.
 * @param {{activity_id?: string}} scope
 * @param {string[]} types
 */
export async function eventBrowser(scope, types) {
  const events = div("", await eventTable(scope));
  const options = types.map((type) => /** @type {[string, string]} */ ([type, label(type)]));
  const filter = select("type", [["", t("All events")], ...options]);
  filter.ariaLabel = t("Event");
  filter.onchange = async () => {
    const type = filter.value;
    const found = await eventTable({ ...scope, type }).catch((error) => empty(error.message));
    if (filter.value === type) replace(events, found);
  };
  return div("card", div("toolbar", filter), events);
}

/** @param {AuditEvent} event */
function eventDetails({ type, claim_id, trace_id, data }) {
  const facts = JSON.stringify(
    { claim_id: claim_id ?? undefined, trace_id: trace_id ?? undefined, ...data },
    null,
    2,
  );
  return h("details", {}, h("summary", {}, label(type)), h("pre", {}, facts));
}
