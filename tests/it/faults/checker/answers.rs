//! What the answers to one operation must have in common, whatever is stored.

use std::collections::HashSet;
use std::time::Duration;

use super::super::history::{Attempt, CUT_OFF, Call, Guard, HUNG_UP, Operation, Verdict};
use super::{Breach, Violation};

/// The service's 12 s, and time for a busy machine to get the answer to the client.
const DEADLINE: Duration = Duration::from_secs(15);

pub fn inconsistent(history: &[Operation]) -> Vec<Violation> {
    let mut violations = Vec::new();
    for operation in history {
        let breaches = [
            (Breach::Doubled, had_two_effects(operation)),
            (Breach::Disagreement, bound_answers_differ(operation)),
            (Breach::Unexplained, replays_a_refused_attempt(operation)),
            (
                Breach::Unexpected,
                operation.verdicts().any(|verdict| is_unexpected(&operation.call, verdict)),
            ),
            (Breach::Late, operation.attempts.iter().any(is_late)),
        ];
        let found = breaches.into_iter().filter(|&(_, found)| found);
        violations.extend(found.map(|(breach, _)| (breach, format!("{operation:?}"))));
    }
    violations
}

fn had_two_effects(operation: &Operation) -> bool {
    let claims: HashSet<_> = operation.verdicts().filter_map(Verdict::new_claim).collect();
    let created =
        |verdict: &&Verdict| matches!(verdict, Verdict::Done { status: 201, replayed: false, .. });
    claims.len() > 1 || operation.verdicts().filter(created).count() > 1
}

/// Once a key is bound, whoever sends it hears the same.
fn bound_answers_differ(operation: &Operation) -> bool {
    let binds = |attempt: &&Attempt| {
        matches!(attempt.verdict, Verdict::Done { status: 201, .. }) || attempt.verdict.is_replay()
    };
    let first = operation.attempts.iter().filter(binds).min_by_key(|attempt| attempt.ended);
    let Some(first) = first.filter(|_| operation.guard != Guard::NaturalKeyOnly) else {
        return false;
    };
    operation.attempts.iter().any(|other| match (&first.verdict, &other.verdict) {
        (
            Verdict::Done { status, body, .. },
            Verdict::Done { status: other_status, body: other_body, .. },
        ) => (status, body) != (other_status, other_body),
        (_, Verdict::Refused(_)) => other.sent > first.ended,
        _ => false,
    })
}

/// A replay needs a first answer: one that was heard, or one that may have been lost.
fn replays_a_refused_attempt(operation: &Operation) -> bool {
    let could_be_first =
        |verdict: &Verdict| verdict.is_unknown() || (verdict.is_done() && !verdict.is_replay());
    operation.verdicts().any(Verdict::is_replay) && !operation.verdicts().any(could_be_first)
}

fn is_unexpected(call: &Call, verdict: &Verdict) -> bool {
    match (call, verdict) {
        (_, Verdict::Unknown(cause)) => {
            !["outcome_unknown", HUNG_UP, CUT_OFF].contains(&cause.as_str())
        }
        // These are judged against their limits.
        (Call::Claim(_), _) => false,
        (Call::Redeem { .. }, Verdict::Refused(code)) => code != "already_redeemed",
        (_, verdict) => matches!(verdict, Verdict::Refused(_)),
    }
}

fn is_late(attempt: &Attempt) -> bool {
    attempt.ended > attempt.sent + attempt.excused + DEADLINE
}
