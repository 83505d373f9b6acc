//! The test rig's own promises: its servers answer, come back after a crash, and leave nothing.

use std::net::TcpStream;

use crate::support::{Backend, Database, Redis};

on_every_database!(each_test_has_a_database_of_its_own);
on_every_database!(with_redis: private_servers_survive_a_crash_and_stop_when_dropped);

async fn each_test_has_a_database_of_its_own(backend: Backend) {
    let first = Database::shared(backend).await;
    let second = Database::shared(backend).await;
    first.execute("CREATE TABLE notes (id BIGINT)").await;
    second.execute("CREATE TABLE notes (id BIGINT)").await;
    first.execute("INSERT INTO notes VALUES (7)").await;

    assert_eq!(first.rows::<i64>("SELECT id FROM notes").await, [7]);
    assert_eq!(second.count("notes").await, 0);
}

async fn private_servers_survive_a_crash_and_stop_when_dropped(backend: Backend) {
    let database = Database::private(backend).await;
    database.execute("CREATE TABLE notes (id BIGINT)").await;
    let redis = Redis::start();
    let mut addresses = vec![redis.address()];
    if backend != Backend::Sqlite {
        database.server().kill();
        database.server().start();
        addresses.push(database.server().address());
    }
    redis.kill();
    redis.start_again();
    assert_eq!(database.count("notes").await, 0);
    assert_eq!(redis.command::<String>(&["PING"]), "PONG");

    drop((database, redis));
    for address in addresses {
        assert!(TcpStream::connect(address).is_err(), "{address} is open");
    }
}
