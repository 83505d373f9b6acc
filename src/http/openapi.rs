//! The OpenAPI document and its page. Routes describe what is their own; what all share is added here.

use std::sync::Arc;

use axum::{Router, routing::get};
use serde_json::{Value, json};
use utoipa::OpenApi;
use utoipa_swagger_ui::{Config, SwaggerUi};

use super::App;
use crate::{
    domain::{ClaimState, EventType},
    wire::{self, ProblemView},
};

#[derive(OpenApi)]
#[openapi(
    info(title = "Couponce", description = "Hands out coupons, rewards and rebates exactly once."),
    components(schemas(ProblemView, ClaimState, EventType))
)]
pub(super) struct Base;

const PROBLEMS: [(&str, &str); 12] = [
    ("400", "The request cannot be read, or lacks an idempotency key that it needs."),
    ("401", "The API key, token or signature is missing, wrong or expired."),
    ("403", "The API key's role does not allow this."),
    ("404", "Something that the request names does not exist."),
    ("408", "The body did not arrive in time."),
    ("409", "Refused by a rule; see `code`. Nothing changed."),
    ("412", "`If-Match` is not the current ETag."),
    ("413", "The body is too large."),
    ("422", "A field is not valid, or the idempotency key was used for another request."),
    ("428", "The change needs `If-Match`."),
    ("429", "Rate limited or busy. This attempt was not applied."),
    ("503", "`unavailable`: not applied. `outcome_unknown`: retry unchanged to find out."),
];

pub(super) fn routes(document: &utoipa::openapi::OpenApi) -> Router<Arc<App>> {
    let mut document = json!(document);
    document["components"]["securitySchemes"] =
        json!({"api_key": {"type": "http", "scheme": "bearer"}});
    for (path, item) in document["paths"]
        .as_object_mut()
        .into_iter()
        .flatten()
        .filter(|(path, _)| path.starts_with("/v1"))
    {
        for (method, operation) in item.as_object_mut().into_iter().flatten() {
            add_conventions(path, method, operation);
        }
    }
    let answer = wire::json(200, &document);
    let page = SwaggerUi::new("/docs").config(Config::from("/openapi.json").validator_url("none"));
    Router::new().route("/openapi.json", get(async move || answer.clone())).merge(page)
}

fn add_conventions(path: &str, method: &str, operation: &mut Value) {
    let names = path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
    let mut parameters: Vec<_> = names
        .map(|name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string", "minLength": 1, "maxLength": 128}}))
        .collect();
    parameters.extend(operation["parameters"].as_array().into_iter().flatten().cloned());
    if method == "post" {
        parameters.push(json!({
            "name": "Idempotency-Key",
            "in": "header",
            "description": "A retry under the same key gets the first answer again, with `Idempotent-Replayed: true`.",
            "schema": {"type": "string", "minLength": 1, "maxLength": 255},
        }));
    }
    operation["parameters"] = parameters.into();
    if operation["security"].is_null() {
        operation["security"] = json!([{"api_key": []}]);
    }

    for (status, description) in PROBLEMS {
        let applies = match status {
            "409" => method != "get",
            "412" | "428" => method == "put",
            _ => true,
        };
        if applies {
            let content = json!({"application/problem+json": {"schema": {"$ref": "#/components/schemas/Problem"}}});
            operation["responses"][status] =
                json!({"description": description, "content": content});
        }
    }
}
