//! This instance's duplicate and refused claims, for each activity. They are kept here, and not
//! among the metrics, where a label for the activity would make ever more series.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;
use quick_cache::sync::Cache;

use super::Verdict;
use crate::domain::{ActivityId, Layer, Reason, Timestamp};

/// Beyond this, the least used are forgotten.
const MAX_ACTIVITIES: usize = 4096;

#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// When the first was counted.
    pub since: Option<Timestamp>,
    pub duplicates: BTreeMap<Layer, u64>,
    pub refusals: BTreeMap<Reason, u64>,
}

pub struct Outcomes(Cache<ActivityId, Arc<Mutex<Tally>>>);

impl Default for Outcomes {
    fn default() -> Self {
        Self(Cache::new(MAX_ACTIVITIES))
    }
}

impl Outcomes {
    pub fn count(&self, activity_id: &ActivityId, verdict: Verdict, now: Timestamp) {
        // A mistyped id must not take the place of a real activity.
        if verdict.layer.is_none() && matches!(verdict.reason, None | Some(Reason::NotFound)) {
            return;
        }
        let Ok(tally) = self
            .0
            .get_or_insert_with(activity_id, || Ok::<_, std::convert::Infallible>(Arc::default()));
        let mut tally = tally.lock();
        tally.since.get_or_insert(now);
        if let Some(layer) = verdict.layer {
            *tally.duplicates.entry(layer).or_default() += 1;
        } else if let Some(reason) = verdict.reason {
            *tally.refusals.entry(reason).or_default() += 1;
        }
    }

    pub fn of(&self, activity_id: &ActivityId) -> Tally {
        self.0.get(activity_id).map(|tally| tally.lock().clone()).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::Problem;

    #[test]
    fn a_flood_of_activities_neither_grows_it_nor_evicts_a_busy_one() {
        let (outcomes, busy) = (Outcomes::default(), ActivityId::trusted("busy"));
        let refused = Verdict::from(&Problem::from(Reason::RateLimited));
        for number in 0..50_000 {
            outcomes.count(&busy, refused, Timestamp::default());
            outcomes.count(&ActivityId::trusted(number.to_string()), refused, Timestamp::default());
        }
        assert!(outcomes.0.len() <= MAX_ACTIVITIES);
        assert_eq!(outcomes.of(&busy).refusals[&Reason::RateLimited], 50_000);
    }
}
