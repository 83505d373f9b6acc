//! The SeaORM entity of each table, and how its rows map to the domain's.

use sea_orm::{ColumnTrait, ColumnType, DbErr, EntityTrait, IdenStatic, Iterable, QueryResult};

use super::cell::Cells;

/// A domain row that has a table.
pub(super) trait Stored: Sized + Send + 'static {
    type Entity: EntityTrait;

    fn shape() -> &'static Shape;

    /// The cells of some rows, in the order of the entity's columns.
    fn columns(rows: &[&Self]) -> Vec<Cells>;

    /// Reads those columns from their `places` in `row`.
    fn read(row: &QueryResult, places: impl Iterator<Item = usize>) -> Result<Self, DbErr>;
}

/// What an entity says of its table, worked out once.
pub(super) struct Shape {
    pub table: &'static str,
    /// The key comes first.
    pub columns: Vec<ColumnShape>,
    pub key_len: usize,
}

pub(super) struct ColumnShape {
    pub name: &'static str,
    /// Its type on PostgreSQL.
    pub kind: &'static str,
    pub nullable: bool,
}

impl Shape {
    fn of<E: EntityTrait>() -> Self {
        let column = |column: E::Column| ColumnShape {
            name: column.as_str(),
            kind: match column.def().get_column_type() {
                ColumnType::BigInteger => "bigint",
                ColumnType::Boolean => "boolean",
                ColumnType::Uuid => "uuid",
                ColumnType::VarBinary(_) => "bytea",
                _ => "text",
            },
            nullable: column.def().is_null(),
        };
        Self {
            table: E::default().table_name(),
            columns: E::Column::iter().map(column).collect(),
            key_len: E::PrimaryKey::iter().count(),
        }
    }
}

/// `module "table" DomainRow (key columns) { other columns }`
macro_rules! tables {
    ($($module:ident $table:tt $row:ident ($($key:ident: $key_type:ident),+) { $($column:ident: $outer:ident $(<$inner:ident>)?),* $(,)? })+) => {$(
        #[allow(clippy::struct_field_names, reason = "they are the columns' names")]
        pub(super) mod $module {
            use std::sync::LazyLock;

            use sea_orm::{QueryResult, entity::prelude::*};

            use super::Shape;
            use crate::{domain::$row, store::cell::{Cell, Cells}};

            #[derive(Clone, Debug, DeriveEntityModel)]
            #[sea_orm(table_name = $table)]
            pub struct Model {
                $(#[sea_orm(primary_key, auto_increment = false)] pub $key: $key_type,)+
                $(pub $column: $outer $(<$inner>)?,)*
            }

            #[derive(Copy, Clone, Debug, EnumIter, DeriveRelation)]
            pub enum Relation {}

            impl ActiveModelBehavior for ActiveModel {}

            impl super::Stored for $row {
                type Entity = Entity;

                fn shape() -> &'static Shape {
                    static SHAPE: LazyLock<Shape> = LazyLock::new(Shape::of::<Entity>);
                    &SHAPE
                }

                fn columns(rows: &[&Self]) -> Vec<Cells> {
                    vec![
                        $(Cells::of::<$key_type, _>(rows.iter().map(|row| &row.$key)),)+
                        $(Cells::of::<$outer $(<$inner>)?, _>(rows.iter().map(|row| &row.$column)),)*
                    ]
                }

                fn read(row: &QueryResult, mut places: impl Iterator<Item = usize>) -> Result<Self, DbErr> {
                    let mut next = || places.next().unwrap_or_default();
                    Ok(Self {
                        $($key: Cell::restore(row.try_get_by_index::<$key_type>(next())?)?,)+
                        $($column: Cell::restore(row.try_get_by_index::<$outer $(<$inner>)?>(next())?)?,)*
                    })
                }
            }
        }
    )+};
}

tables! {
    activities "activities" Activity (id: String) {
        version: i64, terms: String, paused: bool, redemptions_paused: bool, cash_used: i64,
        has_earnings: bool, used_rules: String, created_at: i64, edited_at: i64,
        rules_currency: Option<String>, starts_at: Option<i64>, ends_at: Option<i64>,
    }
    coupons "coupons" Counter (activity_id: String, coupon_id: String) {
        stock: Option<i64>, claimed: i64, claimed_in_day: i64, last_claimed_at: i64,
        codes_added: i64, codes_free: i64, next_code: i64,
    }
    coupon_records "coupon_records" CouponRecord (user_id: String, activity_id: String, coupon_id: String) {
        total: i64, in_day: i64, in_week: i64, in_month: i64, last_claimed_at: i64, last_claim_id: Uuid,
    }
    claims "claims" Claim (id: Uuid) {
        user_id: String, activity_id: String, coupon_id: String, source: String, origin: Option<Uuid>,
        state: String, code: Option<String>, claimed_at: i64, valid_until: Option<i64>,
        order_id: Option<String>, hold_until: Option<i64>, version: i64,
    }
    idempotency_records "idempotency_records" Receipt (digest: Uuid) {
        fingerprint: Uuid, status: i64, body: Vec<u8>, expires_at: i64,
    }
    events "events" Event (id: Uuid) {
        kind: String, at: i64, actor: String, user_id: Option<String>, activity_id: Option<String>,
        claim_id: Option<Uuid>, order_id: Option<String>, trace_id: Uuid, data: Option<String>,
    }
    claim_events "claim_events" ClaimEvent (id: Uuid) {
        at: i64, actor: String, user_id: String, activity_id: String, trace_id: Uuid, data: Option<String>,
    }
    codes "codes" PoolCode (folded: String) {
        code: String, activity_id: String, coupon_id: String, position: i64, claim_id: Option<Uuid>,
    }
    grants "grants" Grant (id: String) {
        activity_id: String, coupon_id: String,
    }
    redemptions "redemptions" Redemption (order_id: String, claim_id: Uuid) {
        user_id: String, activity_id: String, state: String, currency: String, amount: Option<i64>,
        discount: i64, redeemed_at: Option<i64>, refunded_at: Option<i64>,
    }
    orders "orders" Order (id: String) {
        user_id: String, currency: String, status: String, paid_at: Option<i64>, revision: i64,
        amount: i64, highest_amount: i64, commission: Option<i64>, commission_revision: i64,
        refunded: i64, rebates: String, counts: String, withheld: Option<String>,
    }
    refunds "refunds" Refund (order_id: String, id: String) {
        amount: String,
    }
    progress "progress" Progress (user_id: String, activity_id: String, rule_id: String) {
        orders: i64,
    }
    rewards "rewards" Reward (user_id: String, activity_id: String, rule_id: String, milestone: i64) {
        state: String, withheld: Option<String>, gift: String, currency: String,
        claim_id: Option<Uuid>, settled: bool, order_id: Option<String>, paid_at: i64,
    }
    ledger "ledger" LedgerEntry (id: Uuid) {
        at: i64, user_id: String, currency: String, kind: String, pending: i64, available: i64,
        activity_id: Option<String>, order_id: Option<String>, reference: Option<String>,
    }
    balances "balances" Balance (user_id: String, currency: String) {
        pending: i64, available: i64,
    }
    transfers "transfers" Transfer (kind: String, id: String) {
        user_id: String, currency: String, amount: i64, reason: Option<String>,
    }
    api_keys "api_keys" ApiKey (id: Uuid) {
        name: String, role: String, hash: Uuid, signing_secret: Option<String>, rate: Option<i64>,
        created_at: i64, deleted: bool,
    }
    token_secrets "token_secrets" TokenSecret (id: i64) {
        secret: String, created_at: i64,
    }
    webhooks "webhooks" Webhook (id: Uuid) {
        url: String, secret: String, event_types: String, created_at: i64, deleted: bool,
    }
    webhook_deliveries "webhook_deliveries" Delivery (event_id: Uuid, webhook_id: Uuid) {
        payload: String, state: String, attempts: i64, due_at: i64, last_error: Option<String>,
    }
    leases "leases" Lease (job: Uuid) {
        holder: Uuid, expires_at: i64,
    }
    verification "verification" Verification (id: i64) {
        finished_at: i64, violations: i64,
    }
}
