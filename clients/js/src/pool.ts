/**
 * One user's tokens for one coupon. Every method reads storage afresh, so tabs share one pool, and
 * a token stays first in line until its claim has an answer, so a reload sends the same one again.
 */

import type { KeyValueStorage } from "./storage.js";
import type { Tokens } from "./types.js";

interface State {
  spare: { token: string; expiresAt: number }[];
  /** The token of a claim whose outcome is not known yet. */
  pending?: string;
}

export class TokenPool {
  constructor(
    private readonly storage: KeyValueStorage,
    private readonly key: string,
  ) {}

  get pending(): string | undefined {
    return this.read().pending;
  }

  /** How many spare tokens are unexpired by this device's clock. */
  get size(): number {
    return this.read().spare.filter(isFresh).length;
  }

  add({ tokens, expires_at }: Tokens): void {
    const state = this.read();
    const expiresAt = Date.parse(expires_at);
    const added = tokens.map((token) => ({ token, expiresAt }));
    this.write({ ...state, spare: [...state.spare.filter(isFresh), ...added] });
  }

  /** The pending token; otherwise a spare one, which becomes pending. */
  take(): string | undefined {
    const { spare, pending } = this.read();
    if (pending !== undefined) return pending;
    // The device's clock may be wrong, so a token that looks expired is left for the server to judge.
    const next = spare.find(isFresh) ?? spare[0];
    this.write({ spare: spare.filter((other) => other !== next), pending: next?.token });
    return next?.token;
  }

  /** Ends the claim of `token`, unless another tab has already moved on. */
  settle(token: string): void {
    const { spare, pending } = this.read();
    if (pending === token) this.write({ spare });
  }

  dropSpare(): void {
    this.write({ ...this.read(), spare: [] });
  }

  private read(): State {
    try {
      const state: State = JSON.parse(this.storage.getItem(this.key) ?? "");
      return Array.isArray(state.spare) ? state : { spare: [] };
    } catch {
      return { spare: [] };
    }
  }

  private write(state: State): void {
    if (state.spare.length === 0 && state.pending === undefined) this.storage.removeItem(this.key);
    else this.storage.setItem(this.key, JSON.stringify(state));
  }
}

function isFresh({ expiresAt }: { expiresAt: number }): boolean {
  return expiresAt > Date.now();
}
