// An activity being edited, and fields bound to it by path, such as `coupons[0].stock`.
// What no field touches is sent back as it was read.

import { wallClock } from "../core/format.js";
import { field, input, select } from "../ui/form.js";

/** @import {Props} from "../core/dom.js" */
/** @typedef {Record<string, unknown>} Tree */
/** @typedef {{hint?: string} & Props} Options A hint, and the input's attributes. */

export class Draft {
  changed = false;
  #zoneAsRead;

  /** @param {Tree} value */
  constructor(value) {
    this.value = value;
    this.#zoneAsRead = String(value.time_zone);
  }

  /** @param {string} path */
  get(path) {
    /** @type {unknown} */
    let node = this.value;
    for (const step of steps(path)) node = /** @type {Tree | undefined} */ (node)?.[step];
    return node ?? undefined;
  }

  /**
   * @param {string} path
   * @returns {unknown[]}
   */
  list(path) {
    const value = this.get(path);
    return Array.isArray(value) ? value : [];
  }

  /**
   * @param {string} path
   * @param {unknown} value `undefined` removes it.
   */
  set(path, value) {
    put(this.value, steps(path), value);
    this.changed = true;
  }

  /**
   * @param {string} path
   * @param {string} title
   * @param {Options} [options]
   */
  text(path, title, options) {
    return this.#field(path, title, options, (text) => text || undefined);
  }

  /**
   * Money and percentages stay text all the way, so that nothing rounds them.
   * @param {string} path
   * @param {string} title
   * @param {Options} [options]
   */
  decimal(path, title, options) {
    return this.text(path, title, { inputmode: "decimal", ...options });
  }

  /**
   * @param {string} path
   * @param {string} title
   * @param {Options} [options]
   * @param {null} [whenEmpty]
   */
  integer(path, title, options, whenEmpty) {
    return this.#field(path, title, { type: "number", min: 0, ...options }, (text) =>
      text ? Number(text) : whenEmpty,
    );
  }

  /**
   * Shown and sent as a wall-clock time, which the server reads in the activity's zone.
   * @param {string} path
   * @param {string} title
   * @param {Options} [options]
   */
  time(path, title, options) {
    const stored = String(this.get(path) ?? "");
    const value = stored.endsWith("Z") ? wallClock(stored, this.#zoneAsRead) : stored;
    const props = { type: "datetime-local", step: "any", value: value.replace(/(T\d\d:\d\d):00$/, "$1") };
    return this.text(path, title, { ...props, ...options });
  }

  /**
   * @param {string} path
   * @param {string} title
   * @param {[value: unknown, text: string][]} options
   */
  choice(path, title, options) {
    const texts = options.map(([value, text]) => /** @type {[string, string]} */ ([String(value), text]));
    const control = select(path, texts, String(this.get(path)));
    control.onchange = () => this.set(path, options[control.selectedIndex]?.[0]);
    return field(title, control);
  }

  /**
   * @param {string} path
   * @param {string} title
   */
  flag(path, title) {
    const control = input(path, { type: "checkbox", checked: this.get(path) === true });
    control.onchange = () => this.set(path, control.checked);
    return field(title, control);
  }

  /**
   * @param {string} path
   * @param {string} title
   * @param {Options | undefined} options
   * @param {(text: string) => unknown} parse
   */
  #field(path, title, { hint, ...props } = {}, parse) {
    const control = input(path, { value: String(this.get(path) ?? ""), ...props });
    control.oninput = () => this.set(path, parse(control.value.trim()));
    return field(title, control, hint);
  }
}

/** @param {string} path */
function steps(path) {
  return path.split(/[.[\]]+/).filter(Boolean);
}

/**
 * @param {Tree} tree
 * @param {string[]} path
 * @param {unknown} value
 */
function put(tree, [step = "", ...rest], value) {
  if (rest.length === 0) {
    tree[step] = value;
    return;
  }
  tree[step] ??= {};
  put(/** @type {Tree} */ (tree[step]), rest, value);
}
