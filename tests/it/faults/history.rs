//! What the clients asked, and what they heard.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Answer, Client, Request, data};

/// One intention of a client, however often it was sent.
#[derive(Clone, Debug)]
pub struct Operation {
    pub call: Call,
    pub guard: Guard,
    pub attempts: Vec<Attempt>,
}

#[derive(Clone, Debug)]
pub enum Call {
    Claim(Owner),
    Redeem { user: String, claim: String, order: String },
    RefundRedemption { claim: String, order: String },
    Order { user: String, order: String },
    RefundOrder { order: String, refund: String },
}

/// Whose claim it is, and of what.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Owner {
    pub user: String,
    pub activity: String,
    pub coupon: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Guard {
    NaturalKeyOnly,
    Key(String),
    Token(String),
}

#[derive(Clone, Debug)]
pub struct Attempt {
    /// Since the start of the run.
    pub sent: Duration,
    pub ended: Duration,
    /// How long the test itself kept the instance from answering.
    pub excused: Duration,
    pub verdict: Verdict,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Done {
        status: u16,
        body: Value,
        replayed: bool,
    },
    /// For a reason that a retry would meet again.
    Refused(String),
    /// Certainly not done this time.
    NotApplied(String),
    Unknown(String),
}

/// The causes of an unknown outcome that are no answer at all.
pub const HUNG_UP: &str = "the client hung up";
pub const CUT_OFF: &str = "the connection was cut";

impl Verdict {
    pub fn of(result: reqwest::Result<Answer>) -> Self {
        let answer = match result {
            Ok(answer) => answer,
            Err(error) if error.is_timeout() => return Self::Unknown(HUNG_UP.into()),
            Err(error) if error.is_connect() => return Self::NotApplied("no connection".into()),
            Err(_) => return Self::Unknown(CUT_OFF.into()),
        };
        let code = answer.outcome().to_owned();
        match (answer.status, code.as_str()) {
            (..300, _) => {
                Self::Done { status: answer.status, replayed: answer.replayed(), body: answer.body }
            }
            (429, _) | (503, "unavailable") => Self::NotApplied(code),
            (500.., _) => Self::Unknown(code),
            _ => Self::Refused(code),
        }
    }

    pub fn is_done(&self) -> bool {
        matches!(self, Self::Done { .. })
    }

    pub fn is_replay(&self) -> bool {
        matches!(self, Self::Done { replayed: true, .. })
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self, Self::Unknown(_))
    }

    /// Whether the client has what it needs, and has no reason to ask again.
    pub fn is_final(&self) -> bool {
        matches!(self, Self::Done { .. } | Self::Refused(_))
    }

    /// Whether the service answered 503.
    pub fn is_outage(&self) -> bool {
        matches!(self.reason(), "unavailable" | "outcome_unknown")
    }

    pub fn reason(&self) -> &str {
        match self {
            Self::Done { .. } => "done",
            Self::Refused(reason) | Self::NotApplied(reason) | Self::Unknown(reason) => reason,
        }
    }

    /// The id of the claim in the answer.
    pub fn claim(&self) -> Option<&str> {
        match self {
            Self::Done { body, .. } => body["claim"]["id"].as_str(),
            _ => None,
        }
    }

    /// The same, if the answer says that this operation made it.
    pub fn new_claim(&self) -> Option<&str> {
        self.claim().filter(|_| matches!(self, Self::Done { status: 201, .. }))
    }
}

impl Operation {
    pub fn request(&self, api: &Client) -> Request {
        let request = match &self.call {
            Call::Claim(owner) => api.claim(&owner.user, &owner.activity, &owner.coupon),
            Call::Redeem { user, claim, order } => api
                .post(&format!("/v1/claims/{claim}/redeem"), data::checkout(user, order, "30.00")),
            Call::RefundRedemption { claim, order } => {
                api.post(&format!("/v1/claims/{claim}/refund"), json!({"order_id": order}))
            }
            Call::Order { user, order } => {
                api.post("/v1/orders", data::order(order, user, "100.00", "settled"))
            }
            Call::RefundOrder { order, refund } => api.post(
                &format!("/v1/orders/{order}/refunds"),
                json!({"refund_id": refund, "amount": "10.00"}),
            ),
        };
        match &self.guard {
            Guard::NaturalKeyOnly => request,
            Guard::Key(key) => request.key(key),
            Guard::Token(token) => request.token(token),
        }
    }

    pub fn verdicts(&self) -> impl Iterator<Item = &Verdict> + Clone {
        self.attempts.iter().map(|attempt| &attempt.verdict)
    }

    pub fn is_done(&self) -> bool {
        self.verdicts().any(Verdict::is_done)
    }

    pub fn was_unknown(&self) -> bool {
        self.verdicts().any(Verdict::is_unknown)
    }

    pub fn may_have_applied(&self) -> bool {
        self.is_done() || self.was_unknown()
    }
}
