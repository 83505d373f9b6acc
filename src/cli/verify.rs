//! `couponce verify`: checks one snapshot of the books, and names what differs.

use std::io::Write;

use anyhow::{Context, ensure};
use clap::Args;

use super::settings::Database;
use crate::{
    domain::verify::{Checked, Findings},
    engine::Verifier,
    store::{DatabaseUrl, Snapshot, StoreError},
};

#[derive(Args)]
pub struct Verify {
    #[command(flatten)]
    database: Database,

    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

impl Verify {
    pub async fn run(self) -> anyhow::Result<()> {
        let url = &self.database.url;
        let findings = check(url)
            .await
            .with_context(|| format!("COUPONCE_DATABASE_URL: cannot read {url}"))?;
        let report = if self.json { serde_json::to_string(&findings)? } else { text(&findings) };
        writeln!(std::io::stdout(), "{report}")?;
        ensure!(findings.violation_count == 0, "the books disagree");
        Ok(())
    }
}

async fn check(url: &DatabaseUrl) -> Result<Findings, StoreError> {
    let (snapshot, mut verifier) = (Snapshot::open(url.clone()).await?, Verifier::default());
    while !verifier.is_done() {
        verifier.step(&snapshot).await?;
    }
    Ok(verifier.findings)
}

fn text(findings: &Findings) -> String {
    let Findings { checked, violation_count: count, violations } = findings;
    let Checked { activities, claims, codes, redemptions, orders, ledger_entries } = checked;
    let mut lines: Vec<_> = violations.iter().map(ToString::to_string).collect();
    lines.push(format!(
        "Checked: activities {activities}, claims {claims}, codes {codes}, redemptions {redemptions}, \
         orders {orders}, ledger entries {ledger_entries}."
    ));
    lines.push(match violations.len() {
        0 => "No violations.".into(),
        listed if listed < *count as usize => {
            format!("Violations: {count}, of which the first {listed} are listed.")
        }
        _ => format!("Violations: {count}."),
    });
    lines.join("\n")
}
