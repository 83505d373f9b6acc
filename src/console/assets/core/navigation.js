// The address after the `#`, which says what page is shown.

/** @typedef {{params: string[], query: URLSearchParams, signal: AbortSignal}} Visit */
/** @typedef {(visit: Visit) => Promise<import("./dom.js").Child>} Page */

export function currentAddress() {
  const [path = "", ...query] = location.hash.slice(1).split("?");
  return { path: path || "/activities", query: new URLSearchParams(query.join("?")) };
}

/** @param {string} hash */
export function go(hash) {
  if (location.hash === hash) redraw();
  else location.hash = hash;
}

/** Loads the current page again, in place. */
export function redraw() {
  dispatchEvent(new Event("redraw"));
}

/** @type {(() => boolean) | undefined} */
let mayLeave;

/**
 * Asks before the page is left while `unsaved()` holds.
 * @param {AbortSignal} signal
 * @param {() => boolean} unsaved
 * @param {string} question
 */
export function guardLeaving(signal, unsaved, question) {
  mayLeave = () => signal.aborted || !unsaved() || confirm(question);
  addEventListener("beforeunload", (event) => unsaved() && event.preventDefault(), { signal });
}

/** @param {() => void} listener */
export function onNavigation(listener) {
  addEventListener("hashchange", ({ oldURL }) => {
    if (mayLeave?.() === false) history.pushState(null, "", oldURL);
    else listener();
  });
}
