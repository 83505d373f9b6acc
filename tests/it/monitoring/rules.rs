//! The shipped alerts and dashboards are complete, and the alerts pass their promtool tests.

use std::collections::BTreeSet;
use std::process::Command;

use regex::Regex;

use super::shipped::{self, items, string};
use crate::support::Process;

#[test]
#[ignore = "needs promtool"]
fn alerts_pass_their_promtool_tests() {
    let promtool = || Command::new("promtool");
    let rules = shipped::RULE_FILES.map(shipped::path);
    Process::run(promtool().args(["check", "rules", "--lint-fatal"]).args(rules));
    for file in shipped::files_in("alerts/tests") {
        Process::run(promtool().args(["test", "rules"]).arg(file));
    }
}

#[test]
fn every_alert_has_a_severity_a_summary_and_a_runbook_entry() {
    let runbooks = shipped::text("docs/runbooks.md");
    let alerts = shipped::alerts();
    for alert in &alerts {
        let name = string(&alert["alert"]);
        let severity = string(&alert["labels"]["severity"]);
        assert!(matches!(severity, "critical" | "warning"), "{name}");
        assert_ne!(string(&alert["annotations"]["summary"]), "", "{name}");
        let link = format!("docs/runbooks.md#{}", name.to_lowercase());
        assert_eq!(alert["annotations"]["runbook"], link);

        let heading = format!("{name}\n");
        let entry = runbooks.split("\n### ").find(|e| e.starts_with(&heading));
        let entry = entry.unwrap_or_else(|| panic!("{name} has no runbook entry"));
        for part in [&format!("**Meaning:** {severity}."), "**Look at:**", "**Do:**"] {
            assert!(entry.contains(part), "the entry for {name} lacks {part}");
        }
    }
    let entries = runbooks.matches("\n### ").count();
    assert_eq!(entries, alerts.len(), "an entry has outlived its alert");
}

#[test]
fn every_alert_is_tested_in_every_case() {
    let all_tests = shipped::rule_tests();
    for alert in shipped::alerts() {
        let name = string(&alert["alert"]);
        let tests = all_tests.iter().filter(|test| test["name"] == name);
        let listed = |field| tests.clone().flat_map(move |test| items(&test[field]));

        let series: String =
            listed("input_series").map(|input| string(&input["series"]).to_owned()).collect();
        let mut cases = vec!["fires", "just-under", "burst", "cold-start", "restart"];
        // An alert on a gauge does not look at traffic.
        if series.contains("_total") || series.contains("_count") {
            cases.push("low-traffic");
        }
        for case in cases {
            let job = format!("job=\"couponce-{case}\"");
            assert!(series.contains(&job), "{name} has no case {case}");
        }

        let firing: Vec<_> = listed("alert_rule_test")
            .filter(|check| check["alertname"] == name)
            .map(|check| !items(&check["exp_alerts"]).is_empty())
            .collect();
        let recovers = firing.ends_with(&[true, false]);
        assert!(recovers, "{name} is not seen to fire and then recover");
        let history = format!("ALERTS{{alertname=\"{name}\"");
        let quiet = listed("promql_expr_test").any(|t| string(&t["expr"]).contains(&history));
        assert!(quiet, "{name} is not seen to stay quiet in the other cases");
    }
}

#[test]
fn every_recorded_series_that_is_used_is_recorded_and_the_reverse() {
    let (rules, expressions) = (shipped::rules(), shipped::expressions().join("\n"));
    let recorded: BTreeSet<_> = rules.iter().filter_map(|r| r["record"].as_str()).collect();
    let name = Regex::new(r"job:[\w:]+").unwrap();
    let used: BTreeSet<_> = name.find_iter(&expressions).map(|m| m.as_str()).collect();
    assert_eq!(used, recorded);
}

#[test]
fn every_panel_has_a_unit_a_description_and_follows_the_variables() {
    for dashboard in shipped::dashboards() {
        let variables = items(&dashboard["templating"]["list"]);
        let names: Vec<_> = variables.iter().map(|v| string(&v["name"])).collect();
        assert_eq!(names, ["datasource", "job", "instance"]);
    }
    for panel in shipped::panels() {
        let title = &panel["title"];
        let unit = &panel["fieldConfig"]["defaults"]["unit"];
        assert_ne!(string(unit), "", "{title}");
        assert_ne!(string(&panel["description"]), "", "{title}");
        assert_eq!(panel["datasource"]["uid"], "${datasource}", "{title}");
        assert!(!items(&panel["targets"]).is_empty(), "{title}");
    }
    let labels = Regex::new(r"\b(?:couponce|process)_\w+(\{[^}]*\})?").unwrap();
    let window = Regex::new(r"\brate\([^\[]*\[([^\]]*)\]").unwrap();
    for (title, query) in shipped::panel_queries() {
        assert!(query.contains(r#"job=~"$job""#), "{title}");
        // Recorded series are for a whole job.
        if !query.contains("job:") {
            for metric in labels.find_iter(&query) {
                let filter = r#"{job=~"$job", instance=~"$instance""#;
                assert!(metric.as_str().contains(filter), "{title}");
            }
        }
        for rate in window.captures_iter(&query) {
            assert!(matches!(&rate[1], "$__rate_interval" | "30d"), "{title}");
        }
    }
}

#[test]
fn runbooks_name_only_panels_that_exist() {
    let (runbooks, panels) = (shipped::text("docs/runbooks.md"), shipped::panels());
    let emphasis = Regex::new(r"\s\*([A-Z][^*]+)\*").unwrap();
    for named in emphasis.captures_iter(&runbooks) {
        let exists = panels.iter().any(|panel| panel["title"] == named[1]);
        assert!(exists, "no panel {}", &named[1]);
    }
}
