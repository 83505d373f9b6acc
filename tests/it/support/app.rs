//! A deployment for one test: instances of the real binary on an empty database.

use std::collections::BTreeMap;
use std::process::Command;

use serde_json::{Value, json};

use super::{Answer, Backend, Client, Database, Instance, Metrics, Redis};

pub const ADMIN_KEY: &str = "admin-key-of-the-tests-0123456789abcdef";

pub struct TestApp {
    // First, so that they end before the servers that they use.
    pub instances: Vec<Instance>,
    pub redis: Vec<Redis>,
    pub database: Database,
}

#[must_use]
pub struct AppBuilder {
    backend: Backend,
    database: Option<Database>,
    instances: usize,
    redis_nodes: usize,
    env: BTreeMap<String, String>,
    instance_env: BTreeMap<usize, BTreeMap<String, String>>,
    wrapper: Vec<String>,
}

impl TestApp {
    /// One instance, no Redis.
    pub async fn start(backend: Backend) -> Self {
        Self::builder(backend).start().await
    }

    /// Settings are the defaults, but for a known admin key and no rate limit for users.
    pub fn builder(backend: Backend) -> AppBuilder {
        let builder = AppBuilder {
            backend,
            database: None,
            instances: 1,
            redis_nodes: 0,
            env: BTreeMap::new(),
            instance_env: BTreeMap::new(),
            wrapper: Vec::new(),
        };
        builder.env("COUPONCE_ADMIN_KEY", ADMIN_KEY).env("COUPONCE_USER_RATE", "0")
    }

    /// The first instance, as the admin.
    pub fn api(&self) -> &Client {
        self.on(0)
    }

    /// The instances in turn, as the admin: `app.on(i)` spreads a loop over all of them.
    pub fn on(&self, turn: usize) -> &Client {
        self.instances[turn % self.instances.len()].api()
    }

    pub async fn create_activity(&self, id: &str, definition: Value) -> Answer {
        let path = format!("/v1/activities/{id}");
        self.api().put(&path, definition).await.expect(201)
    }

    pub async fn activity(&self, id: &str) -> Answer {
        let path = format!("/v1/activities/{id}");
        self.api().get(&path).await.expect(200)
    }

    /// Replaces top-level `fields` of an activity, as an operator would: read, change, write.
    pub async fn edit_activity(&self, id: &str, fields: Value) -> Answer {
        let current = self.activity(id).await;
        let changed = super::data::merge(current.body.clone(), fields);
        let request = self.api().put(&format!("/v1/activities/{id}"), changed);
        request.header("if-match", current.header("etag").unwrap()).await
    }

    /// Makes a claim that has to succeed, and returns its id.
    pub async fn claimed(&self, user: &str, activity: &str, coupon: &str) -> String {
        let answer = self.api().claim(user, activity, coupon).await;
        answer.expect(201).string("/claim/id")
    }

    /// Every claim of an activity.
    pub async fn claims(&self, activity: &str) -> Vec<Value> {
        let path = format!("/v1/activities/{activity}/claims");
        self.api().list(&path).await
    }

    /// The first instance, under a new API key with this role.
    pub async fn client_with_role(&self, role: &str) -> Client {
        let name = format!("{role}-{:08x}", rand::random::<u32>());
        let request = self.api().post("/v1/api-keys", json!({"name": name, "role": role}));
        self.api().with_key(&request.await.expect(201).string("/key"))
    }

    /// The metrics of all instances, added together.
    pub async fn metrics(&self) -> Metrics {
        let mut text = String::new();
        for instance in &self.instances {
            text += &instance.metrics().await.0;
        }
        Metrics(text)
    }

    /// The binary with this deployment's database, for a subcommand. See `Process::run`.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Instance::command_under(&self.instances[0].wrapper);
        command.args(arguments);
        command.env("COUPONCE_DATABASE_URL", self.database.url());
        command
    }
}

impl AppBuilder {
    pub fn instances(mut self, count: usize) -> Self {
        self.instances = count;
        self
    }

    /// Starts this many Redlock nodes.
    pub fn redis(mut self, nodes: usize) -> Self {
        self.redis_nodes = nodes;
        self
    }

    /// Uses a database that the test has made, such as a private one.
    pub fn database(mut self, database: Database) -> Self {
        self.database = Some(database);
        self
    }

    pub fn env(mut self, name: &str, value: impl Into<String>) -> Self {
        self.env.insert(name.to_owned(), value.into());
        self
    }

    /// Sets a variable for one instance only.
    pub fn instance_env(mut self, instance: usize, name: &str, value: String) -> Self {
        let env = self.instance_env.entry(instance).or_default();
        env.insert(name.to_owned(), value);
        self
    }

    /// Runs the binary as the last argument of a command that replaces itself with it.
    pub fn under(mut self, wrapper: Vec<String>) -> Self {
        self.wrapper = wrapper;
        self
    }

    pub fn without_env(mut self, name: &str) -> Self {
        self.env.remove(name);
        self
    }

    /// Starts all instances at the same moment, and waits until each is ready.
    pub async fn start(self) -> TestApp {
        let app = self.spawn().await;
        for instance in &app.instances {
            instance.ready().await;
        }
        app
    }

    /// Starts the instances without waiting for them.
    pub async fn spawn(mut self) -> TestApp {
        let database = match self.database {
            Some(database) => database,
            None => Database::shared(self.backend).await,
        };
        let redis = Redis::nodes(self.redis_nodes);
        let mut shared = BTreeMap::from([("COUPONCE_DATABASE_URL".to_owned(), database.url())]);
        if !redis.is_empty() {
            let urls: Vec<_> = redis.iter().map(Redis::url).collect();
            shared.insert("COUPONCE_REDIS_URLS".to_owned(), urls.join(","));
        }
        shared.extend(self.env);
        let instances = (0..self.instances).map(|i| {
            let mut env = shared.clone();
            env.extend(self.instance_env.remove(&i).unwrap_or_default());
            Instance::spawn(env, self.wrapper.clone())
        });
        TestApp { instances: instances.collect(), redis, database }
    }
}
