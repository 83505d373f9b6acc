//! The ways to reach Redis and the database: more nodes, a cluster, passwords and TLS.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::json;

use crate::settings::complaint_of;
use crate::support::servers::{mysql, postgres};
use crate::support::{
    AppBuilder, Backend, Database, Port, Redis, Scratch, TestApp, data, eventually,
};

on_database_servers!(database_tls_verifies_the_server);

#[tokio::test]
#[ignore = "needs Redis"]
async fn five_nodes_keep_the_lock_with_two_down_and_claims_with_three() {
    let app = TestApp::builder(Backend::Sqlite).redis(5).start().await;
    create_sale(&app).await;
    app.redis[..2].iter().for_each(Redis::kill);
    sees_nodes_up(&app, 3).await;

    respects_a_lock_held_on(&app, &app.redis[2..], "ann").await;

    app.redis[2].kill();
    sees_nodes_up(&app, 2).await;
    app.claimed("bob", "sale", "five").await;
    assert_eq!(app.metrics().await.count("claims_unlocked_total"), 1);
}

#[tokio::test]
#[ignore = "needs Redis"]
async fn redis_over_tls_with_a_password() {
    let (certificates, tls_port) = (Certificates::new(), Port::reserve());
    let node = Redis::start_with(&[
        "--tls-port",
        &tls_port.number().to_string(),
        "--tls-cert-file",
        &certificates.path("server.pem"),
        "--tls-key-file",
        &certificates.path("server.key"),
        "--tls-auth-clients",
        "no",
    ]);
    node.command::<()>(&["ACL", "SETUSER", "shop", "on", ">p@ss", "~*", "+@all"]);
    let start = async |password: &str, authority: &Certificates| {
        let url = format!("rediss://shop:{password}@{}", tls_port.address());
        let app = with_redis_urls(url).env("SSL_CERT_FILE", authority.path("ca.pem")).start().await;
        create_sale(&app).await;
        app
    };

    let app = start("p%40ss", &certificates).await;
    sees_nodes_up(&app, 1).await;
    respects_a_lock_held_on(&app, std::slice::from_ref(&node), "ann").await;

    for shut_out in
        [start("wrong", &certificates).await, start("p%40ss", &Certificates::new()).await]
    {
        shut_out.claimed("bob", "sale", "five").await;
        let metrics = shut_out.metrics().await;
        assert_eq!((metrics.count("redis_quorum"), metrics.count("claims_unlocked_total")), (0, 1));
    }
}

#[tokio::test]
#[ignore = "needs Redis"]
async fn a_redis_cluster_is_one_lock_spread_over_its_shards() {
    let buses = [(); 3].map(|()| Port::reserve());
    let bus_ports = buses.each_ref().map(|bus| bus.number().to_string());
    let shards = bus_ports
        .each_ref()
        .map(|bus| Redis::start_with(&["--cluster-enabled", "yes", "--cluster-port", bus]));
    let first_port = shards[0].address().port().to_string();
    for (shard, (from, to)) in
        shards.iter().zip([("0", "5000"), ("5001", "10000"), ("10001", "16383")])
    {
        shard.command::<()>(&["CLUSTER", "ADDSLOTSRANGE", from, to]);
        shard.command::<()>(&["CLUSTER", "MEET", "127.0.0.1", &first_port, &bus_ports[0]]);
    }
    let is_up =
        |shard: &Redis| shard.command::<String>(&["CLUSTER", "INFO"]).contains("cluster_state:ok");
    eventually("the cluster forms", async || shards.iter().all(is_up)).await;
    let seeds = format!("{},{}", shards[0].url(), shards[1].url());
    let app = with_redis_urls(seeds).env("COUPONCE_REDIS_CLUSTER", "true").start().await;
    create_sale(&app).await;
    eventually("it has a quorum", async || app.metrics().await.count("redis_quorum") == 1).await;

    // The shard that is not among the seeds.
    let slot = |user: &String| {
        shards[2].command::<u16>(&["CLUSTER", "KEYSLOT", &format!("lock:coupon:{user}")])
    };
    let user = (0..100).map(|i| format!("user{i}")).find(|user| slot(user) > 10_000).unwrap();
    respects_a_lock_held_on(&app, &shards[2..], &user).await;

    shards.iter().for_each(Redis::kill);
    app.claimed("bob", "sale", "five").await;
}

async fn database_tls_verifies_the_server(backend: Backend) {
    let certificates = Certificates::new();
    let (certificate, key) = (certificates.path("server.pem"), certificates.path("server.key"));
    let (server, parameters) = if backend == Backend::Postgres {
        postgres::hand_over(key.as_ref());
        let settings =
            ["ssl=on", &format!("ssl_cert_file={certificate}"), &format!("ssl_key_file={key}")];
        (postgres::start(&settings), "sslmode=verify-full&sslrootcert")
    } else {
        let settings = [format!("ssl-cert={certificate}"), format!("ssl-key={key}")];
        (mysql::start(&[&settings[0], &settings[1]]), "ssl-mode=verify_identity&ssl-ca")
    };
    let server = Arc::new(server);
    let trusting = async |authority: &Certificates| {
        let database = Database::create(backend, Arc::clone(&server)).await;
        let url = format!("{}?{parameters}={}", database.url(), authority.path("ca.pem"));
        TestApp::builder(backend).database(database).env("COUPONCE_DATABASE_URL", url)
    };

    let app = trusting(&certificates).await.start().await;
    create_sale(&app).await;
    app.claimed("ann", "sale", "five").await;

    let stranger = Certificates::new();
    let complaint = complaint_of(trusting(&stranger).await).await;
    assert!(complaint.contains("certificate"), "{complaint}");
}

fn with_redis_urls(urls: String) -> AppBuilder {
    TestApp::builder(Backend::Sqlite).env("COUPONCE_REDIS_URLS", urls)
}

async fn create_sale(app: &TestApp) {
    app.create_activity("sale", data::activity(json!({}))).await;
}

async fn sees_nodes_up(app: &TestApp, count: u64) {
    eventually("the nodes are probed", async || {
        app.metrics().await.count("redis_node_up") == count
    })
    .await;
}

/// Shows that the service really uses these nodes: it waits for a lock that the test holds there.
async fn respects_a_lock_held_on(app: &TestApp, nodes: &[Redis], user: &str) {
    let key = format!("lock:coupon:{user}");
    let on_each = |words: &[&str]| nodes.iter().for_each(|node| node.command(words));

    on_each(&["SET", &key, "somebody else"]);
    let busy = app.api().claim(user, "sale", "five").await.problem(429, "busy");
    assert!(busy.header("retry-after").is_some());

    on_each(&["DEL", &key]);
    let won = app.claimed(user, "sale", "five").await;
    let released = async || nodes.iter().all(|node| !node.command::<bool>(&["EXISTS", &key]));
    eventually("the lock is released", released).await;

    on_each(&["SET", &key, "somebody else"]);
    let again = app.api().claim(user, "sale", "five").await.expect(200);
    assert_eq!(again["claim"]["id"], won, "a winner is answered without the lock");
    assert_eq!(app.metrics().await.count("claims_unlocked_total"), 0);
}

/// A new authority, `ca.pem`, and its certificate for 127.0.0.1, `server.pem` and `server.key`.
struct Certificates(Scratch);

impl Certificates {
    fn new() -> Self {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "Test authority");
        let authority =
            CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let server = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();

        let files = Scratch::new();
        files.write("ca.pem", authority.pem());
        files.write("server.pem", server.signed_by(&key, &authority).unwrap().pem());
        let key_file = files.write("server.key", key.serialize_pem());
        fs::set_permissions(key_file, Permissions::from_mode(0o600)).unwrap();
        Self(files)
    }

    fn path(&self, name: &str) -> String {
        self.0.join(name).display().to_string()
    }
}
