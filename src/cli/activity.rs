//! `couponce activity`: campaigns kept as files.

use std::path::PathBuf;

use anyhow::{Context, Result};
use reqwest::{Method, StatusCode, header};
use serde_json::{Value, json};

use super::remote::{Api, Remote, array, call, send, table, text};

#[derive(clap::Subcommand)]
pub enum Action {
    /// Create an activity from a JSON file, or change it to match the file
    #[command(after_help = "Example:\n  couponce activity apply spring spring.json")]
    Apply {
        /// The activity's id
        id: String,
        /// The body of PUT /v1/activities/{id}, or what `show --json` printed
        file: PathBuf,
    },
    /// List all activities
    List,
    /// Show an activity's coupons and what is left of each
    Show {
        /// The activity's id
        id: String,
    },
    /// Stop new claims
    Pause {
        /// The activity's id
        id: String,
        /// Stop holds and redemptions too
        #[arg(long)]
        redemptions: bool,
    },
    /// Undo a pause
    Resume {
        /// The activity's id
        id: String,
    },
}

pub async fn run(remote: &Remote, action: Action) -> Result<()> {
    let api = remote.api()?;
    let (activity, state) = match action {
        Action::List => {
            let all = api.list(&["activities"]).await?;
            return remote.print(
                &json!({"data": all}),
                &table(&all, &["id", "starts_at", "ends_at", "paused", "name"]),
            );
        }
        Action::Apply { id, file } => {
            let definition = std::fs::read_to_string(&file)
                .with_context(|| format!("cannot read {}", file.display()))?;
            apply(&api, &id, definition.trim_start_matches('\u{feff}')).await?
        }
        Action::Show { id } => {
            let activity = call(api.get(&["activities", &id])).await?;
            let state = if activity["paused"] == true { "paused" } else { "not paused" };
            (activity, state)
        }
        Action::Pause { id, redemptions } => (
            call(
                api.post(&["activities", &id, "pause"]).json(&json!({"redemptions": redemptions})),
            )
            .await?,
            "paused",
        ),
        Action::Resume { id } => {
            (call(api.post(&["activities", &id, "resume"]).json(&json!({}))).await?, "resumed")
        }
    };
    let coupons =
        table(array(&activity["coupons"]), &["id", "stock", "claimed", "remaining", "name"]);
    remote.print(&activity, &format!("{}: {state}\n\n{coupons}", text(&activity["id"])))
}

/// The definition goes out as it was written, so that no amount passes through a float.
pub async fn apply(api: &Api, id: &str, definition: &str) -> Result<(Value, &'static str)> {
    let path = ["activities", id];
    let mut put = api.request(Method::PUT, &path).header(header::CONTENT_TYPE, "application/json");
    // Whatever keeps this from reading the activity, the PUT will report.
    let before = send(api.get(&path))
        .await
        .ok()
        .and_then(|current| current.headers().get(header::ETAG).cloned());
    if let Some(etag) = &before {
        put = put.header(header::IF_MATCH, etag);
    }
    let response = send(put.body(definition.to_owned())).await?;
    let state = match response.status() {
        StatusCode::CREATED => "created",
        _ if response.headers().get(header::ETAG) == before.as_ref() => "unchanged",
        _ => "updated",
    };
    Ok((response.json().await?, state))
}
