// The form that creates or edits an activity.

import { div, h } from "../core/dom.js";
import { url } from "../core/http.js";
import { t } from "../core/i18n.js";
import { go, guardLeaving, redraw } from "../core/navigation.js";
import { form, submitButton } from "../ui/form.js";
import { button, card, linkButton, pageHeader, toast } from "../ui/parts.js";
import { Draft } from "./draft.js";
import { couponsCard, limitFields, newCoupon, rebateCard, rewardsCard } from "./rules.js";
import { read, save } from "./saving.js";

/** @import {Page} from "../core/navigation.js" */

/** @type {Page} */
export async function newPage({ signal }) {
  const time_zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const draft = new Draft({ time_zone, coupons: [newCoupon()] });
  return [
    pageHeader(t("New activity"), { back: [t("Activities"), "#/activities"] }),
    editor(draft, "#/activities", signal),
  ];
}

/** @type {Page} */
export async function editPage({ params: [id = ""], signal }) {
  const { activity, etag } = await read(id);
  const back = url`#/activities/${id}`;
  const header = pageHeader(t("Edit activity"), { back: [activity.name, back] });
  return [header, editor(new Draft({ ...activity }), back, signal, etag)];
}

/**
 * @param {Draft} draft
 * @param {string} back
 * @param {AbortSignal} signal
 * @param {string} [etag] None for a new activity.
 */
function editor(draft, back, signal, etag) {
  guardLeaving(signal, () => draft.changed, t("Leave without saving your changes?"));
  const reload = div("row", button(t("Discard my changes and load theirs"), redraw));
  const submit = async () => {
    const { id, ...definition } = draft.value;
    await save(String(id), definition, etag).catch((error) => {
      if (error.code === "version_mismatch") element.firstChild?.after(reload);
      throw error;
    });
    draft.changed = false;
    toast(t("Saved."));
    go(url`#/activities/${String(id)}`);
  };
  const element = form(
    submit,
    basicsCard(draft, etag !== undefined),
    couponsCard(draft),
    rebateCard(draft),
    rewardsCard(draft),
    div(
      "row end sticky",
      linkButton(t("Cancel"), back),
      submitButton(etag ? t("Save changes") : t("Create activity")),
    ),
  );
  element.addEventListener("change", ({ target }) => {
    if (!(target instanceof HTMLInputElement && target.name === "time_zone")) return;
    // The times on the screen now mean that zone, so they are sent as shown.
    for (const time of element.querySelectorAll("[type=datetime-local]"))
      time.dispatchEvent(new Event("input"));
  });
  return element;
}

/**
 * @param {Draft} draft
 * @param {boolean} exists
 */
function basicsCard(draft, exists) {
  const suggestions = (/** @type {"currency" | "timeZone"} */ id) =>
    h(
      "datalist",
      { id },
      Intl.supportedValuesOf(id).map((value) => h("option", { value })),
    );
  return card(
    t("Basics"),
    {},
    div(
      "fields",
      draft.text("name", t("Name"), { required: true, autofocus: !exists }),
      draft.text("id", t("Activity id"), {
        required: true,
        readonly: exists,
        hint: t("Your developers use it. It cannot change."),
      }),
      draft.text("currency", t("Currency"), {
        required: true,
        list: "currency",
        hint: t("Such as CNY or USD."),
      }),
      draft.text("time_zone", t("Time zone"), {
        list: "timeZone",
        hint: t("For all times and daily limits here."),
      }),
      draft.time("starts_at", t("Starts"), { hint: t("Empty: at once.") }),
      draft.time("ends_at", t("Ends"), { hint: t("Empty: never.") }),
      draft.decimal("budget", t("Budget"), {
        placeholder: t("No limit"),
        hint: t("A claim uses the most it can take off."),
      }),
    ),
    limitFields(draft, "per_user", t("Limit for one user, across all coupons")),
    suggestions("currency"),
    suggestions("timeZone"),
  );
}
