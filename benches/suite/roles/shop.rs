//! What the two baseline designs share: their tables, their connections and their API. They do
//! less than Couponce: no authentication, idempotency record, audit event, log or metric.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use redis::IntoConnectionInfo;
use redis::io::tcp::TcpSettings;
use sea_orm::sea_query::{Expr, ExprTrait};
use sea_orm::{
    ColumnTrait, ConnectOptions, ConnectionTrait, DatabaseConnection, DbErr, EntityTrait,
    QueryFilter,
};
use serde::{Deserialize, Serialize};

use crate::trials::{COUPON, SALE, STOCK};

#[derive(clap::Args)]
pub struct Stores {
    pool: u32,
    database_url: String,
    redis_urls: Vec<String>,
}

impl Stores {
    /// Connects, makes the tables, and puts the one coupon on sale.
    pub async fn database(&self) -> Result<DatabaseConnection, DbErr> {
        let mut options = ConnectOptions::new(&self.database_url);
        options
            .min_connections(self.pool)
            .max_connections(self.pool)
            .test_before_acquire(false)
            .sqlx_logging(false);
        let database = sea_orm::Database::connect(options).await?;
        for sql in [
            "CREATE TABLE coupons (activity_id VARCHAR(128), id VARCHAR(128),
                remaining BIGINT NOT NULL, PRIMARY KEY (activity_id, id))",
            "CREATE TABLE coupon_records (user_id VARCHAR(128), activity_id VARCHAR(128),
                coupon_id VARCHAR(128), claimed_at BIGINT NOT NULL,
                PRIMARY KEY (user_id, activity_id, coupon_id))",
            &format!("INSERT INTO coupons VALUES ('{SALE}', '{COUPON}', {STOCK})"),
        ] {
            database.execute_unprepared(sql).await?;
        }
        Ok(database)
    }

    pub fn redis(&self) -> redis::RedisResult<Vec<redis::Client>> {
        let client = |url: &String| {
            let settings = TcpSettings::default().set_nodelay(true);
            redis::Client::open(url.as_str().into_connection_info()?.set_tcp_settings(settings))
        };
        self.redis_urls.iter().map(client).collect()
    }
}

pub mod coupon {
    use sea_orm::entity::prelude::*;

    #[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
    #[sea_orm(table_name = "coupons")]
    pub struct Model {
        #[sea_orm(primary_key, auto_increment = false)]
        pub activity_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub remaining: i64,
    }

    #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
    pub enum Relation {}

    impl ActiveModelBehavior for ActiveModel {}
}

pub mod record {
    use sea_orm::entity::prelude::*;

    #[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
    #[sea_orm(table_name = "coupon_records")]
    pub struct Model {
        #[sea_orm(primary_key, auto_increment = false)]
        pub user_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub activity_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub coupon_id: String,
        pub claimed_at: i64,
    }

    #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
    pub enum Relation {}

    impl ActiveModelBehavior for ActiveModel {}
}

#[derive(Clone, Deserialize, Serialize)]
#[expect(clippy::struct_field_names, reason = "they are the API's")]
pub struct Claim {
    pub user_id: String,
    pub activity_id: String,
    pub coupon_id: String,
}

impl Claim {
    pub fn record(self) -> record::ActiveModel {
        let record = record::Model {
            user_id: self.user_id,
            activity_id: self.activity_id,
            coupon_id: self.coupon_id,
            claimed_at: jiff::Timestamp::now().as_microsecond(),
        };
        record.into()
    }

    pub fn answer(self, outcome: anyhow::Result<Outcome>) -> Response {
        let status = match outcome {
            Ok(Outcome::Claimed) => StatusCode::CREATED,
            Ok(Outcome::AlreadyClaimed) => StatusCode::OK,
            Ok(Outcome::SoldOut) => StatusCode::CONFLICT,
            Ok(Outcome::Busy) => StatusCode::TOO_MANY_REQUESTS,
            Err(error) => {
                return (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response();
            }
        };
        (status, Json(self)).into_response()
    }
}

pub enum Outcome {
    Claimed,
    AlreadyClaimed,
    SoldOut,
    Busy,
}

/// Takes `count` from a coupon's stock, and says whether so many were left.
pub async fn take_stock(
    database: &impl ConnectionTrait,
    activity_id: &str,
    coupon_id: &str,
    count: i64,
) -> Result<bool, DbErr> {
    use coupon::Column::{ActivityId, Id, Remaining};
    let update = coupon::Entity::update_many()
        .col_expr(Remaining, Expr::col(Remaining).sub(count))
        .filter(ActivityId.eq(activity_id))
        .filter(Id.eq(coupon_id))
        .filter(Remaining.gte(count));
    Ok(update.exec(database).await?.rows_affected == 1)
}
