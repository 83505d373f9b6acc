//! `couponce export`: CSV files of what has happened.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::json;

use super::{
    remote::{Remote, send},
    transfer,
};

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  couponce export claims spring --from 2027-03-01 --output claims.csv"
)]
#[group(skip)]
pub struct Export {
    #[command(subcommand)]
    what: What,
    /// Write to this file instead of standard output
    #[arg(short, long, global = true, value_name = "FILE")]
    output: Option<PathBuf>,
    /// For a program rather than a spreadsheet: no byte-order mark and no guarding apostrophes
    #[arg(long, global = true)]
    plain: bool,
}

#[derive(clap::Subcommand)]
enum What {
    /// Every claim of an activity
    Claims {
        /// The activity's id
        activity: String,
        #[command(flatten)]
        period: Period,
    },
    /// Every redemption of an activity's coupons
    Redemptions {
        /// The activity's id
        activity: String,
        #[command(flatten)]
        period: Period,
    },
    /// A coupon's pool of codes, used and free
    Codes {
        /// The activity's id
        activity: String,
        /// The coupon's id
        coupon: String,
    },
    /// Every movement of users' cash
    Ledger(Period),
}

#[derive(clap::Args, serde::Serialize)]
struct Period {
    /// From this date or time on, in the activity's time zone (UTC for the ledger)
    #[arg(long, value_name = "TIME")]
    from: Option<String>,
    /// Before this time, or through this date
    #[arg(long, value_name = "TIME")]
    to: Option<String>,
}

pub async fn run(remote: &Remote, export: Export) -> Result<()> {
    ensure!(export.output.is_some() || !remote.json, "an export is CSV, so --json needs --output");
    let api = remote.api()?;
    let request = match &export.what {
        What::Claims { activity, period } => {
            api.get(&["activities", activity, "claims.csv"]).query(period)
        }
        What::Redemptions { activity, period } => {
            api.get(&["activities", activity, "redemptions.csv"]).query(period)
        }
        What::Codes { activity, coupon } => {
            api.get(&["activities", activity, "coupons", coupon, "codes.csv"])
        }
        What::Ledger(period) => api.get(&["ledger.csv"]).query(period),
    };
    let response = send(request.query(&[("plain", export.plain)])).await?;
    let Some(path) = &export.output else {
        return transfer::download(response, std::io::stdout()).await.map(drop);
    };
    let (bytes, name) = (transfer::save(response, path).await?, path.to_string_lossy());
    remote.print(&json!({"file": name, "bytes": bytes}), &format!("Wrote {bytes} bytes to {name}"))
}
