// Everything about one user: eligibility, wallet, balance and history.

import { div, h } from "../core/dom.js";
import { count, dateTime, money } from "../core/format.js";
import { get, post, url } from "../core/http.js";
import { t } from "../core/i18n.js";
import { label } from "../core/labels.js";
import { redraw } from "../core/navigation.js";
import { may } from "../core/session.js";
import { ask } from "../ui/dialog.js";
import { field, input } from "../ui/form.js";
import { activityLink, button, card, empty, lookupLink, stat, toast } from "../ui/parts.js";
import { claimColumns, eventTable } from "../ui/records.js";
import { pagedTable, table } from "../ui/table.js";
import { eligibilityCard } from "./eligibility.js";

/** @import {Balance, LedgerEntry, List, Progress} from "../../api.js" */

/**
 * @param {string} id
 * @param {boolean} known Whether anything has ever been recorded of them.
 */
export async function userCards(id, known) {
  const title = h("h2", { class: "subject" }, t("User {id}", { id }));
  if (!known) {
    const note = t(
      "No user, claimed code or order has this id. Ids are case-sensitive. A user who has only been refused leaves no record.",
    );
    return [title, div("notice", note), await eligibilityCard(id)];
  }
  const wallet = pagedTable(url`/users/${id}/claims`, claimColumns("activity"), t("No coupons"));
  const cards = await Promise.all([
    eligibilityCard(id),
    wallet.then((claims) => card(t("Wallet"), {}, claims)),
    balanceCard(id),
    progressCard(id),
    eventTable({ user_id: id }).then((events) => card(t("History"), {}, events)),
  ]);
  return [title, ...cards];
}

/** @param {string} id */
async function balanceCard(id) {
  /** @type {List<Balance>} */
  const { data } = await get(url`/users/${id}/balance`);
  const actions =
    may("finance") && button(t("Adjust"), () => adjust(id, data[0]?.currency), { kind: "small" });
  if (data.length === 0) return card(t("Balance"), { actions }, empty(t("They have earned no cash.")));
  const figures = data.flatMap(({ currency, available, pending }) => [
    stat(label("available"), money(available, currency)),
    stat(t("Unsettled"), money(pending, currency)),
  ]);
  /** @type {import("../ui/table.js").Column<LedgerEntry>[]} */
  const columns = [
    [t("Time"), (entry) => dateTime(entry.at), "time"],
    [t("Kind"), (entry) => label(entry.kind)],
    [t("Activity"), (entry) => activityLink(entry.activity_id)],
    [t("Order"), (entry) => lookupLink(entry.order_id)],
    [t("Unsettled"), (entry) => money(entry.pending, entry.currency), "number"],
    [label("available"), (entry) => money(entry.available, entry.currency), "number"],
  ];
  const ledger = await pagedTable(url`/users/${id}/ledger`, columns, t("Nothing has happened yet."));
  return card(t("Balance"), { actions }, div("stats", figures), ledger);
}

/** @param {string} id */
async function progressCard(id) {
  /** @type {List<Progress>} */
  const { data } = await get(url`/users/${id}/progress`);
  /** @type {import("../ui/table.js").Column<Progress>[]} */
  const columns = [
    [t("Activity"), (row) => activityLink(row.activity_id)],
    [t("Reward"), (row) => row.rule_id],
    [t("Orders counted"), (row) => count(row.counted_orders), "number"],
    [t("Next reward on order"), (row) => (row.next_at ? count(row.next_at) : "–"), "number"],
  ];
  return data.length > 0 && card(t("Progress toward rewards"), {}, table(columns, data));
}

/**
 * @param {string} userId
 * @param {string} [usualCurrency]
 */
function adjust(userId, usualCurrency) {
  // One id for the dialog, so that sending it again after a lost reply adjusts once.
  const adjustment_id = `console-${crypto.getRandomValues(new BigUint64Array(1))}`;
  const amount = input("amount", { required: true });
  const currency = input("currency", { required: true, value: usualCurrency });
  const reason = input("reason", { required: true });
  const fields = [
    field(t("Amount"), amount, t("Negative to take money away.")),
    field(t("Currency"), currency),
    field(t("Reason"), reason),
  ];
  ask(
    { title: t("Adjust the balance of {user}", { user: userId }), action: t("Adjust") },
    fields,
    async () => {
      const adjustment = {
        adjustment_id,
        amount: amount.value.trim(),
        currency: currency.value.trim(),
        reason: reason.value,
      };
      await post(url`/users/${userId}/adjustments`, adjustment);
      toast(t("Saved."));
      redraw();
    },
  );
}
