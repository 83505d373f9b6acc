//! The period summary that finance closes a month with.

use std::{collections::BTreeMap, time::Duration};

use sea_orm::{ConnectionTrait, DbBackend, DbErr, Statement};

use crate::{
    domain::{ActivityId, Amount, Currency, Timestamp},
    store::{Store, StoreError, cell::Cell},
};

/// Cash owed to users, pending and available together. Payouts and adjustments have no activity.
#[derive(Clone, Debug, Default)]
pub struct SummaryLine {
    pub opening: Amount,
    pub rebates: Amount,
    pub rewards: Amount,
    pub clawbacks: Amount,
    pub payouts: Amount,
    pub adjustments: Amount,
    pub redemptions: i64,
    pub discounts_redeemed: Amount,
    pub discounts_refunded: Amount,
}

type Summary = BTreeMap<(Option<ActivityId>, Currency), SummaryLine>;

impl Store {
    /// It reads the whole ledger up to `to`.
    pub async fn summary(&self, from: Timestamp, to: Timestamp) -> Result<Summary, StoreError> {
        let (from, to) = (from.micros(), to.micros());
        let integer = if self.url.backend() == DbBackend::MySql { "SIGNED" } else { "BIGINT" };
        let sum = |value: &str, when: &str| {
            format!("CAST(SUM(CASE WHEN {when} THEN {value} ELSE 0 END) AS {integer})")
        };
        let cash = |when: &str| sum("pending + available", when);
        let moved = ["rebate", "reward", "clawback", "payout", "adjustment"]
            .map(|kind| cash(&format!("at >= {from} AND kind = '{kind}'")));
        let within = |column: &str| format!("{column} >= {from} AND {column} < {to}");
        let (redeemed, refunded) = (within("redeemed_at"), within("refunded_at"));
        // One statement, so that both halves are of one instant.
        let sql = format!(
            "SELECT activity_id, currency, {}, {}, CAST(0 AS {integer}), CAST(0 AS {integer}), CAST(0 AS {integer}) \
             FROM ledger WHERE at < {to} GROUP BY activity_id, currency \
             UNION ALL SELECT activity_id, currency, 0, 0, 0, 0, 0, 0, {}, {}, {} \
             FROM redemptions WHERE redeemed_at IS NOT NULL AND ({redeemed} OR {refunded}) GROUP BY activity_id, currency",
            cash(&format!("at < {from}")),
            moved.join(", "),
            sum("1", &redeemed),
            sum("discount", &redeemed),
            sum("discount", &refunded),
        );
        let statement = &Statement::from_string(self.url.backend(), sql);
        let work = |db: std::sync::Arc<sea_orm::DatabaseConnection>| async move {
            let mut summary = Summary::new();
            for row in db.query_all_raw(statement.clone()).await? {
                let activity_id = Cell::restore(row.try_get_by_index::<Option<String>>(0)?)?;
                let line = summary
                    .entry((activity_id, Cell::restore(row.try_get_by_index::<String>(1)?)?))
                    .or_default();
                let amount = |index| row.try_get_by_index(index).map(Amount);
                line.opening += amount(2)?;
                line.rebates += amount(3)?;
                line.rewards += amount(4)?;
                line.clawbacks += amount(5)?;
                line.payouts += amount(6)?;
                line.adjustments += amount(7)?;
                line.redemptions += amount(8)?.0;
                line.discounts_redeemed += amount(9)?;
                line.discounts_refunded += amount(10)?;
            }
            Ok::<_, DbErr>(summary)
        };
        self.readers.run(Duration::from_mins(2), work).await
    }
}
