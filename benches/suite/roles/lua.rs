//! The fastest common design: a Redis script decides and the user is answered at once, while a
//! stream is drained into the database in batches. Its answers are not durable.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use axum::extract::State;
use axum::response::Response;
use axum::routing::post;
use axum::{Json, Router};
use redis::aio::MultiplexedConnection;
use redis::streams::{StreamId, StreamReadOptions, StreamReadReply};
use redis::{AsyncCommands, AsyncConnectionConfig, Script};
use sea_orm::{DatabaseConnection, EntityTrait, TransactionTrait};

use super::shop::{Claim, Outcome, Stores, record, take_stock};
use crate::trials::{COUPON, SALE, STOCK};

const STREAM: &str = "claims";
const GROUP: &str = "database";
const BATCH: usize = 1000;

static CLAIM: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        "if redis.call('SISMEMBER', KEYS[2], ARGV[1]) == 1 then return 2 end
         if tonumber(redis.call('GET', KEYS[1]) or 0) < 1 then return 0 end
         redis.call('DECR', KEYS[1])
         redis.call('SADD', KEYS[2], ARGV[1])
         redis.call('XADD', KEYS[3], '*', 'user', ARGV[1], 'activity', ARGV[2], 'coupon', ARGV[3])
         return 1",
    )
});

pub async fn router(stores: &Stores) -> anyhow::Result<Router> {
    let client = stores.redis()?.remove(0);
    let patient = AsyncConnectionConfig::new().set_response_timeout(None);
    let connect = || client.get_multiplexed_async_connection_with_config(&patient);
    let mut redis = connect().await?;
    let () = redis.set(format!("stock:{SALE}:{COUPON}"), STOCK).await?;
    let () = redis.xgroup_create_mkstream(STREAM, GROUP, 0).await?;
    // A blocking read needs a connection of its own.
    let drained = drain(connect().await?, stores.database().await?);
    tokio::spawn(async { drained.await.expect("drain the stream") });
    let router = Router::new().route("/v1/claims", post(handle));
    Ok(router.with_state(redis))
}

async fn handle(
    State(mut redis): State<MultiplexedConnection>,
    Json(claim): Json<Claim>,
) -> Response {
    let Claim { user_id, activity_id, coupon_id } = &claim;
    let mut call = CLAIM.key(format!("stock:{activity_id}:{coupon_id}"));
    call.key(format!("winners:{activity_id}:{coupon_id}")).key(STREAM).arg((
        user_id,
        activity_id,
        coupon_id,
    ));
    let outcome = call.invoke_async(&mut redis).await.map(|code: u8| match code {
        0 => Outcome::SoldOut,
        1 => Outcome::Claimed,
        _ => Outcome::AlreadyClaimed,
    });
    claim.answer(outcome.map_err(Into::into))
}

async fn drain(
    mut redis: MultiplexedConnection,
    database: DatabaseConnection,
) -> anyhow::Result<()> {
    let options = StreamReadOptions::default().group(GROUP, "only");
    let options = options.count(BATCH).block(0);
    loop {
        let mut reply: StreamReadReply = redis.xread_options(&[STREAM], &[">"], &options).await?;
        let entries = reply.keys.remove(0).ids;
        store(&database, entries.iter().map(claim).collect()).await?;
        let ids: Vec<_> = entries.iter().map(|entry| &entry.id).collect();
        let () = redis.xack(STREAM, GROUP, &ids).await?;
    }
}

fn claim(entry: &StreamId) -> Claim {
    let field = |name| entry.get(name).expect("the script writes every field");
    Claim { user_id: field("user"), activity_id: field("activity"), coupon_id: field("coupon") }
}

async fn store(database: &DatabaseConnection, claims: Vec<Claim>) -> anyhow::Result<()> {
    let transaction = database.begin().await?;
    let mut taken = BTreeMap::new();
    for claim in &claims {
        *taken.entry((&claim.activity_id, &claim.coupon_id)).or_insert(0) += 1;
    }
    for ((activity_id, coupon_id), count) in taken {
        take_stock(&transaction, activity_id, coupon_id, count).await?;
    }
    let insert = record::Entity::insert_many(claims.into_iter().map(Claim::record));
    insert.exec_without_returning(&transaction).await?;
    Ok(transaction.commit().await?)
}
