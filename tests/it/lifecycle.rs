//! The life of a process: first start, probes, logs, a full queue, and shutdown.

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde_json::json;

use crate::support::servers::PASSWORD;
use crate::support::{
    ADMIN_KEY, Backend, Client, Database, Instance, Process, Redis, Scratch, Signal, TestApp,
    at_once, data, eventually, tally,
};

on_every_database!(
    instances_that_first_start_together_agree_on_one_admin_key,
    somebody_elses_table_is_left_alone,
    a_full_queue_sheds_at_once_what_it_will_not_apply,
);
on_every_database!(with_redis: sigterm_finishes_accepted_claims, no_secret_reaches_a_log);

#[tokio::test]
async fn with_no_database_setting_it_serves_from_a_file_in_its_directory() {
    let directory = Scratch::new();
    let mut command = Instance::command();
    command.args(["--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0"]);
    let process = Process::spawn(command.current_dir(directory.path()));
    process.wait_for_output("\"listening\"");

    let stdout = process.stdout();
    let mut lines =
        stdout.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).expect(line));
    let listening = lines.find(|line| line["message"] == "listening").unwrap();
    let client =
        |field: &str| Client::new(format!("http://{}", listening[field].as_str().unwrap()));
    let api = client("address");

    assert!(directory.join("couponce.db").exists());
    for path in ["/healthz", "/readyz", "/openapi.json"] {
        api.get(path).await.expect(200);
    }
    api.get("/metrics").await.problem(404, "not_found");
    client("metrics_address").get("/metrics").await.expect(200);
    let admin = api.with_key(&printed_key(&process.stderr()).unwrap());
    assert_eq!(admin.get("/v1/me").await.expect(200)["role"], "admin");
}

#[tokio::test]
async fn the_docs_page_needs_no_internet() {
    let app = TestApp::start(Backend::Sqlite).await;
    let browser = app.api().anonymous();
    assert!(browser.get("/docs").await.status < 400);

    let page = browser.get("/docs/").await.expect(200).text;

    let links = regex::Regex::new(r#"(?:src|href)="([^"]+)""#).unwrap();
    assert!(links.is_match(&page));
    for link in links.captures_iter(&page) {
        assert!(!link[1].contains("//"), "{}", &link[1]);
        browser.get(&format!("/docs/{}", &link[1])).await.expect(200);
    }
}

async fn instances_that_first_start_together_agree_on_one_admin_key(backend: Backend) {
    let builder = TestApp::builder(backend).without_env("COUPONCE_ADMIN_KEY");
    let app = builder.instances(4).start().await;
    app.instances[0].restart().await;

    let keys: Vec<_> =
        app.instances.iter().filter_map(|instance| printed_key(&instance.output())).collect();

    assert_eq!(keys.len(), 1);
    for instance in &app.instances {
        let admin = instance.api().with_key(&keys[0]);
        assert_eq!(admin.list("/v1/api-keys").await.len(), 1);
        assert!(instance.output().matches(&keys[0]).count() <= 1);
    }
}

async fn somebody_elses_table_is_left_alone(backend: Backend) {
    let database = Database::shared(backend).await;
    database.execute("CREATE TABLE orders (number BIGINT)").await;
    database.execute("INSERT INTO orders VALUES (7)").await;

    let app = TestApp::builder(backend).database(database).spawn().await;

    assert!(!app.instances[0].process().wait().success());
    let complaint = app.instances[0].process().stderr();
    assert!(complaint.contains("orders") && complaint.lines().count() == 1, "{complaint}");
    assert_eq!(app.database.rows::<i64>("SELECT * FROM orders").await, [7]);

    app.database.execute("DROP TABLE orders").await;
    app.instances[0].restart().await;
    app.create_activity("sale", data::activity(json!({}))).await;
}

async fn a_full_queue_sheds_at_once_what_it_will_not_apply(backend: Backend) {
    let app = TestApp::builder(backend).env("COUPONCE_QUEUE_LIMIT", "4").start().await;
    app.create_activity("sale", data::activity(json!({}))).await;
    let row = app.database.lock_activities().await;

    let claims =
        (0..100).map(|i| app.api().claim(&format!("user{i}"), "sale", "five").into_future());
    let mut waiting: FuturesUnordered<_> = claims.collect();
    let shed = waiting.next().await.unwrap().problem(503, "unavailable");
    row.rollback().await.unwrap();
    let rest: Vec<_> = waiting.collect().await;

    assert!(shed.header("retry-after").is_some());
    assert!(app.metrics().await.count("shed_total") > 0);
    let successes = rest.iter().filter(|answer| answer.status == 201).count();
    assert_eq!(app.claims("sale").await.len(), successes, "{}", tally(&rest));
    app.claimed("ann", "sale", "five").await;
}

async fn sigterm_finishes_accepted_claims(backend: Backend) {
    let app = TestApp::builder(backend).redis(1).start().await;
    let instance = &app.instances[0];
    app.create_activity("sale", data::activity(json!({}))).await;
    let locks = || app.redis[0].command::<Vec<String>>(&["KEYS", "lock:coupon:user*"]).len();
    let row = app.database.lock_activities().await;
    let claims: Vec<_> =
        (0..10).map(|i| app.api().claim(&format!("user{i}"), "sale", "five")).collect();
    let answers = tokio::spawn(at_once(claims));
    eventually("all claims are accepted", async || locks() == 10).await;

    instance.signal(Signal::SIGTERM);
    eventually("it is no longer ready", async || {
        !app.api().get("/readyz").try_send().await.is_ok_and(|answer| answer.status == 200)
    })
    .await;
    row.rollback().await.unwrap();

    assert_eq!(tally(&answers.await.unwrap()), "10 × 201 claimed");
    assert!(instance.process().wait().success());
    assert_eq!(app.database.count("claims").await, 10);
    assert_eq!(locks(), 0, "it left locks behind");
    assert_eq!(instance.logged("write").len(), 11, "it left log lines unwritten");
}

async fn no_secret_reaches_a_log(backend: Backend) {
    let redis = Redis::start_with(&["--requirepass", "redis-password"]);
    let app = TestApp::builder(backend)
        .env("COUPONCE_REDIS_URLS", format!("redis://:redis-password@{}", redis.address()))
        .env("COUPONCE_LOG", "debug")
        .start()
        .await;
    let api = app.api();
    app.create_activity("sale", data::activity(json!({}))).await;
    let key = json!({"name": "shop", "role": "service", "require_signature": true});
    let key = api.post("/v1/api-keys", key).await.expect(201);
    let request =
        data::merge(data::claim("ann", "sale", "five"), json!({"purpose": "claim", "count": 2}));
    let minted = api.post("/v1/tokens", request).await.expect(201);
    let (spent, unspent) = (minted.string("/tokens/0"), minted.string("/tokens/1"));

    api.claim("ann", "sale", "five").token(&spent).await.expect(201);
    api.anonymous().claim("bob", "sale", "five").token(&unspent).await.expect(401);
    api.with_key(&key.string("/key")).claim("bob", "sale", "five").await.expect(401);
    api.with_key("a-mistyped-key").claim("bob", "sale", "five").await.expect(401);
    redis.kill();
    app.claimed("cy", "sale", "five").await;
    let metrics = app.metrics().await.0;
    app.instances[0].stop().await;

    let (api_key, signing_secret) = (key.string("/key"), key.string("/signing_secret"));
    let logs = app.instances[0].output();
    assert!(logs.contains("\"cy\""));
    for secret in [
        ADMIN_KEY,
        PASSWORD,
        "redis-password",
        "a-mistyped-key",
        &api_key,
        &signing_secret,
        &spent,
        &unspent,
    ] {
        assert_eq!(logs.lines().find(|line| line.contains(secret)), None);
        assert!(!metrics.contains(secret));
    }
}

/// The one long word among the lines that are not JSON logs.
fn printed_key(output: &str) -> Option<String> {
    let words =
        output.lines().filter(|line| !line.starts_with('{')).flat_map(str::split_whitespace);
    words.filter(|word| word.len() >= 32).map(str::to_owned).next()
}
