//! How a write ended. Each request is counted once, by this, however often its batch was retried.

use super::metrics;
use crate::domain::{Decision, Layer, Outcome, Problem, Reason};

words! {
    /// A kind of write.
    Operation {
        Claim = "claim",
        Hold = "hold",
        Redeem = "redeem",
        Release = "release",
        Refund = "refund",
        Revoke = "revoke",
        Order = "order",
        OrderRefund = "order_refund",
        OrderRetry = "order_retry",
        Reward = "reward",
        Payout = "payout",
        Adjustment = "adjustment",
        Grant = "grant",
        Codes = "codes",
        Import = "import",
        Activity = "activity",
        Admin = "admin",
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Verdict {
    pub outcome: &'static str,
    /// The defence that stopped it, if it was a duplicate.
    pub layer: Option<Layer>,
    pub reason: Option<Reason>,
}

impl Verdict {
    pub const APPLIED: Self = Self { outcome: "applied", layer: None, reason: None };

    pub fn replayed(layer: Layer) -> Self {
        Self { outcome: "replayed", layer: Some(layer), reason: None }
    }

    pub fn count(self, operation: Operation) {
        let metrics = metrics();
        metrics.requests.count(operation.as_str());
        if operation == Operation::Claim {
            metrics.claims.count(self.outcome);
        }
        if let Some(layer) = self.layer {
            metrics.duplicates(operation).count(layer.as_str());
        }
        if self.reason.is_some_and(|reason| reason.status() >= 500) {
            metrics.errors.count(operation.as_str());
        }
        match (self.layer, self.reason) {
            (Some(Layer::Record), _) | (_, Some(Reason::Mismatch)) => {
                metrics.conflicts.count("unique_key")
            }
            (_, Some(Reason::VersionMismatch)) => metrics.conflicts.count("version"),
            (_, Some(Reason::IdempotencyKeyReused | Reason::TokenUsed)) => {
                metrics.conflicts.count("key_mismatch")
            }
            (_, Some(Reason::OutcomeUnknown)) => metrics.unknown_outcomes.increment(1),
            _ => {}
        }
    }
}

impl From<&Outcome> for Verdict {
    fn from(outcome: &Outcome) -> Self {
        let layer = outcome.duplicate();
        let outcome = match outcome {
            Outcome::Claimed(_) => "claimed",
            Outcome::AlreadyClaimed { .. } => "already_claimed",
            _ if layer.is_some() => "already_processed",
            _ => "applied",
        };
        Self { outcome, layer, reason: None }
    }
}

impl From<&Problem> for Verdict {
    fn from(problem: &Problem) -> Self {
        // A spent token has stopped a double submit, although the request differed.
        let layer = (problem.reason == Reason::TokenUsed).then_some(Layer::Token);
        Self { outcome: problem.reason.as_str(), layer, reason: Some(problem.reason) }
    }
}

impl From<&Decision> for Verdict {
    fn from(decision: &Decision) -> Self {
        decision.as_ref().map_or_else(Self::from, Self::from)
    }
}
