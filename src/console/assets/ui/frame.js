// What surrounds every page: the navigation, the account and the keyboard shortcut.

import { div, h } from "../core/dom.js";
import { chinese, switchLanguage, t } from "../core/i18n.js";
import { label } from "../core/labels.js";
import { go } from "../core/navigation.js";
import { may, session } from "../core/session.js";
import { icon } from "./icons.js";
import { button } from "./parts.js";

export function brand() {
  return div("brand", h("img", { src: "console/icon.svg", alt: "" }), "Couponce");
}

export function languageButton() {
  const element = button(chinese ? "English" : "中文", switchLanguage, { kind: "quiet", icon: "globe" });
  element.lang = chinese ? "en" : "zh-Hans";
  return element;
}

/**
 * @param {import("../../api.js").Me} me
 * @param {HTMLElement} main
 */
export function frame(me, main) {
  /** @type {(href: string, name: import("./icons.js").Icon, text: string) => HTMLElement} */
  const link = (href, name, text) => h("a", { href }, icon(name), h("span", {}, text));
  const links = [
    link("#/activities", "ticket", t("Activities")),
    link("#/lookup", "search", t("Look up")),
    may("finance", "operator") && link("#/finance", "wallet", t("Finance")),
    link("#/audit", "history", t("Audit log")),
    may() && link("#/keys", "key", t("API keys")),
    may() && link("#/webhooks", "send", t("Webhooks")),
  ];
  const account = div(
    "account",
    h(
      "a",
      { class: "button quiet wide-only", href: "docs", target: "_blank" },
      icon("book"),
      t("API reference"),
    ),
    languageButton(),
    button(t("Sign out"), session.end, { kind: "quiet", icon: "exit" }),
    div("who wide-only", h("strong", {}, me.name), div("note", label(me.role))),
  );
  addEventListener("keydown", lookUpOnSlash);
  return [
    button(t("Skip to content"), () => main.focus(), { kind: "skip" }),
    div("shell", h("aside", {}, brand(), h("nav", { "aria-label": t("Sections") }, links), account), main),
  ];
}

/** @param {string} path */
export function markCurrent(path) {
  const hash = `#${path === "/new-activity" ? "/activities" : path}`;
  for (const link of document.querySelectorAll("aside nav a")) {
    link.ariaCurrent = hash.startsWith(link.getAttribute("href") ?? "") ? "page" : null;
  }
}

/** @param {KeyboardEvent} event */
function lookUpOnSlash(event) {
  const typing = event.target instanceof Element && event.target.closest("input, select, textarea, dialog");
  if (event.key !== "/" || typing || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  go("#/lookup");
}
