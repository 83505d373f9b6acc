/** Claims from a browser or an app, with one-time tokens in place of an API key. */

import { CouponceError } from "./error.js";
import { TokenPool } from "./pool.js";
import { type RetryOptions, send, wasDecided } from "./retry.js";
import type { KeyValueStorage } from "./storage.js";
import type { ClaimResult, CouponRef, Tokens } from "./types.js";

export interface ClaimerOptions extends RetryOptions {
  /** Such as `https://coupons.example.com`. */
  baseUrl: string;
  /** Keeps apart the tokens of people who share a device. */
  userId: string;
  /** Asks your back end for `count` claim tokens, bound to the signed-in user and this coupon. */
  fetchTokens(coupon: CouponRef, count: number): Promise<Tokens>;
  /** Default: `localStorage`. */
  storage?: KeyValueStorage;
  /** How many tokens to keep ready for each coupon. Default: 3. */
  poolSize?: number;
}

const DEAD_TOKEN_CODES = new Set(["token_expired", "token_invalid", "token_used"]);
/** Browsers say `online` a moment before requests get through. A full pool fetches nothing. */
const REFILL_AFTER_ONLINE_MS = [0, 500, 3000];

export class Claimer {
  private readonly claims = new Map<string, Promise<ClaimResult>>();
  private readonly refills = new Map<string, Promise<void>>();
  private readonly prefetched = new Map<string, CouponRef>();
  private refillTimers: ReturnType<typeof setTimeout>[] = [];

  constructor(private readonly options: ClaimerOptions) {
    globalThis.addEventListener?.("online", this.refillSoon);
  }

  /** Fills this coupon's pool now, and again whenever it runs out or the network returns. */
  prefetch(coupon: CouponRef): Promise<void> {
    this.prefetched.set(this.key(coupon), coupon);
    return this.fill(coupon);
  }

  /** Tops up every prefetched pool. Browsers call it on `online`; elsewhere, call it yourself. */
  readonly refill = async (): Promise<void> => {
    await Promise.allSettled([...this.prefetched.values()].map((coupon) => this.fill(coupon)));
  };

  /** Claims the coupon. Calls made while one is in flight share its result. */
  claim(coupon: CouponRef): Promise<ClaimResult> {
    return shared(this.claims, this.key(coupon), () =>
      this.spend(coupon).catch((error: unknown) => {
        if (!isDeadToken(error)) throw error;
        // Its siblings were issued with it, and are as dead.
        this.pool(coupon).dropSpare();
        return this.spend(coupon);
      }),
    );
  }

  /** Finishes a claim that a reload or a lost connection cut short; `undefined` if there is none. */
  async resume(coupon: CouponRef): Promise<ClaimResult | undefined> {
    if (this.pool(coupon).pending === undefined) return undefined;
    // No fresh token here: only the user may start a new claim.
    return shared(this.claims, this.key(coupon), () => this.spend(coupon));
  }

  /** Stops listening for the network. Call it when the user signs out. */
  close(): void {
    globalThis.removeEventListener?.("online", this.refillSoon);
    this.refillTimers.forEach(clearTimeout);
  }

  private readonly refillSoon = (): void => {
    this.refillTimers.forEach(clearTimeout);
    this.refillTimers = REFILL_AFTER_ONLINE_MS.map((delay) => setTimeout(this.refill, delay));
  };

  private async spend(coupon: CouponRef): Promise<ClaimResult> {
    const pool = this.pool(coupon);
    const resumed = pool.pending !== undefined;
    const token = await this.takeToken(coupon);
    const url = `${this.options.baseUrl.replace(/\/$/, "")}/v1/claims`;
    // A form needs no CORS preflight, which would cost a round trip at the worst moment.
    const headers = { "content-type": "application/x-www-form-urlencoded" };
    const body = `token=${encodeURIComponent(token)}`;
    try {
      const result = await send<ClaimResult>({ method: "POST", url, headers, body }, this.options);
      pool.settle(token);
      return result;
    } catch (error) {
      if (!(error instanceof CouponceError)) throw error;
      const settled = isDeadToken(error) || wasDecided(error.status) || !(resumed || error.mayHaveApplied);
      if (settled) pool.settle(token);
      throw new CouponceError(error.problem, error.status, !settled);
    } finally {
      if (pool.size === 0) void this.refill();
    }
  }

  private async takeToken(coupon: CouponRef): Promise<string> {
    const pool = this.pool(coupon);
    let reason = "it returned none";
    if (pool.pending === undefined && pool.size === 0) {
      await this.fill(coupon).catch((cause: unknown) => {
        reason = String(cause);
      });
    }
    const token = pool.take();
    if (token !== undefined) return token;
    throw new CouponceError({ code: "no_token", detail: `fetchTokens failed: ${reason}` }, 0, false);
  }

  private fill(coupon: CouponRef): Promise<void> {
    return shared(this.refills, this.key(coupon), async () => {
      const pool = this.pool(coupon);
      const missing = (this.options.poolSize ?? 3) - pool.size;
      if (missing > 0) pool.add(await this.options.fetchTokens(coupon, missing));
    });
  }

  private pool(coupon: CouponRef): TokenPool {
    return new TokenPool(this.options.storage ?? localStorage, this.key(coupon));
  }

  private key({ activity_id, coupon_id }: CouponRef): string {
    return `couponce:${JSON.stringify([this.options.userId, activity_id, coupon_id])}`;
  }
}

function isDeadToken(error: unknown): boolean {
  return error instanceof CouponceError && DEAD_TOKEN_CODES.has(error.code);
}

/** Joins the work that is running under `key`, or starts it. */
function shared<T>(running: Map<string, Promise<T>>, key: string, start: () => Promise<T>): Promise<T> {
  const work = running.get(key) ?? start().finally(() => running.delete(key));
  running.set(key, work);
  return work;
}
