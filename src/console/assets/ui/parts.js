// The small pieces that every page is made of.

import { div, h } from "../core/dom.js";
import { url } from "../core/http.js";
import { label } from "../core/labels.js";
import { icon } from "./icons.js";

/** @import {Child} from "../core/dom.js" */
/** @import {Icon} from "./icons.js" */

/**
 * @param {string} title
 * @param {{about?: Child, actions?: Child, badge?: Child, back?: [text: string, href: string]}} [parts]
 */
export function pageHeader(title, { about, actions, badge, back } = {}) {
  return h(
    "header",
    { class: "page-header" },
    back && div("back", h("a", { href: back[1] }, icon("back"), back[0])),
    div(
      "heading",
      div("row", h("h1", { tabindex: -1 }, title), badge),
      about && h("p", { class: "muted" }, about),
    ),
    actions && div("row", actions),
  );
}

/**
 * @param {string} title
 * @param {{about?: Child, actions?: Child}} parts
 * @param {Child[]} body
 */
export function card(title, { about, actions }, ...body) {
  const heading = div("heading", h("h2", {}, title), about && h("p", { class: "muted" }, about));
  return h("section", { class: "card", "aria-label": title }, h("header", {}, heading, actions), ...body);
}

/**
 * A button that ignores clicks while its action runs, and shows the action's failure.
 * @param {string} text
 * @param {() => unknown} action
 * @param {{kind?: string, icon?: Icon}} [look]
 */
export function button(text, action, look = {}) {
  const onclick = (/** @type {MouseEvent} */ event) =>
    whileBusy(/** @type {Element} */ (event.currentTarget), action).catch((error) =>
      toast(error.message, "bad"),
    );
  const props = { type: "button", class: `button ${look.kind ?? ""}`, onclick };
  return h("button", props, look.icon && icon(look.icon), text);
}

/**
 * Runs `action` unless `control` is already busy. Disabling it would drop the keyboard's focus.
 * @param {Element} control
 * @param {() => unknown} action
 */
export async function whileBusy(control, action) {
  if (control.ariaBusy) return;
  control.ariaBusy = "true";
  try {
    await action();
  } finally {
    control.ariaBusy = null;
  }
}

/**
 * @param {string} text
 * @param {string} href
 * @param {{kind?: string, icon?: Icon}} [look]
 */
export function linkButton(text, href, look = {}) {
  return h("a", { href, class: `button ${look.kind ?? ""}` }, look.icon && icon(look.icon), text);
}

/** @param {string | null | undefined} id A user, a code or an order. */
export function lookupLink(id) {
  return id && h("a", { href: url`#/lookup?q=${id}` }, id);
}

/** @param {string | null | undefined} id */
export function activityLink(id) {
  return id && h("a", { href: url`#/activities/${id}` }, id);
}

const TONES = Object.entries({
  good: ["running", "available", "settled", "given"],
  warn: ["paused", "held", "pending", "withheld"],
  bad: ["sold_out", "budget_exhausted", "revoked", "cancelled", "failed"],
  info: ["not_started", "redeemed", "paid", "admin"],
});

/** @param {string} code A state or a role. */
export function badge(code) {
  const tone = TONES.find(([, codes]) => codes.includes(code))?.[0] ?? "";
  return h("span", { class: `badge ${tone}` }, label(code));
}

/**
 * How much of something is used; a bare figure when it has no limit.
 * @param {string} name
 * @param {string} text
 * @param {number} [fraction]
 */
export function meter(name, text, fraction) {
  const tone = fraction === undefined || fraction < 0.9 ? "" : fraction < 1 ? "warn" : "bad";
  return div(
    "meter",
    div("spread", h("span", { class: "muted" }, name), h("span", {}, text)),
    fraction !== undefined && h("progress", { class: tone, value: fraction, "aria-label": name }),
  );
}

/**
 * @param {string} name
 * @param {string} value
 * @param {Child} [note]
 */
export function stat(name, value, note) {
  const props = { class: "stat", role: "group", "aria-label": name };
  return h("div", props, div("muted", name), h("strong", {}, value), note && div("note", note));
}

/**
 * @param {string} text
 * @param {Child[]} more
 */
export function empty(text, ...more) {
  return div("empty", h("p", {}, text), ...more);
}

/**
 * One choice among a few, all in sight.
 * @template T
 * @param {string} name
 * @param {[text: string, value: T][]} options
 * @param {T} chosen
 * @param {(value: T) => unknown} onChoose
 */
export function segments(name, options, chosen, onChoose) {
  const buttons = options.map(([text, value]) => {
    const onclick = (/** @type {MouseEvent} */ event) => {
      for (const other of buttons) other.ariaPressed = String(other === event.currentTarget);
      onChoose(value);
    };
    return h("button", { type: "button", "aria-pressed": String(value === chosen), onclick }, text);
  });
  return h("div", { class: "segments", role: "group", "aria-label": name }, buttons);
}

export const toasts = h("div", { class: "toasts", role: "status" });

/**
 * @param {string} text
 * @param {"good" | "bad"} [tone]
 */
export function toast(text, tone = "good") {
  const note = div(`toast ${tone}`, text);
  toasts.replaceChildren(note);
  setTimeout(() => note.remove(), tone === "bad" ? 10_000 : 4000);
}
