//! Ids, money and time.

use super::*;

#[test]
fn percentages_round_half_up_to_the_minor_unit() {
    let cases = [
        ("USD", "25", "19.99", "5.00"),
        ("JPY", "25", "999", "250"),
        ("USD", "50", "0.05", "0.03"),
        ("KWD", "12.5", "1.004", "0.126"),
    ];
    for (currency, percent, amount, part) in cases {
        let currency: Currency = parse(currency);
        let percent = Percent::new("percent", parse(percent)).unwrap();
        assert_eq!(
            currency
                .figure(percent.of(currency.amount("amount", parse(amount)).unwrap()))
                .to_string(),
            part
        );
    }
}

#[test]
fn money_is_never_rounded_on_the_way_in() {
    let read = |json: &str| {
        let figure = serde_json::from_str(json).ok()?;
        parse::<Currency>("USD").amount("amount", figure).ok().map(|amount| amount.0)
    };
    assert_eq!(read("19.99"), Some(1999));
    assert_eq!(read(r#""19.9900""#), Some(1999));
    assert_eq!(read("9007199254740.93"), Some(900_719_925_474_093));
    for bad in [
        "19.999",
        "1e2",
        r#""1_000""#,
        r#""1,5""#,
        r#"".5""#,
        "-1",
        "10000000000000",
        "null",
        "0.1000000000000000000000000000001",
    ] {
        assert_eq!(read(bad), None, "{bad}");
    }
}

#[test]
fn a_share_of_the_largest_amount_does_not_overflow() {
    let most = Amount::LIMIT - Amount(1);
    assert_eq!(most.share(most - Amount(1), most), most - Amount(1));
    assert_eq!(most.share(Amount::ZERO, Amount::ZERO), Amount::ZERO);
}

#[test]
fn ids_sort_by_time_and_then_by_when_they_were_made() {
    let (time, mut one, mut other) =
        (parse::<Timestamp>("2027-03-01T12:00:00.000999Z"), FreshIds::new(1), FreshIds::new(2));
    let later = time + std::time::Duration::from_micros(1);
    let ids = [
        FreshIds::first_at(time),
        one.next(time),
        one.next(time),
        FreshIds::first_at(later),
        other.next(later),
    ];
    assert!(ids.is_sorted_by(|a, b| a < b));
    assert_eq!((ids[1].get_version_num(), ids[1].get_variant()), (7, uuid::Variant::RFC4122));
}

#[test]
fn a_local_time_that_a_zone_skips_moves_forward() {
    let santiago = parse("America/Santiago");
    assert_eq!(parse::<Moment>("2027-09-05").start(&santiago), parse("2027-09-05T01:00:00-03:00"));
    assert_eq!(
        parse::<Moment>("2027-03-01 09:30").start(&parse("Asia/Shanghai")),
        parse("2027-03-01T01:30:00Z")
    );
    assert!("2027-02-30".parse::<Moment>().is_err());
}

/// Stored terms must keep opening, so their spelling is pinned here.
#[test]
fn stored_terms_keep_their_format() {
    let stored = json!({
        "name": "Sale", "currency": "CNY", "zone": "Asia/Shanghai", "starts_at": null, "ends_at": "2027-03-08T16:00:00Z",
        "per_user": {"total": 3}, "budget": 5000,
        "coupons": [{
            "id": "a", "name": "A", "stock": 10, "daily_stock": null, "per_user": {"day": 1}, "debounce_seconds": 5, "claimable": true,
            "offer": {
                "discount": {"percent": {"percent": "12.5", "cap": 2000}}, "min_spend": 0, "valid_days": 7, "valid_from": null,
                "valid_until": null, "stackable": false, "on_refund": "restore", "codes": "none",
            },
        }],
        "rebate": {"percent": "5", "of": "amount", "cap": null},
        "rewards": [{"id": "r", "nth_order": 3, "repeat": true, "min_amount": 0, "give": {"cash": 800}}],
    });
    assert_eq!(json!(serde_json::from_str::<Terms>(&stored.to_string()).unwrap()), stored);
}
