/** The API's JSON, under the API's own names. Money is a decimal string and times are RFC 3339. */

export interface CouponRef {
  activity_id: string;
  coupon_id: string;
}

export interface Claim extends CouponRef {
  id: string;
  user_id: string;
  state: "available" | "held" | "redeemed" | "expired" | "revoked" | "forfeited";
  discount: { kind: "amount"; amount: string } | { kind: "percent"; percent: string; cap?: string | null };
  min_spend: string | null;
  currency: string;
  code: string | null;
  claimed_at: string;
  valid_from: string | null;
  valid_until: string | null;
}

/** Both outcomes mean that the user has the coupon. */
export interface ClaimResult {
  outcome: "claimed" | "already_claimed";
  claim: Claim;
  next_claim_at?: string | null;
}

export interface TokenRequest extends Partial<CouponRef> {
  purpose: "claim" | "order";
  user_id?: string;
  count?: number;
  ttl_seconds?: number;
}

export interface Tokens {
  tokens: string[];
  expires_at: string;
}

export interface Problem {
  code: string;
  detail: string;
  field?: string;
  request_id?: string;
  retry_at?: string;
}
