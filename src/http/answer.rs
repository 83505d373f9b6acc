//! Turns answers and problems into responses.

use axum::{
    http::{HeaderName, HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::Serialize;

use crate::{
    domain::{Answer, Problem},
    engine::Reply,
    wire,
};

/// What a handler returns.
pub(super) type Answered = Result<Response, Problem>;

#[allow(clippy::unnecessary_wraps, reason = "it ends a handler")]
pub(super) fn ok(body: &impl Serialize) -> Answered {
    Ok(wire::json(200, body).into_response())
}

fn response(status: u16, content_type: &'static str, body: axum::body::Body) -> Response {
    let mut response = Response::new(body);
    *response.status_mut() =
        StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    if status != 204 {
        response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    }
    response
}

impl IntoResponse for Answer {
    fn into_response(self) -> Response {
        response(self.status, "application/json", self.body.into())
    }
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        let replayed = matches!(self, Self::Replayed { .. });
        let mut response = self.into_answer().into_response();
        if replayed {
            response.headers_mut().insert(
                HeaderName::from_static("idempotent-replayed"),
                HeaderValue::from_static("true"),
            );
        }
        response
    }
}

impl IntoResponse for Problem {
    /// The body is written by [`observe`](super::observe), which knows the request's id.
    fn into_response(self) -> Response {
        let mut response =
            response(self.status, "application/problem+json", axum::body::Body::empty());
        let headers = response.headers_mut();
        match self.status {
            401 => {
                drop(headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")))
            }
            429 | 503 => {
                let wait = self
                    .retry_at
                    .map(|time| time.since(jiff::Timestamp::now().into()))
                    .unwrap_or_default();
                // No limit makes anyone wait for long, whatever this machine's clock says.
                headers.insert(header::RETRY_AFTER, (wait.as_secs() + 1).min(10).into());
            }
            _ => {}
        }
        response.extensions_mut().insert(self);
        response
    }
}
