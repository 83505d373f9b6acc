//! No limit is exceeded, and one that is given as a reason had been reached.

use std::collections::HashMap;
use std::time::Duration;

use super::super::campaigns::{
    CLAIMS_IN_A_SALES_BUDGET, CLAIMS_OF_A_USER_IN_A_SALE, REPEATABLE, REPEATS, WAVE_STOCK,
};
use super::super::history::{Call, Operation, Owner, Verdict};
use super::super::state::State;
use super::effects::claims_made_by;
use super::{Breach, Violation};

#[derive(Debug, PartialEq, Eq, Hash)]
struct Limit<'a> {
    /// What a client hears at this limit.
    reason: &'static str,
    /// The activity, coupon and user whose claims it counts; empty for any.
    scope: [&'a str; 3],
    most: usize,
}

fn limits_on(owner: &Owner) -> Vec<Limit<'_>> {
    let (activity, coupon, user) = (&*owner.activity, &*owner.coupon, &*owner.user);
    let limit = |reason, scope, most| Limit { reason, scope, most };
    if activity == REPEATABLE {
        return vec![limit("already_claimed", [activity, coupon, user], REPEATS)];
    }
    vec![
        limit("already_claimed", [activity, coupon, user], 1),
        limit("user_limit_reached", [activity, "", user], CLAIMS_OF_A_USER_IN_A_SALE),
        limit("sold_out", [activity, coupon, ""], WAVE_STOCK),
        limit("budget_exhausted", [activity, "", ""], CLAIMS_IN_A_SALES_BUDGET),
    ]
}

/// The stored claims under each limit.
fn usage(state: &State) -> HashMap<Limit<'_>, Vec<&str>> {
    let mut usage = HashMap::<_, Vec<_>>::new();
    for (id, claim) in &state.claims {
        for limit in limits_on(&claim.owner) {
            usage.entry(limit).or_default().push(id.as_str());
        }
    }
    usage
}

pub fn exceeded(state: &State) -> Vec<Violation> {
    usage(state)
        .iter()
        .filter(|(limit, claims)| claims.len() > limit.most)
        .map(|overrun| (Breach::LimitExceeded, format!("{overrun:?}")))
        .collect()
}

/// Claims are never given back, so a refusal was true only if the limit is full of claims that
/// had been asked for by the time it was heard.
pub fn false_refusals(history: &[Operation], state: &State) -> Vec<Violation> {
    let mut asked_at = HashMap::new();
    for operation in history {
        let first = operation.attempts.iter().map(|attempt| attempt.sent).min();
        for claim in claims_made_by(operation) {
            let earliest = asked_at.entry(claim).or_insert(first);
            *earliest = first.min(*earliest);
        }
    }
    let usage = usage(state);
    let was_full = |limit: &Limit, at: Duration| {
        let claims = usage.get(limit).into_iter().flatten();
        let earlier = claims.filter(|claim| asked_at.get(*claim).copied().flatten() <= Some(at));
        earlier.count() >= limit.most
    };

    let mut violations = Vec::new();
    for operation in history {
        let Call::Claim(owner) = &operation.call else {
            continue;
        };
        let limits = limits_on(owner);
        for attempt in &operation.attempts {
            let reason = match &attempt.verdict {
                Verdict::Done { status: 200, .. } => "already_claimed",
                Verdict::Refused(code) => code,
                _ => continue,
            };
            let named = limits.iter().find(|limit| limit.reason == reason);
            if !named.is_some_and(|limit| was_full(limit, attempt.ended)) {
                violations.push((Breach::FalseRefusal, format!("{reason}: {operation:?}")));
            }
        }
    }
    violations
}
