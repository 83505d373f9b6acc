//! Judges a history against the stored state. It does no I/O.

mod answers;
mod effects;
mod limits;
mod tests;

pub use effects::lost;

use super::history::Operation;
use super::state::State;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Breach {
    /// An acknowledged effect is not stored.
    Lost,
    /// An effect is stored that only a refusal, or a second effect of one key, can have made.
    Unexplained,
    /// One key or token had two effects.
    Doubled,
    /// The answers to one key or token differ.
    Disagreement,
    LimitExceeded,
    /// A limit was given as the reason while there was room under it.
    FalseRefusal,
    /// A counter, a balance or the audit trail differs from the rows that it sums up.
    Miscounted,
    /// An answer that this request should never get.
    Unexpected,
    Late,
}

/// A breach, and the evidence for it.
pub type Violation = (Breach, String);

/// Checks everything. Each unknown outcome must have been retried before `state` was read.
pub fn check(history: &[Operation], state: &State) -> Vec<Violation> {
    [
        effects::lost(history, state),
        effects::unexplained(history, state),
        effects::miscounted(state),
        limits::exceeded(state),
        limits::false_refusals(history, state),
        answers::inconsistent(history),
    ]
    .concat()
}
