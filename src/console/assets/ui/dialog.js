// Modal dialogs: a short form, or a secret that is shown once.

import { div, h } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { field, form, input, submitButton } from "./form.js";
import { button } from "./parts.js";

/** @import {Child} from "../core/dom.js" */

/**
 * Asks, and stays open with the error if `onSubmit` fails. Resolves when it closes.
 * @param {{title: string, about?: string, action: string, danger?: boolean, cancel?: boolean}} texts
 * @param {Child[]} fields
 * @param {() => unknown} onSubmit
 * @returns {Promise<void>}
 */
export function ask({ title, about, action, danger, cancel = true }, fields, onSubmit) {
  const submit = async () => {
    await onSubmit();
    dialog.close();
  };
  const dialog = h("dialog", { "aria-label": title }, h("h2", {}, title));
  const buttons = div(
    "row end",
    cancel && button(t("Cancel"), () => dialog.close()),
    submitButton(action, danger ? "danger" : "primary"),
  );
  dialog.append(form(submit, about && h("p", { class: "muted" }, about), ...fields, buttons));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.remove());
  });
}

/**
 * @param {string} title
 * @param {[name: string, value: string | null | undefined][]} secrets
 */
export function showSecrets(title, secrets) {
  const fields = secrets.map(([name, value]) => {
    if (!value) return undefined;
    const box = input("secret", { value, readonly: true, class: "mono", onfocus: () => box.select() });
    const copy = async () => {
      await navigator.clipboard.writeText(value);
      copyButton.replaceChildren(t("Copied"));
    };
    const copyButton = button(t("Copy"), copy, { icon: "copy" });
    // Browsers keep the clipboard from pages served over plain HTTP.
    return div("inline", field(name, box), isSecureContext && copyButton);
  });
  const about = t("Copy it now and keep it safe. It cannot be shown again.");
  return ask({ title, about, action: t("Done"), cancel: false }, fields, () => {});
}
