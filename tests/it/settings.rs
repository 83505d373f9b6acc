//! A bad setting stops the start with one line that names it and gives no secret away.

use std::net::TcpListener;

use crate::support::servers::PASSWORD;
use crate::support::{AppBuilder, Backend, Database, TestApp};

on_database_servers!(a_wrong_database_password_is_reported_but_not_repeated);

#[tokio::test]
async fn each_bad_setting_is_named() {
    let occupant = TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = occupant.local_addr().unwrap().to_string();
    let twice =
        format!("redis://:hunter2@{taken},redis://:hunter2@{taken},redis://:hunter2@{taken}");
    for (name, value) in [
        ("LISTEN", "nowhere"),
        ("LISTEN", &taken),
        ("METRICS_LISTEN", &taken),
        ("DATABASE_URL", "oracle://scott:hunter2@127.0.0.1/shop"),
        ("DATABASE_URL", "postgres://scott:hunter2@127.0.0.1:port/shop"),
        ("DATABASE_URL", "sqlite:///no/such/directory/shop.db"),
        ("REDIS_URLS", "http://:hunter2@127.0.0.1"),
        ("REDIS_URLS", &twice),
        ("ADMIN_KEY", "hunter2 with spaces"),
        ("USER_RATE", "-1"),
        ("QUEUE_LIMIT", "0"),
        ("RETENTION_HOURS", "23"),
        ("TRUSTED_PROXIES", "10.0.0.0/33"),
        ("LOG_FORMAT", "xml"),
        ("LOG", "couponce=loud"),
    ] {
        let builder = TestApp::builder(Backend::Sqlite).env(&format!("COUPONCE_{name}"), value);

        let complaint = complaint_of(builder).await;

        let as_in_a_flag = complaint.to_uppercase().replace('-', "_");
        assert!(as_in_a_flag.contains(name), "{name}={value}: {complaint}");
        assert!(!complaint.contains("hunter2"), "{complaint}");
    }
}

async fn a_wrong_database_password_is_reported_but_not_repeated(backend: Backend) {
    let database = Database::shared(backend).await;
    let url = database.url().replace(PASSWORD, "hunter2");

    let complaint = complaint_of(
        TestApp::builder(backend).database(database).env("COUPONCE_DATABASE_URL", url),
    )
    .await;

    assert!(complaint.contains("password") && !complaint.contains("hunter2"), "{complaint}");
}

/// The one line with which a start fails.
pub async fn complaint_of(builder: AppBuilder) -> String {
    let app = builder.spawn().await;
    let process = app.instances[0].process();
    let started = || process.stdout().contains("\"listening\"");
    process.wait_until("end", || process.status().is_some() || started());
    assert!(!started() && !process.wait().success(), "it started");
    let complaint = process.stderr();
    assert_eq!(complaint.lines().count(), 1, "{complaint}");
    complaint
}
