//! Searching the audit trail.

use serde_json::{Value, json};

use crate::support::{Backend, TestApp, data};

on_every_database!(every_filter_finds_what_the_whole_trail_has);

async fn every_filter_finds_what_the_whole_trail_has(backend: Backend) {
    let app = TestApp::start(backend).await;
    let api = app.api();
    let mut claims = Vec::new();
    for activity in ["sale", "other"] {
        app.create_activity(activity, data::activity_with_coupon(json!({}))).await;
        for user in ["ann", "bo"] {
            let claim = app.claimed(user, activity, "five").await;
            let checkout = data::checkout(user, &format!("{user}-{activity}"), "50.00");
            api.post(&format!("/v1/claims/{claim}/redeem"), checkout).await.expect(200);
            claims.push(claim);
        }
    }
    let file = "external_id,user_id,activity_id,coupon_id,claimed_at,state\n\
                old,cy,sale,five,2020-01-02,available";
    api.post_raw("/v1/imports/claims", "text/csv", file).await.expect(200);

    let all = api.list("/v1/events").await;
    let about = |event: &Value| json!([event["type"], event["user_id"], event["activity_id"]]);
    let newest: Vec<_> = all[..3].iter().map(about).collect();
    let expected = json!([
        ["claim.imported", "cy", "sale"],
        ["claim.redeemed", "bo", "other"],
        ["claim.created", "bo", "other"],
    ]);
    assert_eq!(json!(newest), expected);

    let subjects: [&[(&str, &str)]; 9] = [
        &[],
        &[("user_id", "ann")],
        &[("user_id", "cy")],
        &[("activity_id", "sale")],
        &[("user_id", "bo"), ("activity_id", "other")],
        &[("claim_id", &claims[0])],
        &[("claim_id", &claims[0]), ("user_id", "bo")],
        &[("claim_id", &claims[0]), ("activity_id", "other")],
        &[("order_id", "ann-sale"), ("user_id", "ann")],
    ];
    let types = [None, Some("claim.created"), Some("claim.imported"), Some("claim.redeemed")];
    for (subject, kind) in subjects.iter().flat_map(|subject| types.map(|kind| (subject, kind))) {
        let filter: Vec<_> = subject.iter().copied().chain(kind.map(|k| ("type", k))).collect();
        let matches = |event: &&Value| filter.iter().all(|(field, value)| event[field] == *value);
        let expected: Vec<_> = all.iter().filter(matches).cloned().collect();
        assert_eq!(in_pages_of_two(&app, &filter).await, expected, "{filter:?}");
    }
}

async fn in_pages_of_two(app: &TestApp, filter: &[(&str, &str)]) -> Vec<Value> {
    let (mut events, mut cursor) = (Vec::new(), None::<String>);
    loop {
        let query = filter.iter().copied().chain(cursor.as_deref().map(|at| ("cursor", at)));
        let request = app.api().get("/v1/events").query("limit", "2");
        let request = query.fold(request, |request, (name, value)| request.query(name, value));
        let page = request.await.expect(200);
        events.extend_from_slice(page.data());
        cursor = page["next_cursor"].as_str().map(str::to_owned);
        if cursor.is_none() {
            return events;
        }
    }
}
