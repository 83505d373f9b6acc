//! Reads the rules, dashboards and pages that the repository ships.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

pub const RULE_FILES: [&str; 2] = ["alerts/recording.yml", "alerts/alerts.yml"];

pub fn path(name: impl AsRef<Path>) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

pub fn text(name: impl AsRef<Path>) -> String {
    fs::read_to_string(path(name)).unwrap()
}

pub fn files_in(directory: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(path(directory)).unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

/// The items of a list, or none if the field is missing.
pub fn items(list: &Value) -> Vec<Value> {
    list.as_array().cloned().unwrap_or_default()
}

/// The string, or an empty one if the field is missing.
pub fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn yaml(name: impl AsRef<Path>) -> Value {
    serde_norway::from_str(&text(name)).unwrap()
}

/// Recording and alerting rules alike.
pub fn rules() -> Vec<Value> {
    let groups = RULE_FILES.iter().flat_map(|f| items(&yaml(f)["groups"]));
    groups.flat_map(|group| items(&group["rules"])).collect()
}

pub fn alerts() -> Vec<Value> {
    let is_alert = |rule: &Value| rule["alert"].is_string();
    rules().into_iter().filter(is_alert).collect()
}

pub fn rule_tests() -> Vec<Value> {
    let files = files_in("alerts/tests");
    files.iter().flat_map(|f| items(&yaml(f)["tests"])).collect()
}

pub fn dashboards() -> Vec<Value> {
    let parse = |file| serde_json::from_str(&text(file)).unwrap();
    files_in("dashboards").into_iter().map(parse).collect()
}

/// Every panel but the rows, which only hold a heading.
pub fn panels() -> Vec<Value> {
    let all = dashboards().into_iter().flat_map(|d| items(&d["panels"]));
    let all = all.flat_map(|panel| [items(&panel["panels"]), vec![panel]].concat());
    all.filter(|panel| panel["type"] != "row").collect()
}

/// Each query with the title of its panel.
pub fn panel_queries() -> Vec<(String, String)> {
    let mut queries = Vec::new();
    for panel in panels() {
        for target in items(&panel["targets"]) {
            let (title, query) = (string(&panel["title"]), string(&target["expr"]));
            queries.push((title.to_owned(), query.to_owned()));
        }
    }
    queries
}

/// Every expression in a rule or a panel.
pub fn expressions() -> Vec<String> {
    let of_rules = rules().into_iter().map(|r| string(&r["expr"]).to_owned());
    let of_panels = panel_queries().into_iter().map(|(_, query)| query);
    of_rules.chain(of_panels).collect()
}
