//! The cheap path: claims go through the same `decide` on a snapshot, with no lock and no write.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::runtime::Handle;

use super::{
    Reply,
    batch::{self, Batch, Timeline},
    queue::{Job, Jobs},
    request::changed,
    thread::spawn_vital,
};
use crate::{
    domain::{Problem, Reason},
    store::{Loaded, Store},
};

/// A read costs about as much as thirty of its refusals. So after a crowd the lane pauses, and the
/// next read serves more of them; a trickle of requests never waits.
const CROWD: usize = 8;
const PAUSE: Duration = Duration::from_millis(1);

pub(super) fn spawn(store: Arc<Store>, mut queue: Jobs, thread: &Handle) {
    spawn_vital(thread, async move {
        while let Some(jobs) = queue.next_batch().await {
            let crowded = jobs.len() >= CROWD;
            let mut replies = peek(&store, &jobs).await.into_iter();
            for job in jobs {
                // `busy` stands for "a snapshot cannot answer this".
                job.answer(replies.next().unwrap_or_else(|| Err(Reason::Busy.into())));
            }
            if crowded {
                tokio::time::sleep(PAUSE).await;
            }
        }
    });
}

/// The replies up to the first job that would write. What follows it would be decided on a change
/// that never happens, and could be told "sold out" untruly.
async fn peek(store: &Store, jobs: &[Job]) -> Vec<Result<Reply, Problem>> {
    let (started, mut loaded) = (Instant::now(), Loaded::default());
    if store.peek_urgently(batch::wants(jobs), &mut loaded).await.is_err() {
        return Vec::new();
    }
    let mut batch = Batch::new(loaded, Duration::ZERO);
    let replies = jobs.iter().map(|job| batch.decide(&job.request));
    let replies: Vec<_> = replies.take_while(|reply| !changed(reply)).collect();
    let check_time = batch.loaded.check_time;
    Timeline { system: store.system(), started, checked: Instant::now(), check_time, stored: None }
        .report(jobs, &replies);
    replies
}
