//! The command line, run as an operator would run it.

use std::fs;

use serde_json::{Value, json};

use crate::support::{
    ADMIN_KEY, Backend, Client, Database, Instance, Process, Scratch, Signal, TestApp, data,
    eventually,
};

on_every_database!(migrate_can_be_repeated, a_lost_admin_key_is_recovered);

/// A terminal in an empty folder, set up to call one instance.
struct Shell {
    app: TestApp,
    folder: Scratch,
}

impl Shell {
    async fn with_sale(coupon: Value) -> Self {
        let app = TestApp::start(Backend::Sqlite).await;
        app.create_activity("sale", data::activity_with_coupon(coupon)).await;
        Self { app, folder: Scratch::new() }
    }

    /// Runs a command line, asserts its exit status, and returns what it printed.
    #[track_caller]
    fn ends_with(&self, status: i32, line: &str) -> String {
        let mut command = Instance::command();
        command.env("COUPONCE_URL", self.app.api().url("")).env("COUPONCE_API_KEY", ADMIN_KEY);
        let process = Process::spawn(command.args(line.split(' ')).current_dir(self.folder.path()));
        assert_eq!(process.wait().code(), Some(status), "{}", process.report());
        if status == 1 { process.stderr() } else { process.stdout() }
    }

    #[track_caller]
    fn run(&self, line: &str) -> String {
        self.ends_with(0, line)
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json"))).unwrap()
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder.join(name)).unwrap()
    }
}

async fn migrate_can_be_repeated(backend: Backend) {
    let database = Database::shared(backend).await;
    for _ in 0..2 {
        let said = Process::run(
            Instance::command().arg("migrate").env("COUPONCE_DATABASE_URL", database.url()),
        );
        assert!(
            said.contains("is up to date") && !said.contains("password-of-the-tests"),
            "{said}"
        );
    }
    assert_eq!(database.count("api_keys").await, 0);
}

async fn a_lost_admin_key_is_recovered(backend: Backend) {
    let app = TestApp::start(backend).await;
    let key = Process::run(&mut app.command(&["keys", "recover"]));
    assert_eq!(app.api().with_key(key.trim()).get("/v1/me").await.expect(200)["role"], "admin");
    let events = app.api().list("/v1/events?type=api_key.created").await;
    assert_eq!(events[0]["actor"], "couponce keys recover");
}

#[test]
fn recovery_refuses_a_database_that_was_never_served() {
    let folder = Scratch::new();
    let process =
        Process::spawn(Instance::command().args(["keys", "recover"]).current_dir(folder.path()));
    assert!(!process.wait().success() && process.stderr().contains("check COUPONCE_DATABASE_URL"));
}

#[tokio::test]
async fn keys_are_made_rotated_and_deleted_by_name() {
    let shell = Shell::with_sale(json!({})).await;
    let status = async |key: &str| shell.app.api().with_key(key.trim()).get("/v1/me").await.status;
    let first = shell.run("keys create shop --role service");
    assert_eq!(status(&first).await, 200);
    assert!(shell.run("keys list").contains("shop   service"));
    let second = shell.run("keys rotate shop");
    assert_eq!((status(&first).await, status(&second).await), (401, 200));
    shell.run("keys delete shop");
    assert_eq!(status(&second).await, 401);
    assert_eq!(shell.ends_with(1, "keys delete shop"), "error: there is no API key `shop`\n");
}

#[tokio::test]
async fn an_activity_is_applied_from_a_file() {
    let shell = Shell::with_sale(json!({})).await;
    let apply = |status, stock| {
        shell.folder.write(
            "a.json",
            format!("\u{feff}{}", data::activity_with_coupon(json!({"stock": stock}))),
        );
        shell.ends_with(status, "activity apply 春/1 a.json")
    };
    assert!(apply(0, 10).starts_with("春/1: created"));
    assert!(apply(0, 10).starts_with("春/1: unchanged"));
    assert!(apply(0, 20).starts_with("春/1: updated"));
    assert!(apply(1, -1).contains("coupons[0].stock"));
    assert_eq!(shell.json("activity pause 春/1")["paused"], true);
    assert_eq!(shell.json("activity resume 春/1")["paused"], false);
    assert_eq!(shell.json("activity list")["data"].as_array().unwrap().len(), 2);
    shell.folder.write("b.json", shell.run("activity show 春/1 --json"));
    assert!(shell.run("activity apply 春/1 b.json").contains("unchanged"));
}

#[tokio::test]
async fn a_grant_reports_its_failed_rows_and_is_exported() {
    let shell = Shell::with_sale(json!({"stock": 2})).await;
    let grant = "grant --id gift --activity sale --coupon five users.csv";
    assert!(shell.ends_with(1, grant).contains("cannot read users.csv"));
    shell.folder.write("users.csv", "user_id\n007\nann\n1.2E+17\nbob\n");
    let said = shell.ends_with(3, grant);
    assert!(
        said.starts_with("2 granted, 0 already granted, 1 refused, 1 rejected")
            && said.contains("sold_out"),
        "{said}"
    );
    assert!(
        shell
            .ends_with(3, &format!("{grant} --report report.csv"))
            .starts_with("0 granted, 2 already")
    );
    assert!(shell.read("report.csv").contains("\r\n5,bob,sold_out,"));

    assert!(shell.run("export claims sale --plain").contains(",007,sale,five,"));
    assert_eq!(
        shell.json("export claims sale -o claims.csv")["bytes"],
        shell.read("claims.csv").len()
    );
    assert!(shell.ends_with(1, "export claims none -o claims.csv").starts_with("error: not_found"));
    assert_eq!(shell.read("claims.csv").lines().count(), 3);
    assert_eq!(shell.run("export redemptions sale --from 2025-01-01").lines().count(), 1);
}

#[tokio::test]
async fn a_refusal_is_heard_although_the_file_is_large() {
    let shell = Shell::with_sale(json!({})).await;
    shell.folder.write("users.csv", "ann\n".repeat(8 << 20));
    let said =
        shell.ends_with(1, "grant --id g --activity sale --coupon five users.csv --api-key wrong");
    assert!(said.starts_with("error: unauthenticated"), "{said}");
}

#[tokio::test]
async fn codes_and_imports_come_from_files() {
    let shell = Shell::with_sale(json!({"codes": "assigned"})).await;
    shell.folder.write("codes.csv", include_bytes!("../samples/codes.csv"));
    shell.folder.write("claims.csv", include_bytes!("../samples/claims.csv"));
    shell.folder.write(
        "orders.csv",
        "order_id,user_id,Paid,status,paid_at\n1,ann,5,paid,2025-03-01 09:00\n",
    );
    assert_eq!(shell.json("codes add --activity sale --coupon five codes.csv")["added"], 3);
    assert_eq!(shell.json("codes generate --activity sale --coupon five --count 7")["added"], 7);
    assert_eq!(shell.run("export codes sale five").lines().count(), 11);

    assert!(
        shell
            .run("import claims claims.csv --dry-run")
            .starts_with("Dry run, nothing changed: 3 imported")
    );
    assert_eq!(shell.json("import claims claims.csv")["imported"], 3);
    let orders = "import orders orders.csv --columns amount:Paid --currency USD --time-zone UTC";
    assert_eq!(shell.json(orders)["imported"], 1);
    assert!(shell.run("export ledger --plain").starts_with("id,at,user_id"));
}

#[test]
fn completions_know_the_commands() {
    for shell in ["bash", "zsh", "fish"] {
        assert!(Process::run(Instance::command().args(["completions", shell])).contains("recover"));
    }
}

#[tokio::test]
async fn the_demo_comes_alive_and_leaves_nothing_behind() {
    let folder = Scratch::new();
    let mut command = Instance::command();
    command.args(["demo", "--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0"]);
    command.env("COUPONCE_DATABASE_URL", "sqlite://real.db").env("TMPDIR", folder.path());
    let demo = Process::spawn(command.current_dir(folder.path()));
    demo.wait_for_output("Ctrl-C");
    let banner = demo.stdout();
    let after = |label| banner.split_once(label).unwrap().1.split_whitespace().next().unwrap();
    let (api, metrics) =
        (Client::new(after("Console")).with_key(after("API key")), Client::new(after("Metrics")));

    let happened = async |kind| !api.get("/v1/events").query("type", kind).await.data().is_empty();
    eventually("customers spend and earn", async || {
        happened("claim.redeemed").await && happened("rebate.posted").await
    })
    .await;
    let stopped =
        |line: &str| line.starts_with("couponce_duplicates_total") && !line.ends_with(" 0");
    eventually("a duplicate is stopped", async || metrics.get("").await.text.lines().any(stopped))
        .await;

    demo.signal(Signal::SIGINT);
    assert!(demo.wait().success(), "{}", demo.report());
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}
