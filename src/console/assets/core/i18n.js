// The console's language. English texts are the keys, so the type checker finds any that lack Chinese.

import { zh } from "./zh.js";

/** @typedef {keyof typeof zh} Text */

const chosen = localStorage.getItem("couponce.language") ?? navigator.language;
export const chinese = chosen.startsWith("zh");
/** For numbers and dates; an English speaker keeps the conventions of their region. */
export const locale = chinese ? "zh-CN" : navigator.language.startsWith("en-") ? navigator.language : "en";

/**
 * @param {Text} text
 * @param {Record<string, string>} [values] For each `{name}` in the text.
 */
export function t(text, values = {}) {
  return (chinese ? zh[text] : text).replace(/\{(\w+)\}/g, (_, name) => values[name] ?? "");
}

export function switchLanguage() {
  localStorage.setItem("couponce.language", chinese ? "en" : "zh");
  location.reload();
}
