//! Bad input gets a clear refusal, changes nothing, and spoils nothing for its neighbours.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::{ADMIN_KEY, Backend, Client, Request, TestApp, at_once, data, tally};

const JSON: &str = "application/json";

on_every_database!(hostile_requests_spoil_nothing_for_the_claims_around_them);
on_every_database!(a_command_that_the_database_rejects_fails_alone);

#[tokio::test]
async fn a_bad_claim_names_its_field() {
    let app = TestApp::start(Backend::Sqlite).await;
    app.create_activity("sale", data::activity(json!({}))).await;
    let claim = |fields| {
        app.api().post("/v1/claims", data::merge(data::claim("ann", "sale", "five"), fields))
    };

    let too_long = json!("x".repeat(129));
    for user in [
        json!(""),
        json!(" ann"),
        json!("a\nb"),
        too_long,
        json!(1.5),
        json!(true),
        json!(null),
        json!(["ann"]),
    ] {
        claim(json!({"user_id": user})).await.invalid("user_id");
    }
    claim(json!({"coupon": "five"})).await.invalid("coupon");
    app.api()
        .post("/v1/claims", json!({"user_id": "ann", "coupon_id": "five"}))
        .await
        .invalid("activity_id");
    for key in ["", "\"\"", &"k".repeat(256)] {
        claim(json!({})).key(key).await.problem(400, "invalid_request");
    }

    assert_eq!(app.database.count("claims").await, 0);
    claim(json!({"user_id": "字".repeat(128)})).await.expect(201);
}

#[tokio::test]
async fn a_bad_activity_names_its_field() {
    let app = TestApp::start(Backend::Sqlite).await;
    let (activity, coupon) = (data::activity, data::activity_with_coupon);
    let amount = |amount: Value| coupon(json!({"discount": {"kind": "amount", "amount": amount}}));
    let percent =
        |percent: &str| coupon(json!({"discount": {"kind": "percent", "percent": percent}}));
    let five = data::coupon("five", json!({}));
    let mut no_stock = coupon(json!({}));
    no_stock["coupons"][0].as_object_mut().unwrap().remove("stock");

    for (definition, field) in [
        (activity(json!({"currency": "XYZ"})), "currency"),
        (activity(json!({"time_zone": "Mars/Olympus"})), "time_zone"),
        (activity(json!({"name": "a\u{0}b"})), "name"),
        (activity(json!({"starts_at": "2027-02-30"})), "starts_at"),
        (activity(json!({"starts_at": "2027-03-02", "ends_at": "2027-03-01"})), "ends_at"),
        (activity(json!({"ends_at": "99999-12-31"})), "ends_at"),
        (activity(json!({"budget": "1_000"})), "budget"),
        (activity(json!({"budgit": "10.00"})), "budgit"),
        (activity(json!({"coupons": [five, five]})), "coupons[1].id"),
        (no_stock, "coupons[0].stock"),
        (coupon(json!({"stock": -1})), "coupons[0].stock"),
        (coupon(json!({"stock": u64::MAX})), "coupons[0].stock"),
        (coupon(json!({"per_user": {"year": 1}})), "coupons[0].per_user.year"),
        (coupon(json!({"valid_days": u32::MAX})), "coupons[0].valid_days"),
        (amount(json!("5.001")), "coupons[0].discount.amount"),
        (amount(json!("-5.00")), "coupons[0].discount.amount"),
        (amount(json!("9".repeat(30))), "coupons[0].discount.amount"),
        (percent("101"), "coupons[0].discount.percent"),
        (data::merge(percent("25"), json!({"budget": "100"})), "coupons[0].discount.cap"),
        (
            data::merge(amount(json!("5.50")), json!({"currency": "JPY"})),
            "coupons[0].discount.amount",
        ),
    ] {
        let answer = app.api().put("/v1/activities/sale", definition.clone()).await;
        assert_eq!(answer["field"], field, "{definition}: {}", answer.text);
        answer.invalid(field);
    }

    assert_eq!(app.database.count("activities").await, 0);
    let exact = app.create_activity("sale", amount(json!(19.99))).await;
    assert_eq!(exact["coupons"][0]["discount"]["amount"], "19.99");
}

fn hostile_requests(api: &Client) -> Vec<Request> {
    let raw = |body: &[u8]| api.post_raw("/v1/claims", JSON, body);
    let user = |json: &[u8]| {
        raw(&[br#"{"activity_id": "sale", "coupon_id": "five", "user_id": "#, json, b"}"].concat())
    };
    let order = |amount: &str| {
        let body = format!(
            r#"{{"order_id": "o", "user_id": "u", "currency": "USD", "status": "created", "amount": {amount}}}"#
        );
        api.post_raw("/v1/orders", JSON, body)
    };
    let nested = "[".repeat(30_000) + &"]".repeat(30_000);
    vec![
        raw(b"{"),
        raw(b"{} {}"),
        raw(b"[]"),
        raw(format!(r#"{{"{}": 1}}"#, "x".repeat(50_000)).as_bytes()),
        user(nested.as_bytes()),
        user(nested.as_bytes()).key("fingerprint-this"),
        user(br#""a\u0000b""#),
        user(b"\"a\0b\""),
        user(b"\"a\xff\xfeb\""),
        user(br#""\ud800""#),
        user(br#""ann", "user_id": "bob""#),
        user(b"18446744073709551616"),
        user(b"1e999999"),
        order("1e999999"),
        order(&"9".repeat(50_000)),
        order("92233720368547758.08"),
        user(br#""ann""#).header("idempotency-key", b"\xff"),
        api.get("/v1/users/a%00b/claims"),
        api.get("/v1/users/%FF/claims"),
        api.get("/v1/events?user_id=a%00b"),
        api.get("/v1/activities?cursor=%00"),
        api.get("/v1/activities?limit=99999999999999999999"),
    ]
}

async fn hostile_requests_spoil_nothing_for_the_claims_around_them(backend: Backend) {
    let app = TestApp::start(backend).await;
    app.create_activity("sale", data::activity(json!({}))).await;
    let hostile = hostile_requests(app.api());
    let honest = (0..50).map(|i| app.api().claim(&format!("user{i}"), "sale", "five"));

    let (refusals, claims) = tokio::join!(at_once(hostile), at_once(honest));

    for (i, refusal) in refusals.iter().enumerate() {
        assert_eq!(refusal.outcome(), "invalid_request", "request {i}: {}", refusal.text);
    }
    assert_eq!(tally(&claims), "50 × 201 claimed");
    assert_eq!(app.database.count("claims").await, 50);
    assert_eq!(app.database.count("orders").await, 0);
}

async fn a_command_that_the_database_rejects_fails_alone(backend: Backend) {
    let app = TestApp::start(backend).await;
    app.create_activity("sale", data::activity(json!({}))).await;
    let rejection = if backend == Backend::Sqlite {
        "CREATE TRIGGER no_poison BEFORE INSERT ON claims WHEN NEW.user_id = 'poison' \
         BEGIN SELECT RAISE(ABORT, 'poison'); END"
    } else {
        "ALTER TABLE claims ADD CONSTRAINT no_poison CHECK (user_id <> 'poison')"
    };
    app.database.execute(rejection).await;
    let users = (0..60).map(|i| if i == 30 { "poison".to_owned() } else { format!("user{i}") });

    let mut answers = at_once(users.map(|user| app.api().claim(&user, "sale", "five"))).await;

    let poisoned = answers.remove(30);
    assert!(poisoned.status >= 500 && !poisoned.text.contains("poison"), "{}", poisoned.text);
    assert_eq!(tally(&answers), "59 × 201 claimed");
    assert_eq!(app.activity("sale").await["coupons"][0]["claimed"], 59);
}

#[tokio::test]
async fn slow_idle_and_oversized_connections_are_closed_and_hold_nobody_up() {
    let app = TestApp::start(Backend::Sqlite).await;
    app.create_activity("sale", data::activity(json!({}))).await;
    let open = async |opening: String| {
        let mut connection = TcpStream::connect(app.instances[0].address()).await.unwrap();
        connection.write_all(opening.as_bytes()).await.unwrap();
        connection
    };
    let head = |rest: &str| {
        format!(
            "POST /v1/claims HTTP/1.1\r\nhost: shop\r\nauthorization: Bearer {ADMIN_KEY}\r\ncontent-type: {JSON}\r\n{rest}"
        )
    };
    let chunk = format!("{:x}\r\n{}\r\n", 65 * 1024, " ".repeat(65 * 1024));
    let mut connections = vec![
        (open(head("content-length: 1000000000\r\n\r\n")).await, "HTTP/1.1 413"),
        (open(head("transfer-encoding: chunked\r\n\r\n") + &chunk).await, "HTTP/1.1 413"),
        (open("not HTTP at all\r\n\r\n".into()).await, "HTTP/1.1 400"),
    ];
    for _ in 0..50 {
        connections.push((open(String::new()).await, ""));
        connections.push((open(head("x-unfinished: ")).await, ""));
        connections.push((open(head("content-length: 50\r\n\r\n{")).await, "HTTP/1.1 4"));
    }

    app.claimed("ann", "sale", "five").await;

    for (mut connection, expected) in connections {
        let mut answer = Vec::new();
        let closed =
            tokio::time::timeout(Duration::from_secs(30), connection.read_to_end(&mut answer));
        // A reset closes a connection as well as an orderly end does.
        let _ = closed.await.expect("the connection stayed open");
        let answer = String::from_utf8_lossy(&answer);
        assert!(answer.starts_with(expected), "{expected:?}: {answer}");
    }
}
