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
    /// Such an event has the id of its claim.
    pub fn is_first_of_claim(self) -> bool {
        matches!(self, Self::ClaimCreated | Self::ClaimImported)
    }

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
