//! The checker catches each kind of breach in a history made to contain it.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::json;

use super::super::campaigns::{REPEATABLE, WAVE_STOCK};
use super::super::history::{Attempt, CUT_OFF, Call, Guard, Operation, Owner, Verdict};
use super::super::state::{State, StoredClaim, StoredOrder};
use super::Breach::{
    self, Disagreement, Doubled, FalseRefusal, Late, LimitExceeded, Lost, Miscounted, Unexpected,
    Unexplained,
};

/// A history in which each attempt takes a second and follows the last, and a state.
#[derive(Default)]
struct Story {
    history: Vec<Operation>,
    state: State,
    clock: Duration,
}

impl Story {
    fn hears(&mut self, call: Call, verdicts: &[Verdict]) -> &mut Operation {
        let attempts = verdicts.iter().map(|verdict| {
            self.clock += Duration::from_secs(2);
            Attempt {
                sent: self.clock,
                ended: self.clock + Duration::from_secs(1),
                excused: Duration::ZERO,
                verdict: verdict.clone(),
            }
        });
        let (attempts, guard) = (attempts.collect(), Guard::Key("key".into()));
        self.history.push(Operation { call, guard, attempts });
        self.history.last_mut().unwrap()
    }

    fn stores(&mut self, id: &str, owner: Owner) {
        let counter = (owner.activity.clone(), owner.coupon.clone());
        *self.state.counters.entry(counter).or_default() += 1;
        self.state.audited.push(id.into());
        self.state.claims.insert(id.into(), StoredClaim { owner, redeemed_by: None });
    }

    /// Each of these users wins a claim named like them.
    fn winners(&mut self, users: std::ops::Range<usize>) {
        for user in users.map(|n| format!("user{n}")) {
            self.hears(Call::Claim(scarce(&user)), &[claimed(&user)]);
            self.stores(&user, scarce(&user));
        }
    }

    #[track_caller]
    fn breaches(&self, expected: &[Breach]) {
        let violations = super::check(&self.history, &self.state);
        let found: BTreeSet<_> = violations.iter().map(|&(breach, _)| breach).collect();
        assert_eq!(Vec::from_iter(found), expected, "{violations:#?}");
    }
}

fn scarce(user: &str) -> Owner {
    Owner { user: user.into(), activity: "flash0".into(), coupon: "wave0".into() }
}

fn repeatable() -> Owner {
    Owner { activity: REPEATABLE.into(), ..scarce("ann") }
}

fn done(status: u16, claim: &str, replayed: bool) -> Verdict {
    Verdict::Done { status, body: json!({"claim": {"id": claim}}), replayed }
}

fn claimed(claim: &str) -> Verdict {
    done(201, claim, false)
}

fn refused(code: &str) -> Verdict {
    Verdict::Refused(code.into())
}

fn unknown() -> Verdict {
    Verdict::Unknown(CUT_OFF.into())
}

#[test]
fn an_honest_history_passes() {
    let mut story = Story::default();
    story.winners(2..WAVE_STOCK);
    story.hears(Call::Claim(scarce("ann")), &[unknown(), done(201, "a", true)]);
    story.stores("a", scarce("ann"));
    story.hears(Call::Claim(scarce("bob")), &[unknown(), done(200, "b", false)]).guard =
        Guard::NaturalKeyOnly;
    story.stores("b", scarce("bob"));
    story.hears(Call::Claim(scarce("cy")), &[unknown(), refused("sold_out")]);
    story.breaches(&[]);
}

#[test]
fn a_lost_claim_is_caught() {
    let mut story = Story::default();
    story.hears(Call::Claim(scarce("ann")), &[claimed("a")]);
    story.breaches(&[Lost]);
}

#[test]
fn a_double_claim_is_caught() {
    let mut story = Story::default();
    for id in ["a", "b"] {
        story.hears(Call::Claim(scarce("ann")), &[claimed(id)]);
        story.stores(id, scarce("ann"));
    }
    story.breaches(&[LimitExceeded]);
}

#[test]
fn overselling_is_caught() {
    let mut story = Story::default();
    story.winners(0..WAVE_STOCK + 1);
    story.breaches(&[LimitExceeded]);
}

#[test]
fn a_key_with_two_effects_is_caught_even_if_one_answer_was_lost() {
    for (first, expected) in
        [(claimed("a"), &[Doubled, Disagreement][..]), (unknown(), &[Unexplained])]
    {
        let mut story = Story::default();
        story.hears(Call::Claim(repeatable()), &[first, claimed("b")]);
        story.stores("a", repeatable());
        story.stores("b", repeatable());
        story.breaches(expected);
    }
}

#[test]
fn a_false_sold_out_is_caught_even_if_the_rest_was_sold_later() {
    let mut story = Story::default();
    story.winners(1..WAVE_STOCK);
    story.hears(Call::Claim(scarce("ann")), &[refused("sold_out")]);
    story.breaches(&[FalseRefusal]);
    story.winners(0..1);
    story.breaches(&[FalseRefusal]);
}

#[test]
fn an_effect_of_a_refused_attempt_is_caught_with_or_without_a_retry() {
    let verdicts = [Verdict::NotApplied("unavailable".into()), done(201, "a", true)];
    for heard in [&verdicts[..1], &verdicts] {
        let mut story = Story::default();
        story.hears(Call::Claim(scarce("ann")), heard);
        story.stores("a", scarce("ann"));
        story.breaches(&[Unexplained]);
    }
}

#[test]
fn a_winner_who_is_later_refused_is_caught() {
    let mut story = Story::default();
    story.winners(1..WAVE_STOCK);
    story.hears(Call::Claim(scarce("ann")), &[claimed("a"), refused("sold_out")]);
    story.stores("a", scarce("ann"));
    story.breaches(&[Disagreement]);
}

#[test]
fn a_coupon_spent_twice_is_caught_unless_it_was_refunded_in_between() {
    let mut story = Story::default();
    story.winners(0..1);
    let (user, claim) = (String::from("user0"), String::from("user0"));
    for order in ["first", "second"] {
        let call = Call::Redeem { user: user.clone(), claim: claim.clone(), order: order.into() };
        story.hears(call, &[done(200, &claim, false)]);
    }
    story.state.claims.get_mut(&claim).unwrap().redeemed_by = Some("second".into());
    story.breaches(&[Lost]);

    let refund = Call::RefundRedemption { claim, order: "first".into() };
    story.hears(refund, &[done(200, "user0", false)]);
    story.breaches(&[]);
}

#[test]
fn a_rebate_paid_twice_is_caught() {
    let mut story = Story::default();
    let call = Call::Order { user: "ann".into(), order: "o".into() };
    story.hears(call, &[Verdict::Done { status: 201, body: json!({}), replayed: false }]);
    story.state.orders.insert("o".into(), StoredOrder { user: "ann".into(), refunds: vec![] });
    for (cents, expected) in [(1000, &[][..]), (2000, &[Miscounted])] {
        story.state.balances.insert("ann".into(), cents);
        story.breaches(expected);
    }
}

#[test]
fn a_wrong_counter_and_a_missing_event_are_caught() {
    let damages: [fn(&mut State); 2] =
        [|state| *state.counters.values_mut().next().unwrap() += 1, |state| state.audited.clear()];
    for damage in damages {
        let mut story = Story::default();
        story.winners(0..1);
        damage(&mut story.state);
        story.breaches(&[Miscounted]);
    }
}

#[test]
fn a_late_answer_and_an_internal_error_are_caught() {
    let mut story = Story::default();
    let operation = story.hears(Call::Claim(scarce("ann")), &[Verdict::Unknown("internal".into())]);
    operation.attempts[0].ended += Duration::from_secs(20);
    story.breaches(&[Unexpected, Late]);
}
