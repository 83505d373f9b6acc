//! The first API key.

use std::sync::Arc;

use super::Engine;
use crate::{
    domain::{Admin, Command, Name, Outcome, Problem, Secret},
    guard::new_secret,
    telemetry::Trace,
};

impl Engine {
    /// Makes `key` the first admin key, unless there is one. Returns whether it did.
    pub async fn bootstrap(self: &Arc<Self>, key: &Secret) -> Result<bool, Problem> {
        let first = Admin::Bootstrap { hash: key.hash(), token_secret: new_secret("") };
        let outcome = self
            .run(Command::Admin(first), &Name::trusted("couponce"), &Trace::internal("bootstrap"))
            .await?;
        Ok(matches!(outcome, Outcome::ApiKey { .. }))
    }
}
