//! Why a request was not carried out. A refusal is a value: it never aborts a batch.

use std::{borrow::Cow, fmt};

use super::{OrderId, Timestamp};

macro_rules! reasons {
    ($($variant:ident = $code:tt, $status:literal, $advice:literal;)+) => {
        words! {
            /// The stable `code` of a problem.
            Reason { $($variant = $code,)+ }
        }

        impl Reason {
            /// The HTTP status that answers it.
            pub const fn status(self) -> u16 {
                match self { $(Self::$variant => $status,)+ }
            }

            const fn advice(self) -> &'static str {
                match self { $(Self::$variant => $advice,)+ }
            }
        }
    };
}

reasons! {
    InvalidRequest = "invalid_request", 422, "The request is not valid.";
    IdempotencyKeyRequired = "idempotency_key_required", 400, "A user may claim this coupon more than once a day, so send an Idempotency-Key or a token.";
    IdempotencyKeyReused = "idempotency_key_reused", 422, "This key was used for another request. Send a new key.";
    Unauthenticated = "unauthenticated", 401, "Send a valid API key as `Authorization: Bearer KEY`.";
    TokenInvalid = "token_invalid", 401, "This is not a token that this service issued. Fetch a new one.";
    TokenExpired = "token_expired", 401, "The token has expired unspent. Fetch a new one.";
    SignatureInvalid = "signature_invalid", 401, "X-Signature does not match the request. Check the signing secret and the signed text.";
    Forbidden = "forbidden", 403, "This API key's role does not allow that.";
    NotFound = "not_found", 404, "There is nothing at this path.";
    RequestTimeout = "request_timeout", 408, "The body did not arrive in time. Send the request again.";
    TooLarge = "too_large", 413, "The request is too large.";
    RateLimited = "rate_limited", 429, "Too many requests; this one was not applied. Retry later.";
    Busy = "busy", 429, "Another request of this user is in progress; this one was not applied. Retry shortly.";
    Unavailable = "unavailable", 503, "The service cannot take this request now; it was not applied. Retry shortly.";
    OutcomeUnknown = "outcome_unknown", 503, "The request may have been applied. Retry it unchanged to find out.";
    NotStarted = "not_started", 409, "The activity has not started. Try again at retry_at.";
    Ended = "ended", 409, "The activity, or this coupon's validity, has ended.";
    Paused = "paused", 409, "The activity is paused. Try again once it is resumed.";
    SoldOut = "sold_out", 409, "None of this coupon is left.";
    SoldOutToday = "sold_out_today", 409, "Today's stock of this coupon is gone. Try again at retry_at.";
    BudgetExhausted = "budget_exhausted", 409, "The activity's budget cannot cover this.";
    NotClaimable = "not_claimable", 409, "This coupon is given only by a grant or as a reward.";
    UserLimitReached = "user_limit_reached", 409, "The user has as many of this activity's coupons as it allows.";
    CodeUsed = "code_used", 409, "Another user has used this code.";
    TokenUsed = "token_used", 409, "The token was spent on another request. Fetch a new one.";
    VersionMismatch = "version_mismatch", 412, "Someone else changed the activity. Read it again and repeat your edit.";
    VersionRequired = "version_required", 428, "The activity exists with other content. To change it, send If-Match with the ETag of a GET.";
    MethodNotAllowed = "method_not_allowed", 405, "This path does not take that method. See the Allow header.";
    InUse = "in_use", 409, "That change would falsify what has already happened.";
    Mismatch = "mismatch", 409, "This id was used with other fields. Repeat those, or use a new id.";
    HeldByOtherOrder = "held_by_other_order", 409, "Another order holds the coupon. Try again at retry_at.";
    AlreadyRedeemed = "already_redeemed", 409, "The coupon has been spent.";
    Expired = "expired", 409, "The coupon has expired.";
    NotYetValid = "not_yet_valid", 409, "The coupon is not valid yet. Try again at retry_at.";
    BelowMinSpend = "below_min_spend", 409, "The order's amount is below the coupon's minimum spend.";
    CurrencyMismatch = "currency_mismatch", 409, "The coupon is for another currency.";
    Revoked = "revoked", 409, "The coupon has been revoked.";
    OrderRefunded = "order_refunded", 409, "That order was cancelled or refunded. Use a new order id.";
    OrderHasCoupon = "order_has_coupon", 409, "The order has another coupon, and they cannot be stacked. Release that one first.";
    RefundExceedsOrder = "refund_exceeds_order", 409, "Refunds would add up to more than the order's amount. Report the order's revision first, if it has one.";
    InsufficientBalance = "insufficient_balance", 409, "The user's available balance is less than the payout.";
}

impl Reason {
    /// Whether a claim can be answered with it. Those that cannot are listed last.
    pub fn answers_claims(self) -> bool {
        self < Self::VersionMismatch
    }

    /// Whether a claim refused for this would be refused for every other user too.
    pub fn closes_coupon(self) -> bool {
        use Reason::{BudgetExhausted, Ended, NotStarted, Paused, SoldOut, SoldOutToday};
        matches!(self, NotStarted | Ended | Paused | SoldOut | SoldOutToday | BudgetExhausted)
    }
}

/// A reason, with what the caller needs to act on it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub reason: Reason,
    pub status: u16,
    pub detail: Cow<'static, str>,
    pub field: Option<Box<str>>,
    pub retry_at: Option<Timestamp>,
    /// The order that a spent token made.
    pub order_id: Option<OrderId>,
}

impl Problem {
    /// A field whose value breaks `rule`, which reads on from the field's name.
    pub fn invalid(field: &str, rule: impl fmt::Display) -> Self {
        Reason::InvalidRequest.because(format!("`{field}` {rule}.")).about(field)
    }

    /// A request that cannot be read at all.
    pub fn malformed(detail: impl Into<Cow<'static, str>>) -> Self {
        Self { status: 400, ..Reason::InvalidRequest.because(detail) }
    }

    pub fn missing(kind: &str, id: impl fmt::Display) -> Self {
        Reason::NotFound.because(format!("There is no {kind} `{id}`."))
    }

    /// A natural key that came again with another value in `field`.
    pub fn mismatch(field: &str) -> Self {
        let detail =
            format!("This id was used with another `{field}`. Repeat it, or use a new id.");
        Reason::Mismatch.because(detail).about(field)
    }

    pub fn about(self, field: &str) -> Self {
        Self { field: Some(field.into()), ..self }
    }
}

impl Reason {
    pub fn because(self, detail: impl Into<Cow<'static, str>>) -> Problem {
        Problem { detail: detail.into(), ..self.into() }
    }

    /// A refusal that waiting cures, if there is a time to wait for.
    pub fn until(self, retry_at: impl Into<Option<Timestamp>>) -> Problem {
        Problem { retry_at: retry_at.into(), ..self.into() }
    }
}

impl From<Reason> for Problem {
    fn from(reason: Reason) -> Self {
        Self {
            reason,
            status: reason.status(),
            detail: reason.advice().into(),
            field: None,
            retry_at: None,
            order_id: None,
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.reason, self.detail)
    }
}

impl std::error::Error for Problem {}
