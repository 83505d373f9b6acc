//! Tests of the rules, on books that hold everything.

mod checkout;
mod claims;
mod orders;
mod values;

use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::*;
use crate::wire;

/// Seeded, so that a failure can be repeated. `PROPTEST_RNG_SEED` tries other cases.
fn seeded() -> Config {
    let config = Config::default();
    let rng_seed =
        if config.rng_seed == RngSeed::Random { RngSeed::Fixed(2027) } else { config.rng_seed };
    Config { rng_seed, failure_persistence: None, ..config }
}

fn parse<T: std::str::FromStr<Err: std::fmt::Debug>>(text: impl AsRef<str>) -> T {
    text.as_ref().parse().unwrap()
}

/// The code of a refusal, or the name of an outcome.
fn word(decision: &Decision) -> &'static str {
    crate::telemetry::Verdict::from(decision).outcome
}

/// A coupon of 5.00 off, with `fields` changed.
fn coupon(id: &str, fields: &Value) -> Value {
    let mut coupon =
        json!({"id": id, "discount": {"kind": "amount", "amount": "5.00"}, "stock": null});
    coupon.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    coupon
}

fn claim(user: &str, coupon: &str) -> Command {
    Command::Claim(ClaimRequest {
        user_id: parse(user),
        activity_id: parse("sale"),
        coupon_id: parse(coupon),
        code: None,
        keyed: true,
    })
}

/// A shop with one activity, `sale`, and a clock that the test sets.
#[derive(Clone)]
struct Shop {
    books: Books,
    ids: FreshIds,
    now: Timestamp,
}

impl Shop {
    fn new(activity: &Value) -> Self {
        let mut shop = Self {
            books: Books::default(),
            ids: FreshIds::new(1),
            now: parse("2027-03-01T12:00:00Z"),
        };
        shop.edit(activity).unwrap();
        shop.books.ruled.insert(parse("sale"));
        shop
    }

    fn edit(&mut self, activity: &Value) -> Decision {
        let id = parse("sale");
        let terms =
            wire::parse::<wire::ActivityBody>(activity.to_string().as_bytes())?.terms(&id)?.into();
        let precondition = if self.books.activities.get(&id).is_some() {
            Precondition::Exists
        } else {
            Precondition::None
        };
        self.run(&Command::PutActivity(PutActivity { id, terms, precondition }))
    }

    fn at(&mut self, time: &str) -> &mut Self {
        self.now = parse(time);
        self
    }

    fn run(&mut self, command: &Command) -> Decision {
        let Self { books, ids, now } = self;
        decide(
            &mut Desk { books, now: *now, ids, actor: &parse("test"), trace_id: uuid::Uuid::nil() },
            command,
        )
    }

    fn claim(&mut self, user: &str, coupon: &str) -> &'static str {
        word(&self.run(&claim(user, coupon)))
    }
}
