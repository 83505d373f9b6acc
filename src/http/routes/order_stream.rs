//! Giving the order stream's dead letters another try.

use redis::RedisError;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use crate::{
    domain::{Reason, Role},
    http::{
        answer::Answered,
        incoming::{Incoming, Size},
    },
    telemetry::Operation,
    wire::{self, Empty},
};

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(replay_dead_letters))
}

#[derive(Serialize, ToSchema)]
struct DeadLettersReplayed {
    /// How many were moved back to the stream.
    replayed: u64,
}

/// Move the order stream's dead letters back to the stream
///
/// Needs the role `operator`. Those that are refused again become dead letters again.
#[utoipa::path(post, path = "/v1/order-stream/replay", tag = "Orders",
    responses((status = 200, description = "They are queued, not yet applied.", body = DeadLettersReplayed)),
)]
async fn replay_dead_letters(incoming: Incoming) -> Answered {
    let call = incoming.write(Operation::Admin, Role::Operator, Size::SMALL).await?;
    let content = wire::to_bytes(&call.json::<Empty>()?);
    let stream = call.app.order_stream.as_ref().ok_or_else(|| {
        Reason::NotFound.because("There is no order stream. Set COUPONCE_ORDER_STREAM_URL.")
    })?;
    let failed = |reason: Reason| {
        move |error: RedisError| {
            tracing::warn!(%error, "dead letters were not replayed");
            reason
        }
    };
    let work = async {
        let mut link = stream.connect().await.map_err(failed(Reason::Unavailable))?;
        let replayed = link.replay().await.map_err(failed(Reason::OutcomeUnknown))?;
        Ok((wire::json(200, &DeadLettersReplayed { replayed }), replayed > 0))
    };
    call.bulk(&content, work).await
}
