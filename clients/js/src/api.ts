/** Calls made with an API key. For back ends only: a key must never reach a browser. */

import { type RetryOptions, send } from "./retry.js";
import type { ClaimResult, CouponRef, TokenRequest, Tokens } from "./types.js";

export interface ApiOptions extends RetryOptions {
  /** Such as `https://coupons.example.com`. */
  baseUrl: string;
  apiKey: string;
  /** For a key that requires signed requests. */
  signingSecret?: string;
}

export class Api {
  constructor(private readonly options: ApiOptions) {}

  /** Give an `idempotencyKey` of your own to stay safe across a restart of your process too. */
  claim(request: CouponRef & { user_id: string }, idempotencyKey?: string): Promise<ClaimResult> {
    return this.request("POST", "/v1/claims", request, idempotencyKey);
  }

  issueTokens(request: TokenRequest): Promise<Tokens> {
    // Tokens are not stored, so issuing twice is harmless and needs no key.
    return this.request("POST", "/v1/tokens", request, null);
  }

  /** Any call. A POST gets one idempotency key for all its attempts, unless that is `null`. */
  async request<T>(
    method: string,
    path: string,
    json?: unknown,
    idempotencyKey: string | null = method === "POST" ? crypto.randomUUID() : null,
  ): Promise<T> {
    const { baseUrl, apiKey, signingSecret } = this.options;
    // Parsed first, so that the signature covers the path as it is escaped on the wire.
    const { pathname, search } = new URL(path, baseUrl);
    const body = json === undefined ? undefined : JSON.stringify(json);
    const headers: Record<string, string> = { authorization: `Bearer ${apiKey}` };
    if (body !== undefined) headers["content-type"] = "application/json";
    if (idempotencyKey !== null) headers["idempotency-key"] = idempotencyKey;
    if (signingSecret !== undefined) {
      const timestamp = String(Math.floor(Date.now() / 1000));
      const signed = [timestamp, method, pathname, search.slice(1), idempotencyKey ?? "", body ?? ""];
      headers["x-timestamp"] = timestamp;
      headers["x-signature"] = await hmacHex(signingSecret, signed.join("\n"));
    }
    const url = baseUrl.replace(/\/$/, "") + pathname + search;
    return send({ method, url, headers, body }, this.options);
  }
}

async function hmacHex(secret: string, message: string): Promise<string> {
  const utf8 = new TextEncoder();
  const algorithm = { name: "HMAC", hash: "SHA-256" };
  const key = await crypto.subtle.importKey("raw", utf8.encode(secret), algorithm, false, ["sign"]);
  const mac = new Uint8Array(await crypto.subtle.sign("HMAC", key, utf8.encode(message)));
  return Array.from(mac, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
