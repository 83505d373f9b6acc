// The chart of claims and redemptions. The pointer or the arrow keys read out one bucket.

import { div, h, svg, update } from "../core/dom.js";
import { compact, count, dateTime, duration } from "../core/format.js";
import { locale, t } from "../core/i18n.js";

/** @import {Bucket, Timeline} from "./timeline.js" */

const SERIES = /** @type {const} */ (["claims", "redemptions"]);

/** @param {string} timeZone */
export function chart(timeZone) {
  /** @type {Bucket[]} */
  let buckets = [];
  let stepMs = 0;
  let behind = false;
  /** @type {number | undefined} */
  let picked;
  const legend = div("legend");
  const scale = div("scale");
  const times = div("times");
  const plot = h("div", {
    class: "plot",
    tabindex: 0,
    role: "group",
    "aria-label": t("Chart. The arrow keys read out its values."),
  });

  function draw() {
    const top = roundUp(Math.max(...buckets.flatMap((bucket) => [bucket.claims, bucket.redemptions])));
    const one = picked === undefined ? undefined : buckets[picked];
    const [claims, redemptions] = SERIES.map((name) =>
      count((one ? [one] : buckets).reduce((sum, bucket) => sum + bucket[name], 0)),
    );
    const about = behind
      ? t("Still counting…")
      : t("Each bar is {duration}", { duration: duration(stepMs / 1000) });
    update(
      legend,
      h("span", { class: "claims" }, t("Claims"), " ", h("strong", {}, claims)),
      h("span", { class: "redemptions" }, t("Redemptions"), " ", h("strong", {}, redemptions)),
      div("note", one ? dateTime(one.at, timeZone) : about),
    );
    update(
      scale,
      [top, top / 2, 0].map((value) => h("span", {}, compact(value))),
    );
    update(plot, bars(buckets, top, picked));
    const marked = buckets.filter((_, index) => index % (buckets.length / 4) === 0);
    update(
      times,
      marked.map(({ at }) => h("span", {}, tick(at, stepMs, timeZone))),
    );
  }
  /** @param {number | undefined} index */
  function pick(index) {
    picked = index === undefined ? index : Math.max(0, Math.min(buckets.length - 1, index));
    draw();
  }

  plot.onpointermove = plot.onpointerdown = ({ clientX }) => {
    const { left, width } = plot.getBoundingClientRect();
    pick(Math.floor(((clientX - left) / width) * buckets.length));
  };
  plot.onkeydown = ({ key }) => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (!move) return;
    // Announced only now, or a screen reader would read out every refresh.
    legend.ariaLive = "polite";
    pick((picked ?? buckets.length) + move);
  };
  plot.onpointerleave = plot.onblur = () => {
    legend.ariaLive = null;
    pick(undefined);
  };
  return {
    element: div("chart", legend, scale, plot, times),
    /** @param {Timeline} timeline */
    show(timeline) {
      ({ buckets, stepMs, behind } = timeline);
      draw();
    },
  };
}

/**
 * @param {Bucket[]} buckets
 * @param {number} top
 * @param {number | undefined} picked
 */
function bars(buckets, top, picked) {
  const shapes = buckets.flatMap((bucket, x) =>
    SERIES.map((name, layer) => {
      const height = bucket[name] && Math.max(0.8, (bucket[name] / top) * 100);
      // The narrower bar stands in front, so both are seen whichever is taller.
      const width = layer === 0 ? 0.76 : 0.4;
      return svg("rect", { class: name, x: x + (1 - width) / 2, y: 100 - height, width, height });
    }),
  );
  const cursor = svg("rect", {
    class: "cursor",
    x: picked ?? 0,
    width: picked === undefined ? 0 : 1,
    height: 100,
  });
  const frame = { viewBox: `0 0 ${buckets.length} 100`, preserveAspectRatio: "none", "aria-hidden": "true" };
  return svg("svg", frame, cursor, shapes);
}

/**
 * A round number from `value` up whose half is whole.
 * @param {number} value
 */
function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return [2, 4, 6, 8].map((factor) => factor * unit).find((round) => round >= value) ?? 10 * unit;
}

/**
 * @param {number} at
 * @param {number} stepMs
 * @param {string} timeZone
 */
function tick(at, stepMs, timeZone) {
  const date = new Date(at);
  if (stepMs > 3_600_000)
    return date.toLocaleDateString(locale, { month: "short", day: "numeric", timeZone });
  return date.toLocaleTimeString(locale, {
    timeStyle: stepMs < 60_000 ? "medium" : "short",
    hourCycle: "h23",
    timeZone,
  });
}
