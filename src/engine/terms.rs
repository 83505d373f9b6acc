//! Activities' terms for callers that can bear a second's delay, such as the issuing of tokens,
//! which would otherwise cost a query each.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use super::Engine;
use crate::domain::{ActivityId, CouponId, Problem, Terms};

const FRESH_FOR: Duration = Duration::from_secs(1);

impl Engine {
    /// It is an error if the activity, or that coupon of it, does not exist.
    pub async fn recent_terms(
        &self,
        id: &ActivityId,
        coupon_id: Option<&CouponId>,
    ) -> Result<Arc<Terms>, Problem> {
        let check = |terms: Arc<Terms>| {
            coupon_id.map_or(Ok(()), |id| terms.coupon(id).map(drop)).map(|()| terms)
        };
        if let Some((terms, read_at)) = self.terms.get(id)
            && read_at.elapsed() < FRESH_FOR
            && let Ok(terms) = check(terms)
        {
            return Ok(terms);
        }
        let terms = self
            .store
            .activity(id)
            .await?
            .ok_or_else(|| Problem::missing("activity", id))?
            .activity
            .terms;
        self.terms.insert(id.clone(), (terms.clone(), Instant::now()));
        check(terms)
    }
}
