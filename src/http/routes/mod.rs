//! One file for each part of the API.

mod access;
mod activities;
mod checkout;
mod claims;
mod codes;
mod events;
mod exports;
mod grants;
mod health;
mod imports;
mod ledger;
mod live;
mod order_stream;
mod orders;
mod tokens;
mod wallets;
mod webhooks;

use std::sync::Arc;

pub use health::metrics_router;
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;

use super::{App, openapi::Base};

type Routes = OpenApiRouter<Arc<App>>;

pub(super) fn all() -> Routes {
    Routes::with_openapi(Base::openapi())
        .merge(claims::routes())
        .merge(wallets::routes())
        .merge(activities::routes())
        .merge(live::routes())
        .merge(tokens::routes())
        .merge(checkout::routes())
        .merge(orders::routes())
        .merge(order_stream::routes())
        .merge(ledger::routes())
        .merge(codes::routes())
        .merge(grants::routes())
        .merge(imports::routes())
        .merge(exports::routes())
        .merge(events::routes())
        .merge(webhooks::routes())
        .merge(access::routes())
        .merge(health::routes())
}
