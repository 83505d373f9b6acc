//! Walks through the books in small steps: each activity in turn, then the users, then the orders.
//!
//! A step is right by itself, on whichever snapshot it is given. `couponce verify` gives all steps
//! the same one. The background check gives each a new one, and so never keeps one open for long.

use uuid::Uuid;

use crate::{
    domain::{
        ActivityId, CouponId,
        verify::{self, Check, Findings, Recount, Subject},
    },
    store::{Fault, Snapshot, Span, StoreError},
};

pub struct Verifier {
    pub findings: Findings,
    stage: Stage,
}

/// Each holds the last id that is done.
enum Stage {
    Activities(ActivityId),
    Within(Box<Walk>),
    Users(String),
    Orders(String),
    Done,
}

/// One activity, and what is left to read of it.
struct Walk {
    recount: Recount,
    claims: Option<Span<Uuid>>,
    ledger: Option<Span<Uuid>>,
    pools: Vec<(CouponId, Span<i64>)>,
}

impl Default for Verifier {
    fn default() -> Self {
        Self { findings: Findings::default(), stage: Stage::Activities(ActivityId::least()) }
    }
}

impl Verifier {
    pub fn is_done(&self) -> bool {
        matches!(self.stage, Stage::Done)
    }

    /// After an error, the same step can be taken again.
    pub async fn step(&mut self, snapshot: &Snapshot) -> Result<(), StoreError> {
        let found = &mut self.findings;
        self.stage = match &mut self.stage {
            Stage::Activities(after) => match snapshot.activity_after(after).await? {
                Some(id) => open(snapshot, id, found).await?,
                None => Stage::Users(String::new()),
            },
            Stage::Within(walk) => {
                let id = walk.recount.activity.id.clone();
                let read = walk.read_page(snapshot, found).await;
                match readable(read, &Subject::activity(&id), found)? {
                    Some(()) if !walk.is_done() => return Ok(()),
                    Some(()) => walk.recount.finish(found),
                    None => {}
                }
                Stage::Activities(id)
            }
            Stage::Users(after) => {
                let last = snapshot.page_of_users(after).await?;
                let read = snapshot.users(after, last.as_deref()).await;
                if let Some(books) = readable(read, &Subject::default(), found)? {
                    verify::users(&books, found);
                }
                last.map_or(Stage::Orders(String::new()), Stage::Users)
            }
            Stage::Orders(after) => {
                let last = snapshot.page_of_orders(after).await?;
                let read = snapshot.orders(after, last.as_deref()).await;
                if let Some(books) = readable(read, &Subject::default(), found)? {
                    verify::orders(&books, found);
                }
                last.map_or(Stage::Done, Stage::Orders)
            }
            Stage::Done => Stage::Done,
        };
        Ok(())
    }
}

async fn open(
    snapshot: &Snapshot,
    id: ActivityId,
    found: &mut Findings,
) -> Result<Stage, StoreError> {
    let opening = readable(snapshot.opening(&id).await, &Subject::activity(&id), found)?;
    let walk = opening.and_then(|opening| {
        let activity = opening.books.activities.get(&id)?.clone();
        let last_claim = opening.claims.as_ref().map(|span| span.last);
        let recount = Recount::new(activity, opening.books, last_claim);
        Some(Walk { recount, claims: opening.claims, ledger: opening.ledger, pools: opening.pools })
    });
    Ok(walk.map_or(Stage::Activities(id), |walk| Stage::Within(Box::new(walk))))
}

impl Walk {
    fn is_done(&self) -> bool {
        self.claims.is_none() && self.ledger.is_none() && self.pools.is_empty()
    }

    async fn read_page(
        &mut self,
        snapshot: &Snapshot,
        found: &mut Findings,
    ) -> Result<(), StoreError> {
        let id = &self.recount.activity.id.clone();
        if let Some(span) = &self.claims {
            let (claims, related) = snapshot.claims(id, span).await?;
            self.recount.claims(&claims, &related, found);
            self.claims = rest(span, claims.last().map(|claim| claim.id));
        } else if let Some(span) = &self.ledger {
            let entries = snapshot.ledger(id, span).await?;
            self.recount.ledger(&entries);
            self.ledger = rest(span, entries.last().map(|entry| entry.id));
        } else if let Some((coupon_id, span)) = self.pools.last().cloned() {
            let (codes, related) = snapshot.codes(id, &coupon_id, &span).await?;
            self.recount.codes(&codes, &related, found);
            self.pools.pop();
            self.pools.extend(
                rest(&span, codes.last().map(|code| code.position)).map(|rest| (coupon_id, rest)),
            );
        }
        Ok(())
    }
}

/// What is left of a span after a page that ended at `reached`.
fn rest<K: Copy + Ord>(span: &Span<K>, reached: Option<K>) -> Option<Span<K>> {
    reached.filter(|key| *key < span.last).map(|after| Span { after, last: span.last })
}

/// A row that cannot be read is a finding, and no reason to leave the rest unchecked.
fn readable<T>(
    read: Result<T, StoreError>,
    subject: &Subject,
    found: &mut Findings,
) -> Result<Option<T>, StoreError> {
    match read {
        Err(error) if error.fault == Fault::Rejected => {
            found.add(Check::Unreadable, subject, error);
            Ok(None)
        }
        read => read.map(Some),
    }
}
