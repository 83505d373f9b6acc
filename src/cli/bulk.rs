//! `couponce grant`, `codes` and `import`: work on many rows, and what came of it.

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, Result};
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::{
    remote::{Remote, array, call, table},
    transfer,
};
use crate::http::SUMMARY_HEADER;

/// The exit status when the work was done but for some of its rows.
const SOME_ROWS_FAILED: u8 = 3;
const ROWS_SHOWN: usize = 10;
/// The figures that a bulk answer may have.
const COUNTS: [(&str, &str); 8] = [
    ("granted", "granted"),
    ("already_granted", "already granted"),
    ("added", "added"),
    ("duplicates", "already there"),
    ("imported", "imported"),
    ("already_imported", "already imported"),
    ("refused_count", "refused"),
    ("rejected_count", "rejected"),
];

#[derive(clap::Args, serde::Serialize)]
pub struct File {
    /// CSV, TSV, a plain list or xlsx
    #[serde(skip)]
    #[arg(value_name = "FILE")]
    path: PathBuf,
    /// The file's encoding if it is not UTF-8, such as gb18030
    #[arg(long)]
    encoding: Option<String>,
    /// The file's own headings, such as 'user_id:Member No,amount:Paid'
    #[arg(long, value_name = "MAPPING")]
    columns: Option<String>,
    /// The sheet to read, if a workbook has several
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// Write the result of every line to this CSV file
    #[serde(skip)]
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

#[derive(clap::Args, serde::Serialize)]
#[command(
    after_help = "Example:\n  couponce grant --id sorry-march --activity spring --coupon 5-off users.xlsx"
)]
#[group(skip)]
pub struct Grant {
    /// A name for this grant. Under one name no user gets two coupons, however often you run it
    #[arg(long)]
    id: String,
    /// The activity's id
    #[arg(long = "activity", value_name = "ID")]
    activity_id: String,
    /// The coupon's id
    #[arg(long = "coupon", value_name = "ID")]
    coupon_id: String,
    #[serde(flatten)]
    #[command(flatten)]
    file: File,
}

#[derive(clap::Args)]
pub struct Coupon {
    /// The activity's id
    #[arg(long, value_name = "ID")]
    activity: String,
    /// The coupon's id
    #[arg(long, value_name = "ID")]
    coupon: String,
}

#[derive(clap::Subcommand)]
pub enum Codes {
    /// Add the codes in a file
    Add {
        #[command(flatten)]
        pool: Coupon,
        #[command(flatten)]
        file: File,
    },
    /// Add random codes. `couponce export codes` fetches them
    Generate {
        #[command(flatten)]
        pool: Coupon,
        /// How many to add
        #[arg(long)]
        count: u32,
        /// Each # becomes a letter or a digit
        #[arg(long, default_value = "####-####-####")]
        pattern: String,
    },
}

#[derive(clap::Subcommand)]
pub enum Import {
    /// Another system's claims: external_id, user_id, activity_id, coupon_id, claimed_at, state
    Claims {
        #[command(flatten)]
        file: File,
        /// Say what would happen, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Order reports: order_id, user_id, amount, currency, status, paid_at
    Orders {
        #[command(flatten)]
        file: File,
        /// Say what would happen, and change nothing
        #[arg(long)]
        dry_run: bool,
        /// The zone of times that have no offset, such as Asia/Shanghai
        #[arg(long, value_name = "ZONE")]
        time_zone: Option<String>,
        /// The currency of rows that name none
        #[arg(long)]
        currency: Option<String>,
    },
}

pub async fn grant(remote: &Remote, grant: Grant) -> Result<ExitCode> {
    upload(remote, remote.api()?.post(&["grants"]).query(&grant), &grant.file).await
}

pub async fn codes(remote: &Remote, action: Codes) -> Result<ExitCode> {
    let (Codes::Add { pool, .. } | Codes::Generate { pool, .. }) = &action;
    let request =
        remote.api()?.post(&["activities", &pool.activity, "coupons", &pool.coupon, "codes"]);
    match action {
        Codes::Add { file, .. } => upload(remote, request.query(&file), &file).await,
        Codes::Generate { count, pattern, .. } => conclude(
            remote,
            &call(request.json(&json!({"generate": {"count": count, "pattern": pattern}}))).await?,
        ),
    }
}

pub async fn import(remote: &Remote, import: Import) -> Result<ExitCode> {
    let api = remote.api()?;
    let (request, file, dry_run) = match import {
        Import::Claims { file, dry_run } => (api.post(&["imports", "claims"]), file, dry_run),
        Import::Orders { file, dry_run, time_zone, currency } => (
            api.post(&["imports", "orders"])
                .query(&[("time_zone", time_zone), ("currency", currency)]),
            file,
            dry_run,
        ),
    };
    upload(remote, request.query(&file).query(&[("dry_run", dry_run)]), &file).await
}

async fn upload(remote: &Remote, request: RequestBuilder, file: &File) -> Result<ExitCode> {
    // A server that refuses the key hangs up in mid-upload, and its reason would be lost.
    call(remote.api()?.get(&["me"])).await?;
    let Some(report) = &file.report else {
        return conclude(remote, &transfer::upload(request, &file.path).await?.json().await?);
    };
    let response = transfer::upload(request.query(&[("report", "csv")]), &file.path).await?;
    let summary =
        response.headers().get(SUMMARY_HEADER).context("the report came without its summary")?;
    let status = conclude(remote, &serde_json::from_slice(summary.as_bytes())?)?;
    transfer::save(response, report).await?;
    Ok(status)
}

fn conclude(remote: &Remote, answer: &Value) -> Result<ExitCode> {
    let counts = COUNTS
        .iter()
        .filter_map(|(field, words)| Some(format!("{} {words}", answer[field].as_u64()?)));
    let prefix = if answer["dry_run"] == true { "Dry run, nothing changed: " } else { "" };
    let mut parts = vec![format!("{prefix}{}", counts.collect::<Vec<_>>().join(", "))];
    for (list, fields) in
        [("refused", &["line", "user_id", "code"][..]), ("rejected", &["line", "reason"])]
    {
        let rows = array(&answer[list]);
        parts
            .extend((!rows.is_empty()).then(|| table(&rows[..rows.len().min(ROWS_SHOWN)], fields)));
        parts.extend(
            (rows.len() > ROWS_SHOWN).then(|| "…and more. --report FILE lists every line.".into()),
        );
    }
    remote.print(answer, &parts.join("\n\n"))?;
    let failed =
        ["refused_count", "rejected_count"].iter().any(|field| answer[field].as_u64() > Some(0));
    Ok(if failed { SOME_ROWS_FAILED.into() } else { ExitCode::SUCCESS })
}
