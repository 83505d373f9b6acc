// What a period cost, the ledger's export, and earnings that could not be given.

import { div, replace } from "../core/dom.js";
import { count, money, wallClock } from "../core/format.js";
import { download, get, withQuery } from "../core/http.js";
import { t } from "../core/i18n.js";
import { label } from "../core/labels.js";
import { may } from "../core/session.js";
import { earnings, retryButton, worth } from "../lookup/order.js";
import { field, form, input, submitButton } from "../ui/form.js";
import { activityLink, button, card, empty, lookupLink, pageHeader } from "../ui/parts.js";
import { pagedTable, table } from "../ui/table.js";

/** @import {List, OrderDetails, SummaryLine} from "../../api.js" */
/** @import {Column} from "../ui/table.js" */

/** @type {import("../core/navigation.js").Page} */
export async function financePage() {
  const ledger =
    may("finance") &&
    button(t("Export the ledger"), () => download("/ledger.csv", "ledger.csv"), { icon: "download" });
  return [
    pageHeader(t("Finance"), { actions: ledger }),
    ...(await Promise.all([summaryCard(), withheldCard()])),
  ];
}

async function summaryCard() {
  const time_zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const today = wallClock(new Date().toISOString(), time_zone).slice(0, 10);
  const from = input("from", { type: "date", value: today.replace(/\d\d$/, "01") });
  const to = input("to", { type: "date", value: today });
  const lines = div("");
  async function load() {
    /** @type {List<SummaryLine>} */
    const { data } = await get(withQuery("/reports/summary", { from: from.value, to: to.value, time_zone }));
    replace(
      lines,
      data.length > 0 ? table(summaryColumns(), data) : empty(t("No money moved in this period.")),
    );
  }
  await load();
  const period = form(
    load,
    div("row period", field(t("First day"), from), field(t("Last day"), to), submitButton(t("Show"), "")),
  );
  const about = t("Cash owed to users, and the discounts they spent. Days are in {zone}.", {
    zone: time_zone,
  });
  return card(t("Summary"), { about }, period, lines);
}

/** @returns {Column<SummaryLine>[]} */
function summaryColumns() {
  /** @type {(title: string, name: Exclude<keyof SummaryLine, "activity_id" | "redemptions">) => Column<SummaryLine>} */
  const cash = (title, name) => [title, (line) => money(line[name], line.currency), "number"];
  return [
    [t("Activity"), (line) => activityLink(line.activity_id) || t("None"), "time"],
    cash(t("Opening"), "opening"),
    cash(label("rebate"), "rebates"),
    cash(label("reward"), "rewards"),
    cash(label("clawback"), "clawbacks"),
    cash(label("payout"), "payouts"),
    cash(label("adjustment"), "adjustments"),
    cash(t("Closing"), "closing"),
    [t("Redemptions"), (line) => count(line.redemptions), "number"],
    cash(t("Discounts"), "discounts_redeemed"),
    cash(t("Refunded"), "discounts_refunded"),
  ];
}

async function withheldCard() {
  const reasons = (/** @type {OrderDetails} */ details) =>
    div(
      "",
      earnings(details).map(
        (each) =>
          each.reason && div("", activityLink(each.activity_id), ` · ${worth(each)} · ${label(each.reason)}`),
      ),
    );
  /** @type {Column<OrderDetails>[]} */
  const columns = [
    [t("Order"), ({ order }) => lookupLink(order.order_id)],
    [t("User"), ({ order }) => lookupLink(order.user_id)],
    [t("Reason"), reasons],
    ["", retryButton, "actions"],
  ];
  const about = t(
    "Earned, but not given for lack of stock or budget, or during a pause. Mend the cause, then try again.",
  );
  return card(
    t("Withheld rewards and rebates"),
    { about },
    await pagedTable("/withheld", columns, t("None so far.")),
  );
}
