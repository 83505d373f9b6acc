//! The servers under the trials. Every run gets an empty database, new Redis nodes and a new
//! process, and every design gets the same.

use std::cell::{LazyCell, RefCell};
use std::net::SocketAddr;
use std::sync::Arc;

use sea_orm::ConnectionTrait;

use crate::load::Load;
use crate::options::Options;
use crate::roles::Player;
use crate::support::servers::{connect, mysql, postgres};
use crate::support::{AppBuilder, Backend, Database, Redis, Server, TestApp};

pub const POSTGRES_SETTINGS: &[&str] =
    &["fsync=on", "synchronous_commit=on", "shared_buffers=2GB", "max_wal_size=4GB"];
pub const MYSQL_SETTINGS: &[&str] = &[
    "innodb-flush-log-at-trx-commit=1",
    "innodb-buffer-pool-size=2G",
    "innodb-log-file-size=512M",
];

/// What a design runs on.
#[derive(Clone, Copy)]
pub struct Setup {
    pub backend: Backend,
    pub redis_nodes: usize,
    /// Whether each round trip to the database and to Redis takes 1 ms longer.
    pub distant: bool,
}

impl Setup {
    pub const USUAL: Self = Self { backend: Backend::Postgres, redis_nodes: 1, distant: false };
}

pub struct Rig {
    pub options: Options,
    postgres: LazyCell<Arc<Server>>,
    mysql: LazyCell<Arc<Server>>,
    leftovers: RefCell<Leftovers>,
}

/// What the current run has started or made.
#[derive(Default)]
struct Leftovers {
    proxies: Vec<Player>,
    redis: Vec<Redis>,
    /// For each database, an administrator's URL and the statement that removes it.
    databases: Vec<(String, String)>,
}

/// An empty database, and the URLs by which a design reaches it and its Redis nodes.
pub struct Site {
    pub database: Database,
    pub database_url: String,
    pub redis_urls: Vec<String>,
}

impl Rig {
    pub fn new(options: Options) -> Self {
        Self {
            options,
            postgres: LazyCell::new(|| Arc::new(postgres::start(POSTGRES_SETTINGS))),
            mysql: LazyCell::new(|| Arc::new(mysql::start(MYSQL_SETTINGS))),
            leftovers: RefCell::default(),
        }
    }

    pub async fn site(&self, setup: Setup) -> Site {
        let database = self.database(setup.backend).await;
        let leftovers = &mut *self.leftovers.borrow_mut();
        let mut route = |address: SocketAddr| {
            if !setup.distant {
                return address;
            }
            let proxy = Player::start("delay", &[address.to_string()]);
            leftovers.proxies.push_mut(proxy).address()
        };
        let database_url = match setup.backend {
            Backend::Sqlite => database.url(),
            _ => database.url_via(route(database.server().address())),
        };
        let nodes = Redis::nodes(setup.redis_nodes);
        let addresses = nodes.iter().map(Redis::address).map(route);
        let redis_urls = addresses.map(|node| format!("redis://{node}")).collect();
        leftovers.redis.extend(nodes);
        Site { database, database_url, redis_urls }
    }

    /// Couponce with its default settings, logging to a file.
    pub async fn couponce(&self, setup: Setup) -> AppBuilder {
        let site = self.site(setup).await;
        let builder = TestApp::builder(setup.backend)
            .without_env("COUPONCE_USER_RATE")
            .env("COUPONCE_DATABASE_URL", site.database_url)
            .database(site.database);
        match site.redis_urls.as_slice() {
            [] => builder,
            urls => builder.env("COUPONCE_REDIS_URLS", urls.join(",")),
        }
    }

    /// A closed loop of the chosen length and number of connections.
    pub fn load(&self, addresses: Vec<SocketAddr>) -> Load {
        Load {
            addresses,
            connections: self.options.connections,
            warm_up: self.options.length / 5,
            length: self.options.length,
            limit: usize::MAX,
            arrivals: None,
        }
    }

    /// The size of a job, after `--shrink`.
    pub fn size(&self, full: usize) -> usize {
        full.div_ceil(self.options.shrink)
    }

    /// Clears up after a run, so that the next does not pay for its vacuuming and its dirty pages.
    pub async fn sweep(&self) {
        for (url, drop_database) in self.leftovers.take().databases {
            let admin = connect(url).await;
            admin.execute_unprepared(&drop_database).await.unwrap();
            admin.close().await.unwrap();
        }
    }

    async fn database(&self, backend: Backend) -> Database {
        let (server, admin_url, force) = match backend {
            Backend::Sqlite => return Database::private(backend).await,
            Backend::Postgres => {
                (&*self.postgres, postgres::admin_url(self.postgres.address()), "(FORCE)")
            }
            Backend::MySql => (&*self.mysql, mysql::admin_url(self.mysql.address()), ""),
        };
        let database = Database::create(backend, Arc::clone(server)).await;
        let url = database.url();
        let (_, name) = url.rsplit_once('/').unwrap();
        let removal = (admin_url, format!("DROP DATABASE {name} {force}"));
        self.leftovers.borrow_mut().databases.push(removal);
        database
    }
}
