//! The console's files, and the reads behind its live page. `tests/web` drives the pages themselves.

use std::path::Path;

use couponce::domain::{FreshIds, Timestamp};
use serde_json::json;

use crate::support::{Answer, Backend, TestApp, data, eventually};

on_every_database!(a_timeline_follows_one_activity, a_large_timeline_comes_in_bounded_pages);

fn total(page: &Answer, series: &str) -> i64 {
    page.data().iter().map(|bucket| bucket[series].as_i64().unwrap()).sum()
}

async fn a_timeline_follows_one_activity(backend: Backend) {
    let app = TestApp::start(backend).await;
    for id in ["sale", "other"] {
        app.create_activity(id, data::activity_with_coupon(json!({}))).await;
    }
    let path = "/v1/activities/sale/timeline";
    let mut cursor = app.api().get(path).await.expect(200).string("/next_cursor");
    let claim = app.claimed("ann", "sale", "five").await;
    app.claimed("ann", "other", "five").await;
    app.claimed("bo", "sale", "five").await;
    app.api()
        .post(&format!("/v1/claims/{claim}/redeem"), data::checkout("ann", "o-1", "50.00"))
        .await
        .expect(200);

    let mut seen = (0, 0);
    eventually("the redemption is counted", async || {
        let page = app.api().get(path).query("cursor", &cursor).await.expect(200);
        cursor = page.string("/next_cursor");
        seen = (seen.0 + total(&page, "claims"), seen.1 + total(&page, "redemptions"));
        seen.1 > 0
    })
    .await;
    assert_eq!(seen, (2, 1));
    assert!(app.api().get(path).query("cursor", &cursor).await.data().is_empty());

    app.api().get(path).query("step", "0").await.invalid("step");
    app.api().get(path).query("cursor", "soon").await.invalid("cursor");
    app.api().get("/v1/activities/none/timeline").await.problem(404, "not_found");
}

async fn a_large_timeline_comes_in_bounded_pages(backend: Backend) {
    let app = TestApp::start(backend).await;
    app.create_activity("sale", data::activity_with_coupon(json!({}))).await;
    // 250 claims a second for 102 seconds, from a whole minute about ten minutes ago.
    let start = (jiff::Timestamp::now().as_second() / 60 - 10) * 60;
    let (mut ids, binary) = (FreshIds::new(1), if backend == Backend::Postgres { "" } else { "X" });
    for second in start..start + 102 {
        let at = second * 1_000_000;
        let rows = (0..250).map(|_| {
            let id = format!("{binary}'{}'", ids.next(Timestamp::from_micros(at)).simple());
            format!("({id}, 'ann', 'sale', 'five', 'claim', 'available', {at}, 1)")
        });
        let rows = rows.collect::<Vec<_>>().join(",");
        app.database
            .execute(&format!(
                "INSERT INTO claims (id, user_id, activity_id, coupon_id, source, state, claimed_at, version)
                 VALUES {rows}"
            ))
            .await;
    }

    let path = "/v1/activities/sale/timeline";
    let minute = |index: i64, claims: i64| json!({"at": jiff::Timestamp::from_second(start + 60 * index).unwrap().to_string(), "claims": claims, "redemptions": 0});
    let first = app.api().get(path).await.expect(200);
    assert_eq!(first.data(), [minute(0, 15_000), minute(1, 10_000)]);
    assert_eq!((first.time("/until").as_second(), &first["has_more"]), (start + 100, &json!(true)));
    let second =
        app.api().get(path).query("cursor", &first.string("/next_cursor")).await.expect(200);
    assert_eq!(second.data(), [minute(1, 500)]);
    assert_eq!(second["has_more"], false);
    assert!(app.api().get(path).query("seconds", "60").await.data().is_empty());
}

#[tokio::test]
async fn outcomes_are_counted_by_activity_and_cause() {
    let app = TestApp::start(Backend::Sqlite).await;
    for id in ["sale", "quiet"] {
        app.create_activity(id, data::activity_with_coupon(json!({"stock": 1}))).await;
    }
    for key in ["first", "first", "second"] {
        app.api().claim("ann", "sale", "five").key(key).await;
    }
    for user in ["bo", "cy"] {
        app.api().claim(user, "sale", "five").await.problem(409, "sold_out");
    }
    app.claimed("ann", "quiet", "five").await;

    let sale = app.api().get("/v1/activities/sale/outcomes").await.expect(200);
    assert_eq!(sale["duplicates"], json!({"cache": 1, "record": 1}));
    assert_eq!(sale["refusals"], json!({"sold_out": 2}));
    let quiet = app.api().get("/v1/activities/quiet/outcomes").await.expect(200);
    assert_eq!(quiet.body, json!({"since": null, "duplicates": {}, "refusals": {}}));
    app.api().get("/v1/activities/none/outcomes").await.problem(404, "not_found");
    app.api().anonymous().get("/v1/activities/sale/outcomes").await.problem(401, "unauthenticated");
}

#[tokio::test]
async fn every_file_of_the_console_is_served_under_its_policy() {
    let app = TestApp::start(Backend::Sqlite).await;
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/console/assets");
    let mut paths = vec![root.clone()];
    while let Some(path) = paths.pop() {
        if let Ok(entries) = path.read_dir() {
            paths.extend(entries.map(|entry| entry.unwrap().path()));
            continue;
        }
        let url = format!("/console/{}", path.strip_prefix(&root).unwrap().display())
            .replace("console/index.html", "");
        let file = app.api().anonymous().get(&url).await;
        assert_eq!(file.text, std::fs::read_to_string(&path).unwrap(), "is {url} in ASSETS?");
        assert!(file.header("content-security-policy").unwrap().starts_with("default-src 'none';"));
        app.api().get(&url).header("if-none-match", file.header("etag").unwrap()).await.expect(304);
    }
    app.api().get("/console/missing.js").await.problem(404, "not_found");
}
