//! Putting a coupon into a wallet: the one step that claims, grants, imports and rewards share.

use serde_json::json;
use uuid::Uuid;

use super::{
    Activity, ActivityId, Claim, ClaimState, Code, CodeUse, Counter, Coupon, CouponId,
    CouponRecord, Decision, Desk, EventType, Moment, OrderId, Outcome, Period, Problem, Reason,
    Redemption, Reference, Source, Timestamp, UserId, WalletItem, digest, keyed, limits,
};

pub(super) struct Issue<'a> {
    pub user_id: &'a UserId,
    pub source: Source,
    pub at: Timestamp,
    pub origin: Option<Uuid>,
    /// The code that the claim brings with it.
    pub code: Option<&'a Code>,
}

impl<'a> Issue<'a> {
    pub fn new(user_id: &'a UserId, source: Source, at: Timestamp) -> Self {
        Self { user_id, source, at, origin: None, code: None }
    }
}

impl Desk<'_> {
    /// Checks every limit, then adds the claim. A refusal changes nothing.
    pub(super) fn issue(
        &mut self,
        activity_id: &ActivityId,
        coupon_id: &CouponId,
        issue: &Issue,
    ) -> Result<WalletItem, Problem> {
        let activity = self.books.activity(activity_id)?;
        let terms = activity.terms.clone();
        let coupon = terms.coupon(coupon_id)?;
        let mut counter = self.books.counter(activity_id, coupon_id);
        self.check_limits(activity, coupon, &counter, issue)?;
        let code = match issue.code {
            None if coupon.offer.codes == CodeUse::Assigned && issue.source != Source::Import => {
                Some(self.books.next_free_code(&mut counter)?)
            }
            brought => brought.cloned(),
        };

        let id = self.fresh_id();
        let claim = Claim {
            id,
            user_id: issue.user_id.clone(),
            activity_id: activity_id.clone(),
            coupon_id: coupon_id.clone(),
            source: issue.source,
            origin: issue.origin,
            state: ClaimState::Available,
            code: code.map(|code| self.books.take_code(&mut counter, code, id)),
            claimed_at: issue.at,
            valid_until: coupon.offer.end(&terms.zone, issue.at),
            order_id: None,
            hold_until: None,
            version: 1,
        };
        counter.claimed += 1;
        counter.claimed_in_day = limits::counted(
            counter.claimed_in_day,
            Period::Day,
            &terms.zone,
            counter.last_claimed_at,
            claim.counts_at(counter.last_claimed_at),
        );
        counter.last_claimed_at = counter.last_claimed_at.max(issue.at);
        self.books.counters.put(counter);
        // A reward is outside the per-user limits both ways: it neither meets them nor fills them.
        if issue.source != Source::Reward {
            let key = (claim.user_id.clone(), activity_id.clone(), coupon_id.clone());
            match self.books.records.edit(&key) {
                Some(record) => record.count(&claim, &terms.zone),
                None => self.books.records.put(CouponRecord::first(&claim)),
            }
        }
        let imported = issue.source == Source::Import;
        let kind = if imported { EventType::ClaimImported } else { EventType::ClaimCreated };
        self.record_as(id, kind).claim(&claim);
        self.books.origins.extend(issue.origin.map(|origin| (origin, id)));
        self.books.claims.put(claim.clone());
        Ok(WalletItem::new(claim, coupon, terms.currency, self.now))
    }

    fn check_limits(
        &self,
        activity: &Activity,
        coupon: &Coupon,
        counter: &Counter,
        issue: &Issue,
    ) -> Result<(), Problem> {
        let zone = &activity.terms.zone;
        // An import tells of the past, which today's pause and daily limits did not govern.
        let live = issue.source != Source::Import;
        if live && coupon.offer.valid_until.is_some_and(|end| end <= self.now) {
            return Err(Reason::Ended.into());
        }
        if live && activity.paused {
            return Err(Reason::Paused.into());
        }
        if coupon.stock.is_some_and(|stock| counter.claimed >= stock) {
            return Err(Reason::SoldOut.into());
        }
        if live
            && coupon
                .daily_stock
                .is_some_and(|stock| counter.claimed_today(zone, self.now) >= stock)
        {
            return Err(Reason::SoldOutToday.until(zone.period_end(Period::Day, self.now)));
        }
        self.books.check_budget(activity, coupon.offer.discount.most().unwrap_or_default())?;
        if issue.source == Source::Reward {
            return Ok(());
        }

        let first = (issue.user_id.clone(), activity.id.clone(), CouponId::least());
        let all: Vec<_> = (self.books.records.starting_at(first))
            .take_while(|record| {
                record.user_id == *issue.user_id && record.activity_id == activity.id
            })
            .collect();
        let own: Vec<_> =
            all.iter().copied().filter(|record| record.coupon_id == coupon.id).collect();
        let next = (activity.terms.per_user.reached(&all, zone, self.now))
            .max(coupon.per_user.reached(&own, zone, self.now));
        match next {
            Some(Timestamp::NEVER) => Err(Reason::UserLimitReached.into()),
            Some(time) if live => Err(Reason::UserLimitReached.until(time)),
            _ => Ok(()),
        }
    }
}

/// An operator's gift of one coupon to many users.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grant {
    pub id: Reference,
    pub activity_id: ActivityId,
    pub coupon_id: CouponId,
}

keyed!(Grant, id: Reference);

impl Grant {
    pub(super) fn origin(&self, user_id: &UserId) -> Uuid {
        digest(&[b"grant", self.id.as_str().as_bytes(), user_id.as_str().as_bytes()])
    }
}

pub(super) fn grant(desk: &mut Desk, grant: &Grant, user_id: &UserId) -> Decision {
    let known = match desk.books.grants.get(&grant.id) {
        Some(first) if first.activity_id != grant.activity_id => {
            return Err(Problem::mismatch("activity_id"));
        }
        Some(first) if first.coupon_id != grant.coupon_id => {
            return Err(Problem::mismatch("coupon_id"));
        }
        first => first.is_some(),
    };
    let origin = grant.origin(user_id);
    if let Some(&id) = desk.books.origins.get(&origin) {
        return Ok(Outcome::already_issued(desk.books.wallet_item(id, desk.now)?));
    }
    let issue = Issue { origin: Some(origin), ..Issue::new(user_id, Source::Grant, desk.now) };
    let item = desk.issue(&grant.activity_id, &grant.coupon_id, &issue)?;
    if let Some(event) = desk.books.events.last_mut() {
        event.data(json!({"grant_id": grant.id}));
    }
    if !known {
        desk.books.grants.put(grant.clone());
    }
    Ok(Outcome::Claimed(item))
}

/// A claim that another system issued.
#[derive(Clone, Debug)]
pub struct ImportedClaim {
    pub external_id: Reference,
    pub user_id: UserId,
    pub activity_id: ActivityId,
    pub coupon_id: CouponId,
    pub claimed_at: Moment,
    pub state: ClaimState,
    pub valid_until: Option<Moment>,
    pub code: Option<Code>,
    pub order_id: Option<OrderId>,
}

impl ImportedClaim {
    pub(super) fn origin(&self) -> Uuid {
        digest(&[b"import", self.external_id.as_str().as_bytes()])
    }
}

pub(super) fn import(desk: &mut Desk, row: &ImportedClaim) -> Decision {
    let zone = desk.books.activity(&row.activity_id)?.terms.zone.clone();
    let claimed_at = row.claimed_at.start(&zone);
    if let Some(&id) = desk.books.origins.get(&row.origin()) {
        let item = desk.books.wallet_item(id, desk.now)?;
        return match &item.claim {
            first if first.user_id != row.user_id => Err(Problem::mismatch("user_id")),
            first if first.activity_id != row.activity_id => Err(Problem::mismatch("activity_id")),
            first if first.coupon_id != row.coupon_id => Err(Problem::mismatch("coupon_id")),
            first if first.claimed_at != claimed_at => Err(Problem::mismatch("claimed_at")),
            _ => Ok(Outcome::already_issued(item)),
        };
    }
    if claimed_at > desk.now {
        return Err(Problem::invalid("claimed_at", "must not be in the future"));
    }
    if row.state == ClaimState::Held {
        return Err(Problem::invalid(
            "state",
            "cannot be `held`: import it as `available`, then hold it",
        ));
    }
    if let Some(code) = row.code.as_ref().and_then(|code| desk.books.codes.get(&code.folded()))
        && (code.claim_id.is_some()
            || code.activity_id != row.activity_id
            || code.coupon_id != row.coupon_id)
    {
        return Err(Reason::CodeUsed.because("That code belongs to another claim or coupon."));
    }

    let issue = Issue {
        origin: Some(row.origin()),
        code: row.code.as_ref(),
        ..Issue::new(&row.user_id, Source::Import, claimed_at)
    };
    let mut item = desk.issue(&row.activity_id, &row.coupon_id, &issue)?;
    item.claim.state = row.state;
    item.claim.valid_until = row.valid_until.map(|end| end.end(&zone)).or(item.claim.valid_until);
    if let (ClaimState::Redeemed, Some(order_id)) = (row.state, &row.order_id) {
        // So that a refund of that order still finds the coupon.
        item.claim.order_id = Some(order_id.clone());
        desk.books.redemptions.put(Redemption::imported(&item, order_id));
    }
    item.state = item.claim.state_at(desk.now);
    desk.books.claims.put(item.claim.clone());
    Ok(Outcome::Claimed(item))
}
