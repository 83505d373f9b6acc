//! `couponce keys`: API keys, and the way back in when the admin key is lost.

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use reqwest::Method;
use serde_json::{Value, json};

use super::{
    remote::{Api, Remote, call, send, table, text},
    settings::Database,
};
use crate::{
    domain::{Admin, Command, Name, Outcome, Role},
    engine::{Engine, Options},
    guard::{API_KEY_PREFIX, new_secret},
    telemetry::Trace,
    wire::ApiKeyView,
};

#[derive(clap::Subcommand)]
pub enum Action {
    /// List the keys, without their secrets
    List,
    /// Make a key, and show it once
    #[command(after_help = "Example:\n  couponce keys create shop --role service")]
    Create {
        /// What the audit trail calls it
        name: String,
        /// What it may do
        #[arg(long, value_parser = PossibleValuesParser::new(Role::ALL.iter().map(|role| role.as_str())).try_map(|word| word.parse::<Role>()))]
        role: Role,
        /// Accept only requests that are also signed
        #[arg(long)]
        require_signature: bool,
        /// The most requests a second on each instance
        #[arg(long, value_name = "N")]
        rate: Option<u32>,
    },
    /// Replace a key's secret. The old one stops working
    Rotate {
        /// The key's name or id
        name: String,
    },
    /// Delete a key
    Delete {
        /// The key's name or id
        name: String,
    },
    /// Make an admin key directly in the database, when you have none that works
    Recover {
        #[command(flatten)]
        database: Database,
    },
}

pub async fn run(remote: &Remote, action: Action) -> Result<()> {
    let made = match action {
        Action::List => {
            let all = remote.api()?.list(&["api-keys"]).await?;
            return remote
                .print(&json!({"data": all}), &table(&all, &["name", "role", "created_at", "id"]));
        }
        Action::Delete { name } => {
            let api = remote.api()?;
            let id = find(&api, &name).await?;
            send(api.request(Method::DELETE, &["api-keys", &id])).await?;
            return remote.print(&json!({"deleted": id}), &format!("Deleted {name}"));
        }
        Action::Create { name, role, require_signature, rate } => {
            let body = json!({"name": name, "role": role, "require_signature": require_signature, "rate": rate});
            call(remote.api()?.post(&["api-keys"]).json(&body)).await?
        }
        Action::Rotate { name } => {
            let api = remote.api()?;
            call(api.post(&["api-keys", &find(&api, &name).await?, "rotate"]).json(&json!({})))
                .await?
        }
        Action::Recover { database } => recover(&database).await?,
    };
    if !remote.json {
        // On standard error, so that `$(couponce keys create …)` is the key alone.
        eprintln!("The {} key {}, which is not shown again:", text(&made["role"]), made["name"]);
    }
    let signing = made["signing_secret"].as_str().map(|secret| format!("Signing secret: {secret}"));
    remote.print(&made, &format!("{}\n{}", text(&made["key"]), signing.unwrap_or_default()))
}

async fn find(api: &Api, name: &str) -> Result<String> {
    let all = api.list(&["api-keys"]).await?;
    let found = all.iter().find(|key| key["name"] == name || key["id"] == name);
    found.map(|key| text(&key["id"])).with_context(|| format!("there is no API key `{name}`"))
}

/// Adds a key and leaves the others, since one that the operator has lost may still be in use.
async fn recover(database: &Database) -> Result<Value> {
    let engine = Engine::start(database.open().await?, Options::default()).await?;
    let in_use = engine.in_keyring(|keyring| keyring.seed(&[])).await?.is_some();
    anyhow::ensure!(
        in_use,
        "Couponce has never served from {}; check COUPONCE_DATABASE_URL",
        database.url
    );
    let (secret, name) =
        (new_secret(API_KEY_PREFIX), Name::trusted(format!("recovered-{}", engine.now())));
    let create = Admin::CreateKey {
        name,
        role: Role::Admin,
        hash: secret.hash(),
        signing_secret: None,
        rate: None,
    };
    let outcome = engine
        .run(
            Command::Admin(create),
            &Name::trusted("couponce keys recover"),
            &Trace::internal("recover"),
        )
        .await;
    engine.drain().await;
    let Outcome::ApiKey { key, .. } = outcome? else { unreachable!("a key was made") };
    let mut view = ApiKeyView::from(&key);
    view.key = Some(secret.expose().into());
    Ok(json!(view))
}
