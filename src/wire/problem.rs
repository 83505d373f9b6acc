//! Errors, as RFC 9457 problem details.

use serde::Serialize;
use utoipa::ToSchema;

use crate::domain::{OrderId, Problem, Reason, Timestamp};

#[derive(Serialize, ToSchema)]
#[schema(as = Problem)]
pub struct ProblemView<'a> {
    /// The name of the HTTP status.
    title: &'a str,
    status: u16,
    code: Reason,
    /// What went wrong, and what to do.
    detail: &'a str,
    request_id: &'a str,
    /// The field at fault, such as `coupons[0].stock`.
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<&'a str>,
    /// When to try again, where waiting helps.
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_at: Option<Timestamp>,
    /// With `token_used`: the order that the token made.
    #[serde(skip_serializing_if = "Option::is_none")]
    order_id: Option<OrderId>,
}

impl<'a> ProblemView<'a> {
    pub fn new(problem: &'a Problem, request_id: &'a str) -> Self {
        let status = hyper::StatusCode::from_u16(problem.status).ok();
        Self {
            title: status.and_then(|status| status.canonical_reason()).unwrap_or_default(),
            status: problem.status,
            code: problem.reason,
            detail: &problem.detail,
            request_id,
            field: problem.field.as_deref(),
            retry_at: problem.retry_at,
            order_id: problem.order_id.clone(),
        }
    }
}
