//! Defining, editing and listing activities.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{Backend, TestApp, at_once, data, tally};

const SALE: &str = "/v1/activities/sale";

on_every_database!(
    a_change_needs_the_current_etag,
    one_of_many_simultaneous_writers_wins,
    an_edit_cannot_falsify_the_past,
    lists_come_in_pages_without_gaps_or_repeats,
);

async fn a_change_needs_the_current_etag(backend: Backend) {
    let app = TestApp::start(backend).await;
    let (api, original) = (app.api(), data::activity(json!({})));
    let renamed = data::activity(json!({"name": "Renamed"}));
    app.create_activity("sale", original.clone()).await;
    let etag = app.activity("sale").await.header("etag").unwrap().to_owned();

    api.put(SALE, original.clone()).await.expect(200);
    app.claimed("ann", "sale", "five").await;
    let read = app.activity("sale").await;
    assert_eq!(read.header("etag"), Some(&*etag), "a claim changed the ETag");
    api.put(SALE, read.body).await.expect(200);

    api.put(SALE, renamed.clone()).await.problem(428, "version_required");
    let edited = api.put(SALE, renamed).header("if-match", &etag).await.expect(200);
    assert_ne!(edited.header("etag").unwrap(), etag);
    api.put(SALE, original).header("if-match", &etag).await.problem(412, "version_mismatch");

    let read = app.activity("sale").await;
    assert_eq!((&read["name"], &read["coupons"][0]["claimed"]), (&json!("Renamed"), &json!(1)));
    let events = api.list("/v1/events?activity_id=sale").await;
    let types: Vec<_> = events.iter().map(|event| &event["type"]).collect();
    assert_eq!(types, ["activity.updated", "claim.created", "activity.created"]);
}

async fn one_of_many_simultaneous_writers_wins(backend: Backend) {
    let app = TestApp::builder(backend).instances(2).start().await;

    let creations = (0..10).map(|i| app.on(i).put(SALE, data::activity(json!({}))));
    assert_eq!(tally(&at_once(creations).await), "9 × 200, 1 × 201");

    let read = app.activity("sale").await;
    let edits = (0..10).map(|i| {
        let edit = app.on(i).put(SALE, data::activity(json!({"name": format!("Edit {i}")})));
        edit.header("if-match", read.header("etag").unwrap())
    });
    let answers = at_once(edits).await;
    assert_eq!(tally(&answers), "1 × 200, 9 × 412 version_mismatch");
    let winner = answers.iter().find(|answer| answer.status == 200).unwrap();
    assert_eq!(app.activity("sale").await["name"], winner["name"]);
}

async fn an_edit_cannot_falsify_the_past(backend: Backend) {
    let app = TestApp::start(backend).await;
    let with_five = |fields| json!({"coupons": [data::coupon("five", fields), data::coupon("spare", json!({}))]});
    app.create_activity("sale", data::activity(with_five(json!({})))).await;
    app.claimed("ann", "sale", "five").await;
    app.claimed("bob", "sale", "five").await;
    let before = app.activity("sale").await;

    for edit in [
        with_five(json!({"stock": 1})),
        with_five(json!({"discount": {"kind": "amount", "amount": "6.00"}})),
        with_five(json!({"min_spend": "10.00"})),
        json!({"coupons": [data::coupon("spare", json!({}))]}),
        json!({"budget": "9.99"}),
        json!({"currency": "EUR"}),
        json!({"time_zone": "Europe/Paris"}),
    ] {
        let answer = app.edit_activity("sale", edit.clone()).await;
        assert_eq!((answer.status, answer.outcome()), (409, "in_use"), "{edit}");
    }
    assert_eq!(app.activity("sale").await.body, before.body);

    let coupons = [data::coupon("five", json!({"stock": 2})), data::coupon("new", json!({}))];
    app.edit_activity("sale", json!({"coupons": coupons})).await.expect(200);
    app.api().claim("cy", "sale", "five").await.problem(409, "sold_out");
    app.api().claim("cy", "sale", "spare").await.problem(404, "not_found");
    app.claimed("cy", "sale", "new").await;
}

async fn lists_come_in_pages_without_gaps_or_repeats(backend: Backend) {
    let app = TestApp::start(backend).await;
    for id in ["sale", "Sale", "sale 2", "销售"] {
        app.create_activity(id, data::activity(json!({}))).await;
    }
    at_once((0..10).map(|i| app.api().claim(&format!("user{i}"), "sale", "five"))).await;

    for (path, total) in [("/v1/activities", 4), ("/v1/activities/sale/claims", 10)] {
        let first_page = || app.api().get(path).query("limit", "3");
        let mut page = first_page().await.expect(200);
        let mut items = page.data().to_vec();
        while let Value::String(cursor) = &page["next_cursor"] {
            assert_eq!(page.data().len(), 3);
            page = first_page().query("cursor", cursor).await.expect(200);
            items.extend_from_slice(page.data());
        }
        let ids: BTreeSet<_> = items.iter().map(|item| item["id"].as_str()).collect();
        assert_eq!((items.len(), ids.len()), (total, total), "{path}");
    }
}
