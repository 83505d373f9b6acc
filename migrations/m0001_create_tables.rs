//! The first schema. Times are microseconds since 1970, and money is minor units.

use sea_orm_migration::prelude::{
    DbErr, DeriveMigrationName, MigrationTrait, SchemaManager, async_trait,
};

use super::dialect::{
    self,
    Index::{Plain, Sparse, SparseUnique},
    Table,
};

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        dialect::create(manager, TABLES).await?;
        for (table, column) in SKEWED {
            dialect::hide_skew(manager, table, column).await?;
        }
        Ok(())
    }
}

/// Columns in which one value may fill most of a table for a while.
const SKEWED: [(&str, &str); 4] = [
    ("claims", "activity_id"),
    ("events", "activity_id"),
    ("events", "kind"),
    ("ledger", "activity_id"),
];

const TABLES: &[Table] = &[
    Table {
        name: "activities",
        columns: "
            id $id NOT NULL PRIMARY KEY,
            version BIGINT NOT NULL,
            terms $text NOT NULL,
            paused BOOLEAN NOT NULL,
            redemptions_paused BOOLEAN NOT NULL,
            cash_used BIGINT NOT NULL,
            has_earnings BOOLEAN NOT NULL,
            used_rules $text NOT NULL,
            created_at BIGINT NOT NULL,
            edited_at BIGINT NOT NULL,
            rules_currency $word,
            starts_at BIGINT,
            ends_at BIGINT",
        indexes: &[Sparse("activities_with_rules", "rules_currency")],
    },
    Table {
        name: "coupons",
        columns: "
            activity_id $id NOT NULL,
            coupon_id $id NOT NULL,
            stock BIGINT,
            claimed BIGINT NOT NULL,
            claimed_in_day BIGINT NOT NULL,
            last_claimed_at BIGINT NOT NULL,
            codes_added BIGINT NOT NULL,
            codes_free BIGINT NOT NULL,
            next_code BIGINT NOT NULL,
            PRIMARY KEY (activity_id, coupon_id),
            CONSTRAINT coupons_within_stock CHECK (claimed <= stock)",
        indexes: &[],
    },
    Table {
        name: "coupon_records",
        // The key is the unique index that has the last word on duplicates.
        columns: "
            user_id $id NOT NULL,
            activity_id $id NOT NULL,
            coupon_id $id NOT NULL,
            total BIGINT NOT NULL,
            in_day BIGINT NOT NULL,
            in_week BIGINT NOT NULL,
            in_month BIGINT NOT NULL,
            last_claimed_at BIGINT NOT NULL,
            last_claim_id $uuid NOT NULL,
            CONSTRAINT uk_user_activity_coupon PRIMARY KEY (user_id, activity_id, coupon_id)",
        indexes: &[],
    },
    Table {
        name: "claims",
        columns: "
            id $uuid NOT NULL PRIMARY KEY,
            user_id $id NOT NULL,
            activity_id $id NOT NULL,
            coupon_id $id NOT NULL,
            source $word NOT NULL,
            origin $uuid,
            state $word NOT NULL,
            code $id,
            claimed_at BIGINT NOT NULL,
            valid_until BIGINT,
            order_id $id,
            hold_until BIGINT,
            version BIGINT NOT NULL",
        indexes: &[
            Plain("claims_by_user", "user_id, id"),
            Plain("claims_by_activity", "activity_id, id"),
            SparseUnique("claims_by_origin", "origin"),
        ],
    },
    Table {
        name: "idempotency_records",
        columns: "
            digest $uuid NOT NULL PRIMARY KEY,
            fingerprint $uuid NOT NULL,
            status BIGINT NOT NULL,
            body $blob NOT NULL,
            expires_at BIGINT NOT NULL",
        indexes: &[Plain("idempotency_records_by_expiry", "expires_at")],
    },
    Table {
        name: "events",
        columns: "
            id $uuid NOT NULL PRIMARY KEY,
            kind $word NOT NULL,
            at BIGINT NOT NULL,
            actor $id NOT NULL,
            user_id $id,
            activity_id $id,
            claim_id $uuid,
            order_id $id,
            trace_id $uuid NOT NULL,
            data $text",
        indexes: &[
            Plain("events_by_kind", "kind, id"),
            Sparse("events_by_user", "user_id, id"),
            Sparse("events_by_activity", "activity_id, id"),
            Sparse("events_by_order", "order_id, id"),
        ],
    },
    Table {
        name: "claim_events",
        columns: "
            id $uuid NOT NULL PRIMARY KEY,
            at BIGINT NOT NULL,
            actor $id NOT NULL,
            user_id $id NOT NULL,
            activity_id $id NOT NULL,
            trace_id $uuid NOT NULL,
            data $text",
        indexes: &[],
    },
    Table {
        name: "codes",
        columns: "
            folded $id NOT NULL PRIMARY KEY,
            code $id NOT NULL,
            activity_id $id NOT NULL,
            coupon_id $id NOT NULL,
            position BIGINT NOT NULL,
            claim_id $uuid",
        indexes: &[Plain("codes_by_position", "activity_id, coupon_id, position")],
    },
    Table {
        name: "grants",
        columns: "
            id $id NOT NULL PRIMARY KEY,
            activity_id $id NOT NULL,
            coupon_id $id NOT NULL",
        indexes: &[],
    },
    Table {
        name: "redemptions",
        columns: "
            order_id $id NOT NULL,
            claim_id $uuid NOT NULL,
            user_id $id NOT NULL,
            activity_id $id NOT NULL,
            state $word NOT NULL,
            currency $word NOT NULL,
            amount BIGINT,
            discount BIGINT NOT NULL,
            redeemed_at BIGINT,
            refunded_at BIGINT,
            PRIMARY KEY (order_id, claim_id)",
        indexes: &[Plain("redemptions_by_activity", "activity_id, claim_id")],
    },
    Table {
        name: "orders",
        columns: "
            id $id NOT NULL PRIMARY KEY,
            user_id $id NOT NULL,
            currency $word NOT NULL,
            status $word NOT NULL,
            paid_at BIGINT,
            revision BIGINT NOT NULL,
            amount BIGINT NOT NULL,
            highest_amount BIGINT NOT NULL,
            commission BIGINT,
            commission_revision BIGINT NOT NULL,
            refunded BIGINT NOT NULL,
            rebates $text NOT NULL,
            counts $text NOT NULL,
            withheld $word",
        indexes: &[
            Plain("orders_by_user", "user_id, paid_at"),
            Sparse("orders_withheld", "withheld, id"),
        ],
    },
    Table {
        name: "refunds",
        columns: "
            order_id $id NOT NULL,
            id $id NOT NULL,
            amount $id NOT NULL,
            PRIMARY KEY (order_id, id)",
        indexes: &[],
    },
    Table {
        name: "progress",
        columns: "
            user_id $id NOT NULL,
            activity_id $id NOT NULL,
            rule_id $id NOT NULL,
            orders BIGINT NOT NULL,
            PRIMARY KEY (user_id, activity_id, rule_id)",
        indexes: &[],
    },
    Table {
        name: "rewards",
        columns: "
            user_id $id NOT NULL,
            activity_id $id NOT NULL,
            rule_id $id NOT NULL,
            milestone BIGINT NOT NULL,
            state $word NOT NULL,
            withheld $word,
            gift $text NOT NULL,
            currency $word NOT NULL,
            claim_id $uuid,
            settled BOOLEAN NOT NULL,
            order_id $id,
            paid_at BIGINT NOT NULL,
            PRIMARY KEY (user_id, activity_id, rule_id, milestone)",
        indexes: &[
            Plain("rewards_by_user", "user_id, paid_at"),
            Sparse("rewards_withheld", "withheld, order_id"),
        ],
    },
    Table {
        name: "ledger",
        columns: "
            id $uuid NOT NULL PRIMARY KEY,
            at BIGINT NOT NULL,
            user_id $id NOT NULL,
            currency $word NOT NULL,
            kind $word NOT NULL,
            pending BIGINT NOT NULL,
            available BIGINT NOT NULL,
            activity_id $id,
            order_id $id,
            reference $id",
        indexes: &[
            Plain("ledger_by_user", "user_id, id"),
            Sparse("ledger_by_activity", "activity_id, id"),
        ],
    },
    Table {
        name: "balances",
        columns: "
            user_id $id NOT NULL,
            currency $word NOT NULL,
            pending BIGINT NOT NULL,
            available BIGINT NOT NULL,
            PRIMARY KEY (user_id, currency)",
        indexes: &[],
    },
    Table {
        name: "transfers",
        columns: "
            kind $word NOT NULL,
            id $id NOT NULL,
            user_id $id NOT NULL,
            currency $word NOT NULL,
            amount BIGINT NOT NULL,
            reason $text,
            PRIMARY KEY (kind, id)",
        indexes: &[Plain("transfers_by_user", "user_id")],
    },
    Table {
        name: "api_keys",
        columns: "
            id $uuid NOT NULL PRIMARY KEY,
            name $id NOT NULL,
            role $word NOT NULL,
            hash $uuid NOT NULL,
            signing_secret $text,
            rate BIGINT,
            created_at BIGINT NOT NULL,
            deleted BOOLEAN NOT NULL",
        indexes: &[],
    },
    Table {
        name: "token_secrets",
        columns: "
            id BIGINT NOT NULL PRIMARY KEY,
            secret $text NOT NULL,
            created_at BIGINT NOT NULL",
        indexes: &[],
    },
    Table {
        name: "webhooks",
        columns: "
            id $uuid NOT NULL PRIMARY KEY,
            url $text NOT NULL,
            secret $text NOT NULL,
            event_types $text NOT NULL,
            created_at BIGINT NOT NULL,
            deleted BOOLEAN NOT NULL",
        indexes: &[],
    },
    Table {
        name: "webhook_deliveries",
        columns: "
            event_id $uuid NOT NULL,
            webhook_id $uuid NOT NULL,
            payload $text NOT NULL,
            state $word NOT NULL,
            attempts BIGINT NOT NULL,
            due_at BIGINT NOT NULL,
            last_error $text,
            PRIMARY KEY (event_id, webhook_id)",
        indexes: &[Plain("webhook_deliveries_due", "webhook_id, state, due_at")],
    },
    Table {
        name: "leases",
        columns: "
            job $uuid NOT NULL PRIMARY KEY,
            holder $uuid NOT NULL,
            expires_at BIGINT NOT NULL",
        indexes: &[],
    },
    Table {
        name: "verification",
        columns: "
            id BIGINT NOT NULL PRIMARY KEY,
            finished_at BIGINT NOT NULL,
            violations BIGINT NOT NULL",
        indexes: &[],
    },
    Table { name: "locks", columns: "id BIGINT NOT NULL PRIMARY KEY", indexes: &[] },
];
