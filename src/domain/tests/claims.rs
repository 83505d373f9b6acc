//! Claims: the calendar's edge cases, and the limits under any sequence of requests.

use std::{collections::HashMap, time::Duration};

use proptest::{collection::vec, option, prelude::*};

use super::*;

fn shop(zone: &str, fields: &Value) -> Shop {
    Shop::new(&json!({"currency": "USD", "time_zone": zone, "coupons": [coupon("a", fields)]}))
}

#[test]
fn a_bare_end_date_closes_at_local_midnight() {
    let mut shop = Shop::new(
        &json!({"currency": "CNY", "time_zone": "Asia/Shanghai", "ends_at": "2027-03-08", "coupons": [coupon("a", &json!({}))]}),
    );
    assert_eq!(shop.at("2027-03-08T23:59:59.999999+08:00").claim("ann", "a"), "claimed");
    assert_eq!(shop.at("2027-03-09T00:00:00+08:00").claim("bob", "a"), "ended");
    assert_eq!(shop.claim("ann", "a"), "already_claimed");
}

#[test]
fn one_a_day_means_each_local_date_even_of_23_or_25_hours() {
    let mut shop =
        shop("America/New_York", &json!({"per_user": {"day": 1}, "debounce_seconds": 0}));
    for (time, outcome) in [
        ("2027-03-13T23:59:59-05:00", "claimed"),
        ("2027-03-14T00:00:00-05:00", "claimed"),
        ("2027-03-14T23:59:59-04:00", "already_claimed"),
        ("2027-03-15T00:00:00-04:00", "claimed"),
        ("2027-11-07T00:00:00-04:00", "claimed"),
        ("2027-11-07T23:59:59-05:00", "already_claimed"),
        ("2027-11-08T00:00:00-05:00", "claimed"),
    ] {
        assert_eq!(shop.at(time).claim("ann", "a"), outcome, "at {time}");
    }
}

#[test]
fn the_next_claim_waits_for_every_limit_and_weeks_start_on_monday() {
    let mut shop = shop("UTC", &json!({"per_user": {"day": 1, "week": 2}}));
    shop.at("2027-03-02T10:00:00Z").claim("ann", "a");
    shop.at("2027-03-03T10:00:00Z").claim("ann", "a");
    let Ok(Outcome::AlreadyClaimed { next_claim_at, .. }) = shop.run(&claim("ann", "a")) else {
        panic!("a third claim")
    };
    assert_eq!(next_claim_at, Some(parse("2027-03-08T00:00:00Z")));
}

#[test]
fn a_clock_that_steps_back_resets_no_limit() {
    let mut shop =
        shop("UTC", &json!({"per_user": {"day": 1}, "daily_stock": 2, "debounce_seconds": 0}));
    assert_eq!(shop.at("2027-03-02T00:00:01Z").claim("ann", "a"), "claimed");
    assert_eq!(shop.at("2027-03-01T23:59:59Z").claim("ann", "a"), "already_claimed");
    assert_eq!(shop.claim("bob", "a"), "claimed");
    assert_eq!(shop.claim("cy", "a"), "sold_out_today");
}

#[test]
fn validity_counts_local_days_and_the_earlier_end_wins() {
    let mut shop = shop("Asia/Shanghai", &json!({"valid_days": 7, "valid_until": "2027-03-10"}));
    for (user, time, end) in [
        ("ann", "2027-03-01T23:00:00+08:00", "2027-03-08"),
        ("bob", "2027-03-09T08:00:00+08:00", "2027-03-11"),
    ] {
        let Ok(Outcome::Claimed(item)) = shop.at(time).run(&claim(user, "a")) else {
            panic!("refused")
        };
        assert_eq!(item.claim.valid_until, Some(parse(format!("{end}T00:00:00+08:00"))));
    }
}

fn limits() -> impl Strategy<Value = Value> {
    let limit = || option::weighted(0.4, 1..5_u32);
    (limit(), limit(), limit(), limit()).prop_map(|(total, day, week, month)| json!({"total": total, "day": day, "week": week, "month": month}))
}

fn activity() -> impl Strategy<Value = Value> {
    let fields = || {
        (option::of(0..30), option::of(0..5), limits(), prop_oneof![Just(0), Just(5)]).prop_map(|(stock, daily, per_user, debounce)| {
            json!({"stock": stock, "daily_stock": daily, "per_user": per_user, "debounce_seconds": debounce})
        })
    };
    (fields(), fields(), limits(), option::of(0..200)).prop_map(|(a, b, per_user, budget)| {
        json!({"currency": "USD", "time_zone": "America/New_York", "per_user": per_user, "budget": budget, "coupons": [coupon("a", &a), coupon("b", &b)]})
    })
}

/// Claims and grants, each some seconds after the last.
fn requests() -> impl Strategy<Value = Vec<(u64, Command)>> {
    let pause = prop_oneof![6 => Just(0), 1 => 1..10_u64, 1 => 1..400_000_u64];
    let command = (0..5, prop_oneof![Just("a"), Just("b")], option::weighted(0.15, 0..3)).prop_map(
        |(user, coupon, grant)| match grant {
            None => claim(&format!("u{user}"), coupon),
            Some(id) => {
                let grant = Grant {
                    id: parse(format!("{coupon}{id}")),
                    activity_id: parse("sale"),
                    coupon_id: parse(coupon),
                };
                Command::Grant(grant, parse(format!("u{user}")))
            }
        },
    );
    vec((pause, command), 1..120)
}

/// Counts the claims themselves, and so does not trust the tallies that `decide` keeps.
fn broken_limit(terms: &Terms, claims: &[Claim]) -> Option<String> {
    let mut counts = HashMap::new();
    for claim in claims {
        let coupon = terms.coupon(&claim.coupon_id).unwrap();
        let during = |period| format!("{period:?} {}", terms.zone.period(period, claim.claimed_at));
        let mut limits = vec![
            (format!("stock {}", coupon.id), coupon.stock),
            (format!("stock {} {}", coupon.id, during(Period::Day)), coupon.daily_stock),
            ("budget".into(), terms.budget.map(|budget| budget.0 / 500)),
        ];
        for (scope, each) in [("all", terms.per_user), (coupon.id.as_str(), coupon.per_user)] {
            let spans = [
                (String::new(), each.total),
                (during(Period::Day), each.day),
                (during(Period::Week), each.week),
                (during(Period::Month), each.month),
            ];
            limits.extend(spans.map(|(span, most)| {
                (format!("{} {scope} {span}", claim.user_id), most.map(|most| most.get().into()))
            }));
        }
        for (name, most) in limits {
            let count = counts.entry(name.clone()).or_insert(0);
            *count += 1;
            if most.is_some_and(|most| *count > most) {
                return Some(name);
            }
        }
    }
    None
}

/// What the store does for a batch of claims: it loads only what they want.
fn load(stored: &Books, commands: &[Command]) -> Books {
    let (mut wants, mut books) = (Wants::default(), Books::default());
    wants.add(&Command::Many(commands.to_vec()));
    copy(&stored.activities, &mut books.activities, |row| wants.activities.contains(&row.id));
    copy(&stored.counters, &mut books.counters, |row| wants.activities.contains(&row.activity_id));
    copy(&stored.records, &mut books.records, |row| {
        wants.records.contains(&(row.user_id.clone(), row.activity_id.clone()))
    });
    copy(&stored.grants, &mut books.grants, |row| wants.grants.contains(&row.id));
    let earlier = Wants::earlier_claims(&books);
    let wanted = |claim: &&Claim| {
        earlier.contains(&claim.id)
            || claim.origin.is_some_and(|origin| wants.origins.contains(&origin))
    };
    for claim in stored.claims.rows().filter(wanted) {
        books.load_claim(claim.clone());
    }
    books
}

fn copy<R: Keyed + Clone>(from: &Table<R>, to: &mut Table<R>, wanted: impl Fn(&R) -> bool) {
    for row in from.rows().filter(|row| wanted(row)) {
        to.load(row.clone());
    }
}

/// And it writes only what is marked.
fn write<R: Keyed + Clone>(batch: &Table<R>, stored: &mut Table<R>) {
    assert!(
        batch.marked(Mark::Added).all(|row| stored.get(&row.key()).is_none()),
        "a unique index would refuse this"
    );
    for row in batch.marked(Mark::Added).chain(batch.marked(Mark::Changed)) {
        stored.put(row.clone());
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_limit_is_exceeded_and_every_refusal_is_true(activity in activity(), requests in requests()) {
        let mut shop = Shop::new(&activity);
        let terms = shop.books.activity(&parse("sale")).unwrap().terms.clone();
        for (pause, command) in requests {
            shop.now = shop.now + Duration::from_secs(pause);
            let decision = shop.run(&command);
            let mut claims: Vec<_> = shop.books.claims.rows().cloned().collect();
            prop_assert_eq!(broken_limit(&terms, &claims), None);

            if let (Command::Claim(request), Err(_) | Ok(Outcome::AlreadyClaimed { layer: Layer::Record, .. })) = (command, &decision) {
                claims.push(Claim {
                    id: uuid::Uuid::max(), user_id: request.user_id, activity_id: request.activity_id, coupon_id: request.coupon_id,
                    source: Source::Claim, origin: None, state: ClaimState::Available, code: None, claimed_at: shop.now,
                    valid_until: None, order_id: None, hold_until: None, version: 1,
                });
                prop_assert!(broken_limit(&terms, &claims).is_some(), "`{}` was untrue", word(&decision));
            }
        }
    }

    #[test]
    fn outcomes_do_not_depend_on_how_commands_are_cut_into_batches(
        activity in activity(), requests in requests(), cuts in vec(any::<bool>(), 120),
    ) {
        let mut whole = Shop::new(&activity);
        let mut cut = whole.clone();
        // A batch has one time, so time passes only between batches.
        let mut batches: Vec<(u64, Vec<Command>)> = Vec::new();
        for ((pause, command), cut_here) in requests.into_iter().zip(cuts) {
            match batches.last_mut() {
                Some((_, batch)) if pause == 0 && !cut_here => batch.push(command),
                _ => batches.push((pause, vec![command])),
            }
        }

        let mut stored = cut.books.clone();
        for (pause, commands) in batches {
            whole.now = whole.now + Duration::from_secs(pause);
            (cut.now, cut.books) = (whole.now, load(&stored, &commands));
            for command in &commands {
                prop_assert_eq!(cut.run(command), whole.run(command));
            }
            write(&cut.books.counters, &mut stored.counters);
            write(&cut.books.records, &mut stored.records);
            write(&cut.books.claims, &mut stored.claims);
            write(&cut.books.grants, &mut stored.grants);
        }
        prop_assert!(stored.records.rows().eq(whole.books.records.rows()));
        prop_assert!(stored.counters.rows().eq(whole.books.counters.rows()));
    }
}
