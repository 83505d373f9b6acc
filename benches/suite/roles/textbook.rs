//! The textbook design. For each request: lock the user; SELECT, INSERT and UPDATE the stock in one
//! transaction; unlock.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::response::Response;
use axum::routing::post;
use axum::{Json, Router};
use rslock::LockManager;
use sea_orm::{DatabaseConnection, EntityTrait, TransactionTrait};

use super::shop::{Claim, Outcome, Stores, record, take_stock};

const LEASE: Duration = Duration::from_secs(10);

struct Shop {
    database: DatabaseConnection,
    locks: LockManager,
}

pub async fn router(stores: &Stores) -> anyhow::Result<Router> {
    let shop = Shop {
        database: stores.database().await?,
        locks: LockManager::from_clients(stores.redis()?),
    };
    let router = Router::new().route("/v1/claims", post(handle));
    Ok(router.with_state(Arc::new(shop)))
}

async fn handle(State(shop): State<Arc<Shop>>, Json(claim): Json<Claim>) -> Response {
    let key = format!("lock:coupon:{}", claim.user_id);
    let Ok(lock) = shop.locks.lock(key.as_bytes(), LEASE).await else {
        return claim.answer(Ok(Outcome::Busy));
    };
    let outcome = store(&shop.database, &claim).await;
    shop.locks.unlock(&lock).await;
    claim.answer(outcome)
}

async fn store(database: &DatabaseConnection, claim: &Claim) -> anyhow::Result<Outcome> {
    let transaction = database.begin().await?;
    let Claim { user_id, activity_id, coupon_id } = claim.clone();
    let earlier = record::Entity::find_by_id((user_id, activity_id, coupon_id));
    if earlier.one(&transaction).await?.is_some() {
        return Ok(Outcome::AlreadyClaimed);
    }
    let insert = record::Entity::insert(claim.clone().record());
    insert.exec_without_returning(&transaction).await?;
    // Last, so that the row which everybody wants is locked for as short a time as it can be.
    if !take_stock(&transaction, &claim.activity_id, &claim.coupon_id, 1).await? {
        return Ok(Outcome::SoldOut);
    }
    transaction.commit().await?;
    Ok(Outcome::Claimed)
}
