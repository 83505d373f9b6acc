//! One file for each part of the API.

mod access;
mod activities;
mod checkout;
mod claims;
mod events;
mod health;
mod ledger;
mod live;
mod orders;
mod tokens;
mod wallets;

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
        .merge(ledger::routes())
        .merge(events::routes())
        .merge(access::routes())
        .merge(health::routes())
}
