//! The real Prometheus and Alertmanager on the shipped files, with time running 30 times as fast.

use std::fs;
use std::process::Command;

use regex::{Captures, Regex};
use serde_json::Value;

use super::shipped::{self, items, string};
use super::sink::Sink;
use crate::support::{Client, Port, Process, Scratch, TestApp};

const SPEED_UP: u64 = 30;

pub struct Prometheus {
    _processes: [Process; 2],
    _ports: [Port; 2],
    _files: Scratch,
    api: Client,
    receiver: Sink,
}

impl Prometheus {
    pub async fn watch(app: &TestApp) -> Self {
        let (files, receiver) = (Scratch::new(), Sink::start().await);
        let (port, alert_port) = (Port::reserve(), Port::reserve());
        fs::create_dir(files.join("alerts")).unwrap();
        fs::create_dir(files.join("deploy")).unwrap();
        for name in shipped::RULE_FILES {
            files.write(name, sped_up(name));
        }

        let mut config = sped_up("deploy/alertmanager.yml");
        for name in ["page", "ticket"] {
            let url = receiver.url(&format!("/{name}"));
            let with_webhook = format!("- {{name: {name}, webhook_configs: [{{url: '{url}'}}]}}");
            config = replaced(&config, &format!("- name: {name}"), &with_webhook);
        }
        files.write("deploy/alertmanager.yml", config);
        let alertmanager = Process::spawn(
            Command::new("prometheus-alertmanager")
                .current_dir(files.path())
                .args(["--config.file=deploy/alertmanager.yml", "--storage.path=."])
                .arg("--cluster.listen-address=")
                .arg(format!("--web.listen-address={}", alert_port.address())),
        );

        let mut config = sped_up("deploy/prometheus.yml");
        config = replaced(&config, "alertmanager:9093", &alert_port.address());
        for (number, instance) in (1..).zip(&app.instances) {
            let target = format!("couponce-{number}:9464");
            config = replaced(&config, &target, &instance.metrics_address());
        }
        files.write("deploy/prometheus.yml", config);
        let prometheus = Process::spawn(
            Command::new("prometheus")
                .current_dir(files.path())
                .arg("--config.file=deploy/prometheus.yml")
                .args(["--storage.tsdb.path=data", "--rules.alert.resend-delay=2s"])
                .arg(format!("--web.listen-address={}", port.address())),
        );

        alertmanager.wait_for_output("Listening on");
        prometheus.wait_for_output("Server is ready");
        Self {
            api: Client::new(format!("http://{}", port.address())),
            _processes: [prometheus, alertmanager],
            _ports: [port, alert_port],
            _files: files,
            receiver,
        }
    }

    /// The values of an instant query, without NaN and infinities, which no panel can draw.
    pub async fn query(&self, query: &str) -> Vec<f64> {
        let request = self.api.get("/api/v1/query").query("query", query);
        let samples = items(&request.await.expect(200)["data"]["result"]);
        let values = samples.iter().map(|s| string(&s["value"][1]).parse::<f64>());
        values.flatten().filter(|value| value.is_finite()).collect()
    }

    /// Every rule, with its `health` and `lastError`.
    pub async fn rules(&self) -> Vec<Value> {
        let groups = items(&self.api.get("/api/v1/rules").await.expect(200)["data"]["groups"]);
        groups.iter().flat_map(|g| items(&g["rules"])).collect()
    }

    /// The alert of this name, if Alertmanager has sent it to `page` or to `ticket`.
    pub fn received(&self, receiver: &str, name: &str) -> Option<Value> {
        let bodies = self.receiver.bodies(&format!("/{receiver}"));
        let messages = bodies.iter().flat_map(|b| serde_json::from_slice::<Value>(b));
        let mut alerts = messages.flat_map(|message| items(&message["alerts"]));
        alerts.find(|alert| alert["labels"]["alertname"] == name && alert["status"] == "firing")
    }
}

/// A shipped file with every duration shortened. Thresholds stay as they are.
fn sped_up(name: &str) -> String {
    let duration = Regex::new(r"\b(\d+)([smh])\b").unwrap();
    let shorten = |found: &Captures| {
        let unit = match &found[2] {
            "s" => 1000,
            "m" => 60_000,
            _ => 3_600_000,
        };
        format!("{}ms", found[1].parse::<u64>().unwrap() * unit / SPEED_UP)
    };
    duration.replace_all(&shipped::text(name), shorten).into()
}

fn replaced(text: &str, old: &str, new: &impl ToString) -> String {
    assert!(text.contains(old), "no {old} in {text}");
    text.replace(old, &new.to_string())
}
