//! The results as Markdown tables, and as a chart.

mod chart;
mod sample;
mod target;

use crate::options::Options;
use crate::rig::{MYSQL_SETTINGS, POSTGRES_SETTINGS};
use crate::scenarios::Scenario;
pub use chart::chart;
use sample::figure;
pub use sample::{Measure, Results, Sample, grouped};
pub use target::Target;

pub fn markdown(options: &Options, scenarios: &[Scenario], results: &Results) -> String {
    let mut parts =
        vec![conditions(options, results), figures(results), targets(scenarios, results)];
    parts.extend(results.failed.iter().map(|name| format!("**Failed:** {name}")));
    parts.join("\n\n") + "\n"
}

fn conditions(options: &Options, results: &Results) -> String {
    let cores = std::thread::available_parallelism().unwrap();
    let mut lines = vec![
        format!(
            "Medians of runs of {:?} at {} connections, on {cores} cores.",
            options.length, options.connections
        ),
        format!("PostgreSQL: `{}`.", POSTGRES_SETTINGS.join(" ")),
        format!("MySQL: `{}`.", MYSQL_SETTINGS.join(" ")),
    ];
    if results.rows().any(|row| row.starts_with("Many stored")) {
        lines.push(format!("Many stored: {} claims.", grouped(options.stored as f64)));
    }
    if options.shrink > 1 {
        lines.push(format!("**Sizes are 1/{} of those named.**", options.shrink));
    }
    if cfg!(debug_assertions) {
        lines.push("**This is a debug build: its figures mean nothing.**".to_owned());
    }
    lines.join("\n")
}

fn figures(results: &Results) -> String {
    let in_use =
        |&measure: &Measure| results.rows().any(|row| results.median(row, measure) > Some(0.0));
    let measures: Vec<_> = Measure::ALL.into_iter().filter(in_use).collect();
    let mut head = vec!["Trial"];
    head.extend(measures.iter().map(|measure| measure.label()));
    head.extend(["Runs", "Range of rates"]);
    let rows = results.rows().map(|row| {
        let medians = measures.iter().map(|&measure| results.median(row, measure));
        let mut cells = vec![row.to_owned()];
        cells.extend(medians.map(|median| median.map(figure).unwrap_or_default()));
        let rates = results.values(row, Measure::Rate);
        cells.push(rates.len().to_string());
        cells.push(match rates[..] {
            [least, .., most] => format!("{}–{}", figure(least), figure(most)),
            _ => String::new(),
        });
        cells
    });
    table(&head, rows)
}

fn targets(scenarios: &[Scenario], results: &Results) -> String {
    let targets = scenarios.iter().flat_map(|scenario| &scenario.targets);
    table(
        &["Trial", "Against", "Measure", "Result", "Target", "Verdict"],
        targets.map(|target| target.cells(results).to_vec()),
    )
}

fn table(head: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let lines = [head.join(" | "), vec!["---"; head.len()].join(" | ")];
    let lines = lines.into_iter().chain(rows.map(|cells| cells.join(" | ")));
    lines.map(|line| format!("| {line} |")).collect::<Vec<_>>().join("\n")
}
