//! The database dies, and a standby that had acknowledged every commit takes its address.

use std::sync::Arc;

use sea_orm::{ConnectionTrait, DatabaseConnection, Statement};

use super::rig::Rig;
use crate::support::servers::{PASSWORD, administer, connect, mysql, postgres};
use crate::support::{Backend, Database, Server, eventually};

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL and Redis"]
async fn postgres_to_a_synchronous_standby() {
    let database = Database::private(Backend::Postgres).await;
    let standby = postgres::start_standby(database.server());
    let primary = database.connect_as_admin().await;
    administer(
        &primary,
        &["ALTER SYSTEM SET synchronous_standby_names = '*'", "SELECT pg_reload_conf()"],
    )
    .await;
    until_a_row_in(
        &primary,
        "pg_stat_replication WHERE sync_state = 'sync' AND state = 'streaming'",
    )
    .await;
    let rig = Rig::start_on(database, |builder| builder).await;

    lose_the_primary(&rig, &standby).await;
    let successor = connect(postgres::admin_url(standby.address())).await;
    administer(&successor, &["SELECT pg_promote()"]).await;

    assert!(standby.process().output().contains("selected new timeline"));
    rig.check().await;
}

/// MySQL spells all of this otherwise: skip this test when `TEST_MYSQLD` names it.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs MariaDB and Redis"]
async fn mariadb_to_a_semi_synchronous_replica() {
    let server = mysql::start(&[
        "server-id=1",
        "log-bin=log",
        "rpl-semi-sync-master-wait-point=AFTER_SYNC",
        "rpl-semi-sync-master-timeout=3600000",
    ]);
    let replica = mysql::start(&["server-id=2", "rpl-semi-sync-slave-enabled", "read-only"]);
    let database = Database::create(Backend::MySql, Arc::new(server)).await;
    let primary = database.connect_as_admin().await;
    let successor = connect(mysql::admin_url(replica.address())).await;
    let follow = format!(
        "CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = {}, MASTER_USER = 'admin', MASTER_PASSWORD = '{PASSWORD}'",
        database.server().address().port()
    );
    administer(&primary, &["SET GLOBAL rpl_semi_sync_master_enabled = ON"]).await;
    administer(&successor, &[&follow, "START SLAVE"]).await;
    let rig = Rig::start_on(database, |builder| builder).await;
    let acknowledged = "variable_name = 'Rpl_semi_sync_master_yes_tx' AND variable_value > 0";
    until_a_row_in(&primary, &format!("information_schema.global_status WHERE {acknowledged}"))
        .await;

    lose_the_primary(&rig, &replica).await;
    until_a_row_in(
        &successor,
        "information_schema.processlist WHERE state LIKE 'Slave has read all relay log%'",
    )
    .await;
    administer(&successor, &["STOP SLAVE", "SET GLOBAL read_only = OFF"]).await;

    rig.check().await;
}

/// The address moves before the promotion, so the instances first meet a read-only server.
async fn lose_the_primary(rig: &Rig, standby: &Server) {
    rig.app.database.server().kill();
    for proxy in &rig.database_proxies {
        proxy.retarget(standby.address());
    }
    rig.outage().await;
}

async fn until_a_row_in(admin: &DatabaseConnection, from: &str) {
    let query =
        Statement::from_string(admin.get_database_backend(), format!("SELECT 1 FROM {from}"));
    eventually(from, async || admin.query_one_raw(query.clone()).await.unwrap().is_some()).await;
}
