// An activity's coupons, drawn as tickets, and restocking them.

import { div, h } from "../core/dom.js";
import { conditions, count, discountValue } from "../core/format.js";
import { t } from "../core/i18n.js";
import { label } from "../core/labels.js";
import { redraw } from "../core/navigation.js";
import { may } from "../core/session.js";
import { ask } from "../ui/dialog.js";
import { field, input } from "../ui/form.js";
import { button, toast } from "../ui/parts.js";
import { read, save } from "./saving.js";
import { stockMeter } from "./summary.js";

/** @import {Activity, Coupon} from "../../api.js" */

/** @param {Activity} activity */
export function couponTickets({ id, coupons, currency }) {
  return coupons.map((coupon) => {
    const { remaining, daily_stock, claimed_today } = coupon;
    const outOfCodes = coupon.claimed < (coupon.stock ?? Infinity);
    const noneLeft = outOfCodes ? t("No codes left: add some under Upload and export") : label("sold_out");
    const notes = [
      remaining === 0 ? noneLeft : remaining != null && t("{count} left", { count: count(remaining) }),
      daily_stock != null &&
        t("{used} of {total} today", { used: count(claimed_today), total: count(daily_stock) }),
      coupon.claimable === false && label("not_claimable"),
    ];
    const restockable = may("operator") && coupon.stock !== null;
    return h(
      "section",
      { class: "ticket", "aria-label": coupon.name },
      div("stub", h("strong", {}, discountValue(coupon.discount, currency)), t("off")),
      div(
        "terms",
        div("", h("h2", {}, coupon.name), div("note", `${coupon.id} · ${conditions(coupon, currency)}`)),
        stockMeter([coupon]),
        div(
          "spread",
          div("note", notes.filter(Boolean).join(" · ")),
          restockable && button(t("Restock"), () => restock(id, coupon), { kind: "small" }),
        ),
      ),
    );
  });
}

/**
 * @param {string} activityId
 * @param {Coupon} coupon
 */
async function restock(activityId, { id, name }) {
  // Read once, so that sending again after a lost reply asks for the same total and adds nothing.
  const { activity, etag } = await read(activityId);
  const stock = activity.coupons.find((coupon) => coupon.id === id)?.stock ?? 0;
  const amount = input("amount", { type: "number", min: 1, required: true });
  const texts = {
    title: t("Restock {name}", { name }),
    about: t("Its stock is {count} now, counting those already claimed.", { count: count(stock) }),
    action: t("Add to stock"),
  };
  ask(texts, [field(t("How many to add"), amount)], async () => {
    const total = stock + amount.valueAsNumber;
    const coupons = activity.coupons.map((coupon) =>
      coupon.id === id ? { ...coupon, stock: total } : coupon,
    );
    await save(activityId, { ...activity, coupons }, etag);
    toast(t("The stock is now {count}.", { count: count(total) }));
    redraw();
  });
}
