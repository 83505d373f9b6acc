// Whether a user could claim each coupon of an activity now, as the server's own rules decide it.

import { div, h, replace } from "../core/dom.js";
import { dateTime } from "../core/format.js";
import { get, getAll, url } from "../core/http.js";
import { chinese, t } from "../core/i18n.js";
import { label } from "../core/labels.js";
import { field, select } from "../ui/form.js";
import { card, empty } from "../ui/parts.js";

/** @import {Activity, Coupon, Eligibility} from "../../api.js" */

/** Support asks about the same sale all day. */
const LAST_ACTIVITY = "couponce.activity";

/** @param {string} userId */
export async function eligibilityCard(userId) {
  /** @type {Activity[]} */
  const activities = (await getAll("/activities")).filter((activity) => activity.coupons.length > 0);
  if (activities.length === 0) return undefined;
  activities.sort((a, b) => Date.parse(b.created_at) - Date.parse(a.created_at));
  const options = activities.map(({ id, name }) => /** @type {[string, string]} */ ([id, name]));
  const choice = select("activity_id", options, sessionStorage.getItem(LAST_ACTIVITY) ?? undefined);
  const answers = h("div", { class: "verdicts", role: "status" });

  async function check() {
    const id = choice.value;
    const { coupons = [] } = activities.find((activity) => activity.id === id) ?? {};
    const rows = await Promise.all(coupons.map((coupon) => verdict(userId, id, coupon))).catch((error) =>
      empty(error.message),
    );
    if (choice.value === id) replace(answers, rows);
  }
  choice.onchange = () => {
    sessionStorage.setItem(LAST_ACTIVITY, choice.value);
    return check();
  };
  await check();
  const about = t("Decided by the same rules as a real claim. Nothing is claimed.");
  return card(
    t("Could they claim now?"),
    { about },
    div("fields wide", field(t("Activity"), choice)),
    answers,
  );
}

/**
 * @param {string} userId
 * @param {string} activityId
 * @param {Coupon} coupon
 */
async function verdict(userId, activityId, coupon) {
  /** @type {Eligibility} */
  const { eligible, outcome, detail, retry_at, claim } = await get(
    url`/users/${userId}/eligibility?activity_id=${activityId}&coupon_id=${coupon.id}`,
  );
  const needsCode = coupon.codes === "required" && outcome === "invalid_request";
  const answer = needsCode ? t("Claiming needs a code") : t("No: {reason}", { reason: label(outcome) });
  const notes = [
    // The detail is in English, and where waiting helps it speaks to programmers.
    !eligible && !chinese && !claim && !retry_at && !needsCode && detail,
    !eligible && claim && t("Last claimed at {time}.", { time: dateTime(claim.claimed_at) }),
    retry_at && t("They can try again at {time}.", { time: dateTime(retry_at) }),
  ];
  const tone = eligible ? "good" : claim || needsCode ? "info" : "bad";
  return div(
    "verdict",
    h("strong", {}, coupon.name),
    div("", h("span", { class: `badge ${tone}` }, eligible ? t("Yes") : answer)),
    div("note", notes.filter(Boolean).join(" ")),
  );
}
