//! Lock, then load: fetches what some commands want, each row after the lock that guards it.
//! A step with nothing to do costs nothing, so a batch of claims is one lock and one fetch.

use std::time::Instant;

use sea_orm::{ColumnTrait, ConnectionTrait, DbErr, QueryFilter, QueryOrder, QuerySelect};

use super::{
    Loaded, LockId,
    fetch::{Fetch, NO_KEY, texts, uuids},
    locks,
    read::{along, select},
    tables::codes,
};
use crate::domain::{Activity, Books, Wants};

/// Without `locking`, it reads the same rows and takes no lock.
pub(super) async fn load(
    db: &impl ConnectionTrait,
    mut wants: Wants,
    locking: bool,
    into: &mut Loaded,
) -> Result<(), DbErr> {
    let mut fetch = Fetch::default();

    if locking {
        locks::take(db, wants.orders.iter().map(LockId::order)).await?;
    }
    orders(&mut fetch, &wants).run(db, into).await?;
    wants.follow_orders(&into.books);

    if locking {
        locks::take(db, wants.activities.iter().map(LockId::activity)).await?;
    }
    if !wants.activities.is_empty() {
        histories(&mut fetch, &wants).run(db, into).await?;
        wants.follow_rewards(&into.books);
    }

    if locking {
        let (claims, balances) =
            (wants.claims.iter().map(LockId::claim), wants.balances.iter().map(LockId::balance));
        locks::take(db, claims.chain(balances).chain(wants.admin.then_some(LockId::ADMIN))).await?;
    }
    let started = Instant::now();
    the_rest(&mut fetch, &wants).clock().run(db, into).await?;
    into.check_time = started.elapsed();

    let earlier = Wants::earlier_claims(&into.books);
    fetch.rows("id = ?", uuids(&earlier), |l, row| l.books.load_claim(row)).run(db, into).await?;
    terms_of_claims(&mut fetch, &into.books).run(db, into).await?;
    free_codes(db, &wants, into).await
}

fn orders<'a>(fetch: &'a mut Fetch, wants: &Wants) -> &'a mut Fetch {
    let paid = (wants.paid.iter()).map(|(currency, (first, last))| {
        [currency.as_str().into(), last.micros().into(), first.micros().into()]
    });
    fetch
        .rows("id = ?", texts(&wants.orders), |l, row| l.books.load_order(row))
        .rows("order_id = ?", texts(&wants.orders), |l, row| l.books.redemptions.load(row))
        .rows("order_id = ?", texts(&wants.earning_orders), |l, row| l.books.refunds.load(row))
        .rows(
            "rules_currency = ? AND (starts_at IS NULL OR starts_at <= ?) AND (ends_at IS NULL OR ends_at > ?)",
            paid,
            // Only its id: the row is read again once it is locked.
            |l, row: Activity| l.books.ruled.extend([row.id]),
        )
}

fn histories<'a>(fetch: &'a mut Fetch, wants: &Wants) -> &'a mut Fetch {
    let since = || {
        wants.histories.iter().map(|(user, since)| [user.as_str().into(), since.micros().into()])
    };
    fetch
        .rows("user_id = ? AND paid_at >= ?", since(), |l, row| l.books.load_order(row))
        .rows("user_id = ? AND paid_at >= ?", since(), |l, row| l.books.rewards.load(row))
        .rows("user_id = ?", texts(wants.histories.keys()), |l, row| l.books.progress.load(row))
}

fn the_rest<'a>(fetch: &'a mut Fetch, wants: &Wants) -> &'a mut Fetch {
    let records = wants
        .records
        .iter()
        .map(|(user, activity)| [user.as_str().into(), activity.as_str().into()]);
    let transfers =
        wants.transfers.iter().map(|(kind, id)| [kind.as_str().into(), id.as_str().into()]);
    if wants.admin {
        credentials(fetch);
    }
    fetch
        .rows("digest = ?", uuids(&wants.receipts), |l, row| l.receipts.load(row))
        .rows("id = ?", texts(&wants.activities), |l, row| l.books.activities.load(row))
        .rows("activity_id = ?", texts(&wants.activities), |l, row| l.books.counters.load(row))
        .rows("user_id = ? AND activity_id = ?", records, |l, row| l.books.records.load(row))
        .rows("id = ?", uuids(&wants.claims), |l, row| l.books.load_claim(row))
        .rows("origin = ?", uuids(&wants.origins), |l, row| l.books.load_claim(row))
        .rows("id = ?", texts(&wants.grants), |l, row| l.books.grants.load(row))
        .rows("folded = ?", texts(&wants.codes), |l, row| l.books.codes.load(row))
        .rows("user_id = ?", texts(&wants.balances), |l, row| l.books.balances.load(row))
        .rows("kind = ? AND id = ?", transfers, |l, row| l.books.transfers.load(row))
        .rows("NOT deleted", NO_KEY, |l, row| l.books.webhooks.load(row))
}

/// Every API key and token secret.
pub(super) fn credentials(fetch: &mut Fetch) -> &mut Fetch {
    fetch.rows("NOT deleted", NO_KEY, |l, row| l.books.api_keys.load(row));
    fetch.rows("id > 0", NO_KEY, |l, row| l.books.token_secrets.load(row))
}

/// These activities need no lock, since the terms of a claimed coupon never change.
pub(super) fn terms_of_claims<'a>(fetch: &'a mut Fetch, books: &Books) -> &'a mut Fetch {
    let ids = Wants::terms_of_claims(books);
    fetch.rows("id = ?", texts(&ids), |l, row| l.books.activities.load(row))
}

async fn free_codes(
    db: &impl ConnectionTrait,
    wants: &Wants,
    into: &mut Loaded,
) -> Result<(), DbErr> {
    for ((activity_id, coupon_id), count) in wants.free_codes(&into.books) {
        let query = along(codes::Entity, "codes_by_position")
            .filter(codes::Column::ActivityId.eq(activity_id.as_str()))
            .filter(codes::Column::CouponId.eq(coupon_id.as_str()))
            .filter(
                codes::Column::Position.gte(into.books.counter(&activity_id, &coupon_id).next_code),
            )
            .filter(codes::Column::ClaimId.is_null())
            .order_by_asc(codes::Column::Position)
            .limit(count);
        for code in select(db, query).await? {
            into.books.load_free_code(code);
        }
    }
    Ok(())
}
