// Follows an activity's claims and redemptions over time. The past is counted once; each refresh
// asks only for what is new, so watching a large sale costs the database little.

import { get, url, withQuery } from "../core/http.js";

/** @import {TimelinePage} from "../../api.js" */
/** @typedef {{at: number, claims: number, redemptions: number}} Bucket Starts `at`, in milliseconds. */

/** How many of the latest buckets give the pace. */
const PACE_BUCKETS = 12;

export class Timeline {
  /** @type {Map<number, Bucket>} */
  #counted = new Map();
  /** @type {string | undefined} */
  #cursor;
  #path;
  #length;
  /** The time up to which everything is counted. */
  until = Date.now();
  /** Whether there is more of the past to count. */
  behind = true;

  /**
   * @param {string} activityId
   * @param {{step: number, length: number}} range `length` buckets of `step` seconds.
   */
  constructor(activityId, { step, length }) {
    this.#path = withQuery(url`/activities/${activityId}/timeline`, { step, seconds: step * length });
    this.#length = length;
    this.stepMs = step * 1000;
  }

  async refresh() {
    const cursor = this.#cursor;
    /** @type {TimelinePage} */
    const page = await get(withQuery(this.#path, { cursor }));
    // Two refreshes may overlap, and the same page must not be added twice.
    if (cursor !== this.#cursor) return;
    for (const { at, claims, redemptions } of page.data) {
      const bucket = this.#bucket(Date.parse(at));
      bucket.claims += claims;
      bucket.redemptions += redemptions;
      this.#counted.set(bucket.at, bucket);
    }
    this.#cursor = page.next_cursor;
    this.until = Date.parse(page.until);
    this.behind = page.has_more;
    for (const at of this.#counted.keys()) {
      if (at < this.until - this.stepMs * this.#length) this.#counted.delete(at);
    }
  }

  /** Oldest first; the last is still filling. */
  get buckets() {
    const last = Math.floor(this.until / this.stepMs) * this.stepMs;
    return Array.from({ length: this.#length }, (_, i) =>
      this.#bucket(last - (this.#length - 1 - i) * this.stepMs),
    );
  }

  /** Claims a second of late, or since the first claim in sight if that is more recent. */
  get pace() {
    const first = this.buckets.find((bucket) => bucket.claims > 0);
    const buckets = this.buckets.slice(-PACE_BUCKETS).filter(({ at }) => first && at >= first.at);
    const claims = buckets.reduce((sum, bucket) => sum + bucket.claims, 0);
    const seconds = Math.max(1, (this.until - (buckets[0]?.at ?? this.until)) / 1000);
    return { perSecond: claims / seconds, seconds };
  }

  /** @param {number} at */
  #bucket(at) {
    return this.#counted.get(at) ?? { at, claims: 0, redemptions: 0 };
  }
}
