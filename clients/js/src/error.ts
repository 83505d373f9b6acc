/** The one error that the client throws. */

import type { Problem } from "./types.js";

export class CouponceError extends Error {
  override readonly name = "CouponceError";
  /** The server's code, such as `sold_out`; or `network`, `bad_response` or `no_token`. */
  readonly code: string;

  constructor(
    readonly problem: Problem,
    /** The HTTP status, or 0 when no answer arrived. */
    readonly status: number,
    /** False when the request certainly had no effect. When true, repeat it unchanged to learn. */
    readonly mayHaveApplied: boolean,
  ) {
    super(problem.detail);
    this.code = problem.code;
  }
}
