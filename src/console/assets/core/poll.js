// Keeps a page fresh for as long as it is open and in sight.

import { div } from "./dom.js";
import { t } from "./i18n.js";

const IDLE_MS = 2000;

/**
 * Calls `refresh` again and again, one call at a time, until `signal` aborts.
 * @param {AbortSignal} signal
 * @param {() => number} pauseMs
 * @param {() => Promise<void>} refresh
 * @returns {HTMLElement} A warning that shows while the figures are stale.
 */
export function poll(signal, pauseMs, refresh) {
  const stale = div("notice warn", t("Connection lost. These figures may be out of date; trying again."));
  stale.role = "status";
  stale.hidden = true;
  const tick = async () => {
    if (signal.aborted) return;
    if (!document.hidden)
      stale.hidden = await refresh().then(
        () => true,
        () => false,
      );
    setTimeout(tick, stale.hidden && !document.hidden ? pauseMs() : IDLE_MS);
  };
  setTimeout(tick, pauseMs());
  return stale;
}
