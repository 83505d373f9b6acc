// Forms whose fields are named by the API's paths, so that the server's complaint finds its field.

import { div, h, replace } from "../core/dom.js";
import { Problem } from "../core/http.js";
import { whileBusy } from "./parts.js";

/** @import {Child, Props} from "../core/dom.js" */

let fieldCount = 0;

/**
 * @param {string} title
 * @param {HTMLElement} control
 * @param {string} [hint]
 */
export function field(title, control, hint) {
  control.id = `field-${++fieldCount}`;
  control.setAttribute("aria-describedby", `${control.id}-error ${control.id}-hint`);
  return div(
    control.getAttribute("type") === "checkbox" ? "field check" : "field",
    h("label", { for: control.id }, title),
    control,
    h("p", { id: `${control.id}-error`, class: "error" }),
    h("p", { id: `${control.id}-hint`, class: "hint" }, hint),
  );
}

/**
 * @param {string} name
 * @param {Props} [props]
 */
export function input(name, props) {
  return h("input", { name, autocomplete: "off", spellcheck: "false", ...props });
}

/**
 * @param {string} name
 * @param {[value: string, text: string][]} options
 * @param {string} [chosen]
 */
export function select(name, options, chosen) {
  const items = options.map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  return h("select", { name }, items);
}

/**
 * @param {string} text
 * @param {string} [kind]
 */
export function submitButton(text, kind = "primary") {
  return h("button", { type: "submit", class: `button ${kind}` }, text);
}

/**
 * A form that submits once at a time, and shows what `onSubmit` throws.
 * @param {() => unknown} onSubmit
 * @param {Child[]} children
 */
export function form(onSubmit, ...children) {
  const alert = h("div", { class: "notice bad", role: "alert", tabindex: -1 });
  const element = h("form", { class: "stack" }, alert, ...children);
  element.onsubmit = (event) => {
    event.preventDefault();
    alert.replaceChildren();
    for (const control of element.querySelectorAll("[aria-invalid]")) setError(control, "");
    whileBusy(event.submitter ?? element, onSubmit).catch((error) => {
      const control = error instanceof Problem && error.field ? controlFor(element, error.field) : undefined;
      // Beside its field, a message need not spell out the path.
      if (control) setError(control, error.message.replace(`\`${error.field}\``, "This"));
      else replace(alert, error.message);
      (control ?? alert).focus();
    });
  };
  element.addEventListener("input", ({ target }) => target instanceof Element && setError(target, ""));
  return element;
}

/**
 * The control for `path`, or the first one inside it.
 * @param {HTMLFormElement} element
 * @param {string} path
 */
function controlFor(element, path) {
  const controls = /** @type {HTMLInputElement[]} */ ([...element.querySelectorAll(".field [name]")]);
  const control = controls.find(({ name }) => name === path || name.startsWith(`${path}.`));
  const folded = control?.closest("details");
  if (folded) folded.open = true;
  return control;
}

/**
 * @param {Element} control
 * @param {string} message
 */
function setError(control, message) {
  control.ariaInvalid = message ? "true" : null;
  document.getElementById(`${control.id}-error`)?.replaceChildren(message);
}
