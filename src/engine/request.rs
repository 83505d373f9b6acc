//! What goes into the engine, and what comes back.

use super::Once;
use crate::{
    domain::{Answer, Command, Layer, Name, Outcome, Problem, Receipt},
    telemetry::{Trace, Verdict},
    wire,
};

pub struct Request {
    pub command: Command,
    pub once: Option<Once>,
    /// Who to name in the audit trail.
    pub actor: Name,
    pub trace: Trace,
}

#[allow(clippy::large_enum_variant, reason = "the large variant is the usual one")]
pub enum Reply {
    Decided {
        outcome: Outcome,
        changed: bool,
        /// What the request's key is now bound to.
        receipt: Option<Receipt>,
    },
    Replayed {
        receipt: Receipt,
        layer: Layer,
    },
}

pub(super) fn changed(replied: &Result<Reply, Problem>) -> bool {
    matches!(replied, Ok(Reply::Decided { changed: true, .. }))
}

impl Reply {
    pub fn verdict(&self) -> Verdict {
        match self {
            Self::Decided { outcome, .. } => outcome.into(),
            Self::Replayed { layer, .. } => Verdict::replayed(*layer),
        }
    }

    pub fn into_answer(self) -> Answer {
        match self {
            Self::Decided { receipt: Some(receipt), .. } | Self::Replayed { receipt, .. } => {
                Answer { status: receipt.status, body: receipt.body }
            }
            Self::Decided { outcome, .. } => wire::answer(&outcome),
        }
    }
}
