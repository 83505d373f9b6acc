//! One log line for each write, and never at a claim's expense.

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use super::shipped::string;
use crate::support::{
    ADMIN_KEY, Backend, Client, Database, Instance, Metrics, Signal, TestApp, at_once, data,
    eventually,
};

/// Stops the instance, so that nothing is still on its way.
async fn lines_about_claims(app: &TestApp) -> Vec<Value> {
    app.instances[0].stop().await;
    let mut lines = app.instances[0].logged("write");
    lines.retain(|line| line["operation"] == "claim");
    lines
}

#[tokio::test]
async fn each_write_logs_one_line_that_says_whether_it_was_a_duplicate() {
    let app = TestApp::start(Backend::Sqlite).await;
    app.create_activity("sale", data::activity(json!({}))).await;
    let user = r#"ann "the first""#;
    let claim = || app.api().claim(user, "sale", "five");
    let trace = "0af7651916cd43dd8448eb211c80319c";
    let first = claim().key("k1").header("x-request-id", "request-1");
    let first = first.header("traceparent", format!("00-{trace}-b7ad6b7169203331-01"));
    first.await.expect(201);
    claim().key("k1").await.expect(201);
    claim().await.expect(200);
    app.api().claim(user, "sale", "none").await.expect(404);
    app.claims("sale").await;

    let lines = lines_about_claims(&app).await;
    let fields = ["idempotency_key", "duplicate", "layer", "outcome", "status"];
    let told: Vec<_> = lines.iter().map(|l| fields.map(|f| &l[f])).collect();
    let expected = json!([
        ["k1", false, null, "claimed", 201],
        ["k1", true, "cache", "replayed", 201],
        [null, true, "record", "already_claimed", 200],
        [null, false, null, "not_found", 404],
    ]);
    assert_eq!(json!(told), expected);
    for line in &lines {
        assert_eq!(line["user_id"], user);
        assert_eq!(line["path"], "/v1/claims");
        assert_eq!(string(&line["trace_id"]).len(), 32);
        assert!(line["duration_ms"].as_f64().unwrap() > 0.0);
    }
    assert_eq!(lines[0]["trace_id"], trace);
    assert_eq!(lines[0]["request_id"], "request-1");
    assert_ne!(lines[1]["trace_id"], lines[2]["trace_id"]);
    let writes = app.instances[0].logged("write").len();
    assert_eq!(writes, 5, "the activity and the claims, but not the read");
}

#[tokio::test]
async fn a_token_is_logged_as_a_digest_and_no_secret_is_logged() {
    let app = TestApp::start(Backend::Sqlite).await;
    app.create_activity("sale", data::activity(json!({}))).await;
    let tokens = app.api().post("/v1/tokens", json!({"purpose": "claim"}));
    let token = tokens.await.string("/tokens/0");
    for _ in 0..2 {
        let claim = app.api().claim("ann", "sale", "five");
        claim.token(&token).await.expect(201);
    }

    let lines = lines_about_claims(&app).await;
    let digest = string(&lines[0]["idempotency_key"]);
    assert!(!token.contains(digest), "{digest:?}");
    assert_eq!(lines[1]["idempotency_key"], digest);
    let output = app.instances[0].output();
    assert!(!output.contains(&token) && !output.contains(ADMIN_KEY));
}

#[tokio::test]
async fn a_user_id_cannot_forge_a_field() {
    const USER: &str = r#"安\","outcome":"forged"#;
    let app = TestApp::start(Backend::Sqlite).await;
    app.create_activity("sale", data::activity(json!({}))).await;
    app.claimed(USER, "sale", "five").await;

    let line = &lines_about_claims(&app).await[0];
    assert_eq!((&line["user_id"], &line["outcome"]), (&json!(USER), &json!("claimed")));
    assert!(line["timestamp"].as_str().unwrap().parse::<jiff::Timestamp>().is_ok());
}

#[tokio::test]
async fn the_text_format_has_the_same_facts() {
    let builder = TestApp::builder(Backend::Sqlite).env("COUPONCE_LOG_FORMAT", "text");
    let app = builder.start().await;
    app.create_activity("sale", data::activity(json!({}))).await;
    app.claimed("ann-42", "sale", "five").await;

    assert_eq!(lines_about_claims(&app).await, [] as [Value; 0]);
    let output = app.instances[0].output();
    let line = output.lines().find(|line| line.contains("ann-42")).unwrap();
    assert!(line.contains("duplicate=false") && line.contains("claimed"));
}

#[tokio::test]
async fn a_blocked_log_pipe_holds_up_neither_claims_nor_shutdown_and_drops_are_counted() {
    let database = Database::shared(Backend::Sqlite).await;
    let mut server = tokio::process::Command::from(Instance::command())
        .env("COUPONCE_DATABASE_URL", database.url())
        .env("COUPONCE_LISTEN", "127.0.0.1:0")
        .env("COUPONCE_METRICS_LISTEN", "127.0.0.1:0")
        .env("COUPONCE_ADMIN_KEY", ADMIN_KEY)
        .env("COUPONCE_USER_RATE", "0")
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    // The pipe stays open, but nothing after this line is ever read.
    let mut pipe = BufReader::new(server.stdout.take().unwrap()).lines();
    let listening = loop {
        let line: Value = serde_json::from_str(&pipe.next_line().await.unwrap().unwrap()).unwrap();
        if line["message"] == "listening" {
            break line;
        }
    };
    let client = |field| Client::new(format!("http://{}", string(&listening[field])));
    let (api, scraper) = (client("address").with_key(ADMIN_KEY), client("metrics_address"));
    let dropped =
        async || Metrics(scraper.get("/metrics").await.text).count("log_lines_dropped_total");
    let sale = api.put("/v1/activities/sale", data::activity(json!({})));
    sale.await.expect(201);

    // Replays are the quickest way to fill the buffer.
    let claim = || api.claim("ann", "sale", "five").key("again");
    claim().await.expect(201);
    let mut sent = 0;
    while dropped().await == 0 {
        sent += at_once((0..200).map(|_| claim())).await.len();
        assert!(sent < 200_000, "the buffer has no bound");
    }

    let before = dropped().await;
    for user in 0..20 {
        api.claim(&user.to_string(), "sale", "five").await.expect(201);
    }
    assert!(dropped().await >= before + 20);

    let pid = nix::unistd::Pid::from_raw(server.id().unwrap().cast_signed());
    nix::sys::signal::kill(pid, Signal::SIGTERM).unwrap();
    eventually("it ends", async || server.try_wait().unwrap().is_some()).await;
}
