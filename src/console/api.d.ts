// The API's JSON, as far as the console reads it.

export interface List<T> {
  data: T[];
  next_cursor: string | null;
}

export interface Me {
  id: string;
  name: string;
  role: "admin" | "operator" | "service" | "finance" | "viewer";
}

export interface ApiKey extends Me {
  require_signature: boolean;
  rate: number | null;
  created_at: string;
  key?: string;
  signing_secret?: string;
}

export type Discount =
  { kind: "amount"; amount: string } | { kind: "percent"; percent: string; cap?: string | null };

export interface Coupon {
  id: string;
  name: string;
  discount: Discount;
  min_spend?: string | null;
  stock: number | null;
  daily_stock?: number | null;
  claimable?: boolean;
  codes?: "none" | "assigned" | "required";
  claimed: number;
  claimed_today: number;
  remaining: number | null;
}

export interface Activity {
  id: string;
  name: string;
  currency: string;
  time_zone: string;
  starts_at?: string | null;
  ends_at?: string | null;
  budget?: string | null;
  budget_used: string;
  paused: boolean;
  redemptions_paused: boolean;
  created_at: string;
  coupons: Coupon[];
}

export interface TimelinePage {
  data: { at: string; claims: number; redemptions: number }[];
  until: string;
  has_more: boolean;
  next_cursor: string;
}

export interface Outcomes {
  since: string | null;
  duplicates: Record<string, number>;
  refusals: Record<string, number>;
}

export interface Claim {
  id: string;
  user_id: string;
  activity_id: string;
  coupon_id: string;
  state: string;
  discount: Discount;
  min_spend: string | null;
  currency: string;
  code: string | null;
  order_id: string | null;
  claimed_at: string;
  valid_until: string | null;
}

export interface Eligibility {
  eligible: boolean;
  outcome: string;
  detail: string | null;
  retry_at: string | null;
  claim: Claim | null;
}

export interface AuditEvent {
  type: string;
  at: string;
  actor: string;
  user_id: string | null;
  activity_id: string | null;
  claim_id: string | null;
  order_id: string | null;
  trace_id: string | null;
  data: object;
}

export interface CodesReport {
  added: number;
  duplicates: number;
  rejected: { line: number; reason: string }[];
  rejected_count: number;
}

export interface GrantReport {
  granted: number;
  already_granted: number;
  refused: { user_id: string; code: string }[];
  refused_count: number;
  rejected: CodesReport["rejected"];
  rejected_count: number;
}

export interface Balance {
  currency: string;
  pending: string;
  available: string;
}

export interface LedgerEntry extends Balance {
  at: string;
  kind: string;
  activity_id: string | null;
  order_id: string | null;
}

export interface Progress {
  activity_id: string;
  rule_id: string;
  counted_orders: number;
  next_at: number | null;
}

export interface Webhook {
  id: string;
  url: string;
  event_types: string[];
}

export interface Delivery {
  payload: { type: string; timestamp: string };
  attempts: number;
  last_error: string | null;
}

/** A reward, or with `due` a rebate. */
export interface Earning {
  activity_id: string;
  state: string;
  reason: string | null;
  coupon_id?: string | null;
  amount: string | null;
  due?: string;
  currency: string;
}

export interface OrderDetails {
  order: {
    order_id: string;
    user_id: string;
    status: string;
    paid_at: string | null;
    amount: string;
    refunded: string;
    currency: string;
  };
  rewards: Earning[];
  rebates: Earning[];
}

export interface SummaryLine {
  activity_id: string | null;
  currency: string;
  opening: string;
  rebates: string;
  rewards: string;
  clawbacks: string;
  payouts: string;
  adjustments: string;
  closing: string;
  redemptions: number;
  discounts_redeemed: string;
  discounts_refunded: string;
}
