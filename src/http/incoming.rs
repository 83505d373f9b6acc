//! A request that has not been let in yet: its API key, role, rate, size and signature.

use std::{convert::Infallible, net::IpAddr, sync::Arc, time::Duration};

use axum::{
    body::{Body, Bytes, HttpBody},
    extract::{FromRequest, Request},
    http::{header, request::Parts},
};
use futures_util::StreamExt;

use super::{App, call::Call, observe::Observation, server::Peer};
use crate::{
    domain::{Problem, Reason, Role},
    guard::check_signature,
    telemetry::Operation,
};

/// The most bytes that a body may have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Size(usize);

impl Size {
    pub const SMALL: Self = Self(64 << 10);
    /// An activity, or a batch of orders.
    pub const MEDIUM: Self = Self(1 << 20);
    /// Bulk calls and files.
    pub const LARGE: Self = Self(256 << 20);

    /// Ten seconds, and one more for each quarter of a mebibyte that has arrived.
    fn time_allowed(received: usize) -> Duration {
        Duration::from_secs(10 + (received >> 18) as u64)
    }
}

/// The one extractor that a handler takes.
pub(super) struct Incoming {
    call: Call,
    body: Body,
}

impl FromRequest<Arc<App>> for Incoming {
    type Rejection = Infallible;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self, Infallible> {
        let (mut parts, body) = request.into_parts();
        let seen = parts.extensions.remove::<Arc<Observation>>().expect("every route is observed");
        Ok(Self { call: Call::new(app.clone(), parts, seen), body })
    }
}

impl Incoming {
    pub async fn read(self, role: Role) -> Result<Call, Problem> {
        self.admit(Some(role), Size::SMALL).await
    }

    pub async fn write(
        self,
        operation: Operation,
        role: Role,
        size: Size,
    ) -> Result<Call, Problem> {
        self.call.seen.note.lock().operation = Some(operation);
        self.admit(Some(role), size).await
    }

    /// Lets a claim in even without an API key. Its token must then stand in for one.
    pub async fn claim(self) -> Result<Call, Problem> {
        self.call.seen.note.lock().operation = Some(Operation::Claim);
        let role = self.has_api_key().then_some(Role::Service);
        self.admit(role, Size::SMALL).await
    }

    pub fn has_api_key(&self) -> bool {
        self.call.parts.headers.contains_key(header::AUTHORIZATION)
    }

    async fn admit(self, role: Option<Role>, size: Size) -> Result<Call, Problem> {
        let Self { mut call, body } = self;
        if let Some(role) = role {
            let found = match bearer(&call.parts) {
                Some(presented) => {
                    call.app.engine.in_keyring(|keyring| keyring.key(presented)).await?
                }
                None => None,
            };
            let key = found.ok_or_else(|| call.turn_away(Reason::Unauthenticated.into()))?;
            if !key.role.covers(role) {
                return Err(Reason::Forbidden.because(format!(
                    "This needs the role `{role}`, and this API key's is `{}`.",
                    key.role
                )));
            }
            call.key = Some(key);
        }
        if size == Size::LARGE {
            call.bulk_place = Some(call.app.bulk_places.take().await?);
        }
        call.body = receive(body, size).await?;
        if let Some(key) = &call.key {
            if let Some(secret) = &key.signing_secret {
                let (uri, text) = (&call.parts.uri, |name| call.header(name).unwrap_or_default());
                let once = call.header("idempotency-key").unwrap_or(text("x-idempotent-token"));
                let head =
                    [call.parts.method.as_str(), uri.path(), uri.query().unwrap_or_default(), once];
                let parts = [&head.map(str::as_bytes)[..], &[&call.body]].concat();
                let checked = check_signature(
                    secret,
                    text("x-timestamp"),
                    text("x-signature"),
                    &parts,
                    call.now(),
                );
                call.signature = Some(checked.map_err(|problem| call.turn_away(problem))?);
            }
            call.app.limits.key(key, call.now())?;
        }
        Ok(call)
    }
}

fn bearer(parts: &Parts) -> Option<&str> {
    let (scheme, key) = parts.headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(key.trim())
}

async fn receive(body: Body, Size(limit): Size) -> Result<Bytes, Problem> {
    let too_large =
        || Reason::TooLarge.because(format!("The body may have at most {limit} bytes."));
    let announced = usize::try_from(body.size_hint().lower())
        .ok()
        .filter(|&bytes| bytes <= limit)
        .ok_or_else(too_large)?;
    let (started, mut chunks, mut bytes) =
        (tokio::time::Instant::now(), body.into_data_stream(), Vec::with_capacity(announced));
    loop {
        match tokio::time::timeout_at(started + Size::time_allowed(bytes.len()), chunks.next())
            .await
        {
            Ok(None) => return Ok(bytes.into()),
            Ok(Some(Ok(chunk))) if bytes.len() + chunk.len() <= limit => {
                bytes.extend_from_slice(&chunk)
            }
            Ok(Some(Ok(_))) => return Err(too_large()),
            Ok(Some(Err(_))) => return Err(Problem::malformed("The body was cut short.")),
            Err(_) => return Err(Reason::RequestTimeout.into()),
        }
    }
}

impl Call {
    /// Refuses a caller who failed to authenticate, with 429 if their address keeps failing.
    pub fn turn_away(&self, problem: Problem) -> Problem {
        let limited = self
            .address()
            .map(|address| self.app.limits.failed_authentication(address, self.now()));
        limited.and_then(Result::err).unwrap_or(problem)
    }

    /// The nearest hop that is not a trusted proxy. Whatever lies beyond it, anyone could have written.
    fn address(&self) -> Option<IpAddr> {
        let mut address = self.parts.extensions.get::<Peer>()?.0.ip().to_canonical();
        let lists = self
            .parts
            .headers
            .get_all("x-forwarded-for")
            .iter()
            .filter_map(|value| value.to_str().ok());
        for hop in lists.flat_map(|list| list.split(',')).rev() {
            match hop.trim().parse::<IpAddr>() {
                Ok(hop)
                    if self.app.trusted_proxies.iter().any(|proxy| proxy.contains(&address)) =>
                {
                    address = hop.to_canonical()
                }
                _ => break,
            }
        }
        Some(address)
    }
}
