//! One attempt at one delivery: a signed POST.

use std::{
    error::Error,
    time::{Duration, Instant},
};

use anyhow::Context;
use opentelemetry::trace::SpanKind;
use reqwest::{Client, Response, header::CONTENT_TYPE, redirect::Policy};
use url::Url;
use uuid::Uuid;

use crate::{
    domain::{Delivery, Timestamp, Webhook},
    guard::{Destinations, WebhookSigner},
    telemetry::{Trace, metrics},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const TIMEOUT: Duration = Duration::from_secs(15);
/// An answer's body is read only so that its connection can be used again.
const MAX_BODY: usize = 64 << 10;

pub(super) struct Receiver {
    pub webhook_id: Uuid,
    url: Url,
    signer: WebhookSigner,
    destinations: Destinations,
    client: Client,
}

impl Receiver {
    pub fn new(webhook: &Webhook, destinations: Destinations) -> anyhow::Result<Self> {
        // A proxy or a redirect would lead to an address that nobody has checked.
        let client = Client::builder()
            .no_proxy()
            .redirect(Policy::none())
            .dns_resolver(destinations.clone())
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(TIMEOUT)
            .user_agent(concat!("Couponce/", env!("CARGO_PKG_VERSION")));
        Ok(Self {
            webhook_id: webhook.id,
            url: webhook.url.parse().context("its URL cannot be read")?,
            signer: WebhookSigner::new(&webhook.secret).context("its secret cannot be read")?,
            destinations,
            client: client.build()?,
        })
    }

    /// An error says why the delivery was not acknowledged. It never holds the URL.
    pub async fn attempt(&self, delivery: Delivery, now: Timestamp) -> Result<(), String> {
        let trace = Trace::start(&SpanKind::Client, || "POST webhook".into(), None);
        if trace.is_sampled() {
            trace.set("http.request.method", "POST");
            trace.set("http.request.resend_count", delivery.attempts);
            trace.set("server.address", self.url.host_str().unwrap_or_default().to_owned());
            trace.set("couponce.webhook_id", self.webhook_id.to_string());
            trace.set("couponce.event_id", delivery.event_id.to_string());
        }
        let started = Instant::now();
        let result = self.post(delivery, now, &trace).await;
        metrics().webhook_duration.record(started.elapsed());
        result.inspect_err(|error| trace.fail("not_acknowledged", error.clone()))
    }

    async fn post(&self, delivery: Delivery, now: Timestamp, trace: &Trace) -> Result<(), String> {
        self.destinations.check_literal(&self.url).map_err(|refused| refused.to_string())?;
        let (id, seconds) = (delivery.event_id.to_string(), now.micros() / 1_000_000);
        let request = (self.client.post(self.url.clone()))
            .header(CONTENT_TYPE, "application/json")
            .header("webhook-signature", self.signer.sign(&id, seconds, &delivery.payload))
            .header("webhook-id", id)
            .header("webhook-timestamp", seconds)
            .body(delivery.payload);
        let response = request.send().await.map_err(explain)?;
        let status = response.status();
        trace.set("http.response.status_code", i64::from(status.as_u16()));
        drain(response).await;
        match status.as_u16() {
            200..300 => Ok(()),
            300..400 => Err(format!("answered {status}, and redirects are not followed")),
            _ => Err(format!("answered {status}")),
        }
    }
}

async fn drain(mut response: Response) {
    let mut read = 0;
    while read <= MAX_BODY
        && let Ok(Some(chunk)) = response.chunk().await
    {
        read += chunk.len();
    }
}

/// The innermost cause, which is the one that tells an operator what to mend.
fn explain(error: reqwest::Error) -> String {
    match (error.is_timeout(), error.is_connect()) {
        (true, true) => return format!("no connection within {CONNECT_TIMEOUT:?}"),
        (true, false) => return format!("no answer within {TIMEOUT:?}"),
        _ => {}
    }
    let error = error.without_url();
    let mut cause: &dyn Error = &error;
    while let Some(deeper) = cause.source() {
        cause = deeper;
    }
    // Parts of it, such as a certificate's names, are the receiver's words.
    cause.to_string().chars().filter(|letter| !letter.is_control()).take(300).collect()
}
