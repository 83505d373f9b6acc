//! API keys and token secrets.

use sea_orm::{ColumnTrait, EntityTrait, Order, QueryFilter};
use uuid::Uuid;

use super::Page;
use crate::{
    domain::{ApiKey, Timestamp, TokenSecret},
    store::{Store, StoreError, load::credentials, tables::api_keys},
};

/// What an instance needs to authenticate requests by itself.
pub struct Access {
    pub keys: Vec<ApiKey>,
    /// Oldest first.
    pub token_secrets: Vec<TokenSecret>,
    /// The database's clock.
    pub now: Timestamp,
}

impl Store {
    pub async fn access(&self) -> Result<Access, StoreError> {
        let loaded = self.urgent.fetch(|fetch| credentials(fetch).clock()).await?;
        Ok(Access {
            keys: loaded.books.api_keys.rows().cloned().collect(),
            token_secrets: loaded.books.token_secrets.rows().cloned().collect(),
            now: loaded.now,
        })
    }

    pub async fn api_keys(&self, page: &Page<Uuid>) -> Result<Vec<ApiKey>, StoreError> {
        let live = api_keys::Entity::find().filter(api_keys::Column::Deleted.eq(false));
        self.select(page.of(live, api_keys::Column::Id, Order::Asc, |id| (*id).into())).await
    }
}
