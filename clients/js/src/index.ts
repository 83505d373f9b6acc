/** A client for Couponce that can retry and be double-clicked without ever claiming twice. */

export { Api, type ApiOptions } from "./api.js";
export { guardButton } from "./button.js";
export { Claimer, type ClaimerOptions } from "./claimer.js";
export { CouponceError } from "./error.js";
export type { RetryOptions } from "./retry.js";
export { type KeyValueStorage, memoryStorage } from "./storage.js";
export { fetchTransport, type HttpRequest, type HttpResponse, type Transport } from "./transport.js";
export type { Claim, ClaimResult, CouponRef, Problem, TokenRequest, Tokens } from "./types.js";
