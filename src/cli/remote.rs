//! How commands reach a running instance, and how they print its answers.

use std::{
    io::{self, Write},
    time::Duration,
};

use anyhow::{Context, Result, bail};
use reqwest::{Client, Method, RequestBuilder, Response};
use serde_json::Value;
use url::Url;

#[derive(clap::Args)]
#[command(next_help_heading = "Connection and output")]
pub struct Remote {
    /// The instance to call
    #[arg(
        id = "instance",
        long = "url",
        value_name = "URL",
        global = true,
        env = "COUPONCE_URL",
        default_value = "http://127.0.0.1:8080"
    )]
    url: Url,
    /// An API key. Prefer the variable: other users of this machine can see a flag
    #[arg(
        long,
        global = true,
        env = "COUPONCE_API_KEY",
        hide_env_values = true,
        value_name = "KEY"
    )]
    api_key: Option<String>,
    /// Print the answer as JSON
    #[arg(long, global = true)]
    pub json: bool,
}

impl Remote {
    pub fn api(&self) -> Result<Api> {
        Api::new(
            self.url.clone(),
            self.api_key.as_deref().context("set COUPONCE_API_KEY to an API key")?,
        )
    }

    /// Prints `answer` for a program, or `text` for a person.
    pub fn print(&self, answer: &Value, text: &str) -> Result<()> {
        let mut out = io::stdout().lock();
        Ok(if self.json {
            writeln!(out, "{answer:#}")
        } else {
            writeln!(out, "{}", text.trim_end())
        }?)
    }
}

#[derive(Clone)]
pub struct Api {
    http: Client,
    base: Url,
    key: String,
}

impl Api {
    pub fn new(base: Url, key: &str) -> Result<Self> {
        if !matches!(base.scheme(), "http" | "https") {
            bail!("the URL must start with http:// or https://");
        }
        let mut http = Client::builder()
            .connect_timeout(Duration::from_secs(10))
            .redirect(reqwest::redirect::Policy::none());
        if base.scheme() == "http" {
            // A proxy would see the key, and a machine may have no root certificates to load.
            http = http.no_proxy().tls_certs_only([]);
        }
        Ok(Self { http: http.build()?, base, key: key.trim().into() })
    }

    /// A request to the path under `/v1` that has these segments, each escaped.
    pub fn request(&self, method: Method, segments: &[&str]) -> RequestBuilder {
        let mut url = self.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().push("v1").extend(segments);
        }
        self.http.request(method, url).bearer_auth(&self.key)
    }

    pub fn get(&self, segments: &[&str]) -> RequestBuilder {
        self.request(Method::GET, segments)
    }

    pub fn post(&self, segments: &[&str]) -> RequestBuilder {
        self.request(Method::POST, segments)
    }

    /// Every item of a list, through all its pages.
    pub async fn list(&self, segments: &[&str]) -> Result<Vec<Value>> {
        let (mut items, mut cursor) = (Vec::new(), None);
        loop {
            let page = call(self.get(segments).query(&[("cursor", cursor)])).await?;
            items.extend_from_slice(array(&page["data"]));
            cursor = page["next_cursor"].as_str().map(String::from);
            if cursor.is_none() {
                return Ok(items);
            }
        }
    }
}

/// Sends a request, and turns a problem into an error.
pub async fn send(request: RequestBuilder) -> Result<Response> {
    let response = request.send().await.context("no answer from Couponce; check COUPONCE_URL")?;
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let problem: Value = response.json().await.unwrap_or_default();
    match (problem["code"].as_str(), problem["detail"].as_str()) {
        (Some(code), Some(_)) => bail!("{code}: {}", text(&problem["detail"])),
        _ => bail!("the server answered {status}; check COUPONCE_URL"),
    }
}

pub async fn call(request: RequestBuilder) -> Result<Value> {
    Ok(send(request).await?.json().await?)
}

pub fn array(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A JSON value for a terminal. An answer may quote a file, so control characters are blanked.
pub fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.replace(char::is_control, " "),
        Value::Null => "-".into(),
        other => other.to_string(),
    }
}

/// These fields of each row, in columns under their names.
pub fn table(rows: &[Value], fields: &[&str]) -> String {
    let mut lines = vec![String::new(); rows.len() + 1];
    for field in fields {
        let cells: Vec<_> = [field.to_uppercase()]
            .into_iter()
            .chain(rows.iter().map(|row| text(&row[field])))
            .collect();
        let width = cells.iter().map(|cell| cell.chars().count() + 2).max().unwrap_or(0);
        for (line, cell) in lines.iter_mut().zip(cells) {
            line.extend([format!("{cell:width$}")]);
        }
    }
    lines.iter().map(|line| line.trim_end()).collect::<Vec<_>>().join("\n")
}
