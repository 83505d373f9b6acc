//! The audit trail: one event for each change.

use uuid::Uuid;

use super::{ActivityId, Books, Claim, FreshIds, Name, OrderId, Timestamp, UserId};

words! {
    EventType {
        ActivityCreated = "activity.created",
        ActivityUpdated = "activity.updated",
        ActivityPaused = "activity.paused",
        ActivityResumed = "activity.resumed",
        ClaimCreated = "claim.created",
        ClaimImported = "claim.imported",
        ClaimHeld = "claim.held",
        ClaimReleased = "claim.released",
        ClaimRedeemed = "claim.redeemed",
        ClaimRefunded = "claim.refunded",
        ClaimRevoked = "claim.revoked",
        CodesAdded = "codes.added",
        OrderUpdated = "order.updated",
        OrderRefunded = "order.refunded",
        RewardGiven = "reward.given",
        RewardWithheld = "reward.withheld",
        RewardTakenBack = "reward.taken_back",
        RebatePosted = "rebate.posted",
        RebateWithheld = "rebate.withheld",
        RebateTakenBack = "rebate.taken_back",
        BalancePaidOut = "balance.paid_out",
        BalanceAdjusted = "balance.adjusted",
        ApiKeyCreated = "api_key.created",
        ApiKeyRotated = "api_key.rotated",
        ApiKeyDeleted = "api_key.deleted",
        WebhookCreated = "webhook.created",
        WebhookDeleted = "webhook.deleted",
        TokenSecretRotated = "token_secret.rotated",
    }
}

impl EventType {
    /// Whether webhooks carry it. An import tells of the past, which a receiver must not act on.
    pub fn is_sent(self) -> bool {
        self != Self::ClaimImported
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub id: Uuid,
    pub kind: EventType,
    pub at: Timestamp,
    /// The name of the API key, or of the part of Couponce, that made the change.
    pub actor: Name,
    pub user_id: Option<UserId>,
    pub activity_id: Option<ActivityId>,
    pub claim_id: Option<Uuid>,
    pub order_id: Option<OrderId>,
    pub trace_id: Uuid,
    pub data: Option<serde_json::Value>,
}

impl Event {
    pub fn user(&mut self, id: &UserId) -> &mut Self {
        self.user_id = Some(id.clone());
        self
    }

    pub fn activity(&mut self, id: &ActivityId) -> &mut Self {
        self.activity_id = Some(id.clone());
        self
    }

    pub fn order(&mut self, id: &OrderId) -> &mut Self {
        self.order_id = Some(id.clone());
        self
    }

    pub fn claim(&mut self, claim: &Claim) -> &mut Self {
        self.claim_id = Some(claim.id);
        self.user(&claim.user_id).activity(&claim.activity_id)
    }

    pub fn data(&mut self, data: serde_json::Value) -> &mut Self {
        self.data = Some(data);
        self
    }
}

/// A `claim.created` event, as it is stored. It has its claim's id, so it is found through the
/// claim's indexes, and its own table needs none: a sale writes one for every claim.
pub struct ClaimEvent {
    pub id: Uuid,
    pub at: Timestamp,
    pub actor: Name,
    pub user_id: UserId,
    pub activity_id: ActivityId,
    pub trace_id: Uuid,
    pub data: Option<serde_json::Value>,
}

impl ClaimEvent {
    /// `None` for any other event.
    pub fn of(event: &Event) -> Option<Self> {
        if event.kind != EventType::ClaimCreated {
            return None;
        }
        let Event { id, at, actor, user_id, activity_id, trace_id, data, .. } = event.clone();
        Some(Self { id, at, actor, user_id: user_id?, activity_id: activity_id?, trace_id, data })
    }
}

impl From<ClaimEvent> for Event {
    fn from(
        ClaimEvent { id, at, actor, user_id, activity_id, trace_id, data }: ClaimEvent,
    ) -> Self {
        Self {
            id,
            kind: EventType::ClaimCreated,
            at,
            actor,
            user_id: Some(user_id),
            activity_id: Some(activity_id),
            claim_id: Some(id),
            order_id: None,
            trace_id,
            data,
        }
    }
}

/// What a command is decided with: the books, the time, fresh ids, and who is asking.
pub struct Desk<'a> {
    pub books: &'a mut Books,
    pub now: Timestamp,
    pub ids: &'a mut FreshIds,
    pub actor: &'a Name,
    pub trace_id: Uuid,
}

impl Desk<'_> {
    pub(super) fn fresh_id(&mut self) -> Uuid {
        self.ids.next(self.now)
    }

    /// Records a change. The caller fills in what it was about.
    pub(super) fn record(&mut self, kind: EventType) -> &mut Event {
        let id = self.fresh_id();
        self.record_as(id, kind)
    }

    pub(super) fn record_as(&mut self, id: Uuid, kind: EventType) -> &mut Event {
        self.books.events.push_mut(Event {
            id,
            kind,
            at: self.now,
            actor: self.actor.clone(),
            user_id: None,
            activity_id: None,
            claim_id: None,
            order_id: None,
            trace_id: self.trace_id,
            data: None,
        })
    }
}
