//! The backup and restore steps of docs/guarantees.md.

use std::process::Command;

use serde_json::json;

use crate::support::servers::{PASSWORD, postgres};
use crate::support::{Backend, Database, Process, Scratch, TestApp, data};

on_every_database!(a_restored_backup_remembers_claims_keys_and_tokens);

async fn a_restored_backup_remembers_claims_keys_and_tokens(backend: Backend) {
    let original = TestApp::start(backend).await;
    original.create_activity("sale", data::activity_with_coupon(json!({"stock": 2}))).await;
    let first = original.api().claim("安", "sale", "five").key("k").await.expect(201);
    let minted = original.api().post("/v1/tokens", json!({"purpose": "claim"})).await;

    let database = Database::shared(backend).await;
    copy(&original.database, &database).await;
    let restored = TestApp::builder(backend).database(database).start().await;

    let claim = |user| restored.api().claim(user, "sale", "five");
    assert_eq!(claim("安").key("k").await.expect(201).body, first.body);
    claim("bob").token(&minted.string("/tokens/0")).await.expect(201);
    claim("cy").await.problem(409, "sold_out");
}

async fn copy(from: &Database, to: &Database) {
    let files = Scratch::new();
    let backup = files.join("backup").display().to_string();
    match from.backend() {
        Backend::Sqlite => {
            from.execute(&format!("VACUUM INTO '{backup}'")).await;
            std::fs::copy(backup, to.url().trim_start_matches("sqlite://")).unwrap();
        }
        Backend::Postgres => {
            postgres::hand_over(files.path());
            Process::run(postgres::program("pg_dump").args([
                "--format=custom",
                "--file",
                &backup,
                &from.url(),
            ]));
            Process::run(postgres::program("pg_restore").args([
                "--no-owner",
                "--dbname",
                &to.url(),
                &backup,
            ]));
        }
        Backend::MySql => {
            let dump = Process::run(
                mysql_client("mysqldump", from).args(["--single-transaction", "--hex-blob"]),
            );
            files.write("backup", dump);
            Process::run(
                mysql_client("mysql", to).args(["--execute", &format!("source {backup}")]),
            );
        }
    }
}

fn mysql_client(program: &str, database: &Database) -> Command {
    let url = url::Url::parse(&database.url()).unwrap();
    let mut command = Command::new(program);
    command
        .args(["--no-defaults", "--host=127.0.0.1", "--port", &url.port().unwrap().to_string()])
        .args(["--user=admin", &format!("--password={PASSWORD}"), &url.path()[1..]]);
    command
}
