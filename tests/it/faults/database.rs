//! Faults of the database as a whole. The instances are never restarted.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::process::Command;

use super::campaigns::REPEATABLE;
use super::rig::Rig;
use crate::support::servers::administer;
use crate::support::{Backend, Database, Process, eventually};

on_database_servers!(crashed, read_only);
on_every_database!(with_redis: stalled);

async fn on_a_private_server(backend: Backend) -> Rig {
    Rig::start_on(Database::private(backend).await, |builder| builder).await
}

async fn crashed(backend: Backend) {
    let rig = on_a_private_server(backend).await;
    let server = rig.app.database.server();

    server.kill();
    rig.outage().await;
    eventually("it is not ready", async || rig.app.api().get("/readyz").await.status == 503).await;
    rig.app.api().get("/healthz").await.expect(200);
    server.start();

    assert!(server.process().output().contains("recovery"), "it was shut down cleanly");
    rig.check().await;
}

/// Nothing fails and nothing answers, so only the service's own deadlines end a request.
async fn stalled(backend: Backend) {
    let rig = Rig::start(backend).await;
    if backend == Backend::Sqlite {
        let lock = rig.app.database.lock_activities().await;
        rig.until_clients_hear(10, "failures", |verdict| !verdict.is_final()).await;
        lock.rollback().await.unwrap();
    } else {
        let stall = |stalled| {
            rig.database_proxies.iter().for_each(|proxy| proxy.stall(stalled));
        };
        stall(true);
        rig.outage().await;
        stall(false);
    }
    rig.check().await;
}

async fn read_only(backend: Backend) {
    let rig = on_a_private_server(backend).await;
    let admin = rig.app.database.connect_as_admin().await;
    let set = async |value| {
        if backend == Backend::Postgres {
            let alter = format!("ALTER SYSTEM SET default_transaction_read_only = {value}");
            administer(&admin, &[&alter, "SELECT pg_reload_conf()"]).await;
        } else {
            administer(&admin, &[&format!("SET GLOBAL read_only = {value}")]).await;
        }
    };

    set("on").await;
    rig.outage().await;
    rig.app.activity(REPEATABLE).await;
    set("off").await;

    rig.check().await;
}

/// The database lives on a small tmpfs that only the instances' mount namespace has.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Redis, and Linux with user namespaces"]
async fn sqlite_on_a_full_disk() {
    const MOUNT: &str =
        r#"mount -t tmpfs -o size=64m disk "$0" && echo mounted && exec sleep infinity"#;
    let database = Database::shared(Backend::Sqlite).await;
    let url = database.url();
    let directory = url.trim_start_matches("sqlite://").rsplit_once('/').unwrap().0;
    let namespace = Process::spawn(Command::new("unshare").args([
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        MOUNT,
        directory,
    ]));
    namespace.wait_for_output("mounted");
    let enter =
        format!("nsenter --user --mount --preserve-credentials --target {}", namespace.pid());
    let enter = enter.split(' ').map(str::to_owned).collect();
    let rig = Rig::start_on(database, |builder| builder.under(enter)).await;

    let filler = format!("/proc/{}/root{directory}/filler", namespace.pid());
    let written =
        io::copy(&mut io::Read::take(io::repeat(0), 65 << 20), &mut File::create(&filler).unwrap());
    assert_eq!(written.unwrap_err().kind(), ErrorKind::StorageFull);
    rig.outage().await;
    std::fs::remove_file(filler).unwrap();

    rig.check().await;
}
