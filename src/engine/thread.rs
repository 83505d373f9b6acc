//! The engine's own threads. A lane that shared the HTTP workers would wait behind hundreds of
//! requests at each step of a transaction, with the database idle and the row lock held. And where
//! tasks run strictly in turn, many claims' Redis commands leave in one write.

use std::time::Duration;

use tokio::runtime::{Builder, Handle};
use tokio_util::task::TaskTracker;

pub(super) fn for_lanes() -> Handle {
    start("lanes", &mut Builder::new_current_thread())
}

/// Under load it dozes for a moment each time that it is woken. Locks then gather, where each
/// would otherwise cost both sides a system call; their claims would only have queued anyway.
pub(super) fn for_user_locks(claims: TaskTracker) -> Handle {
    let doze = move || {
        if claims.len() >= 64 {
            std::thread::sleep(Duration::from_micros(200));
        }
    };
    start("user-locks", Builder::new_current_thread().on_thread_unpark(doze))
}

/// It runs until the process ends.
fn start(name: &str, builder: &mut Builder) -> Handle {
    let runtime = builder.enable_all().build().expect("a runtime can be built");
    let handle = runtime.handle().clone();
    let run = move || runtime.block_on(std::future::pending::<()>());
    std::thread::Builder::new().name(name.into()).spawn(run).expect("a thread can be started");
    handle
}

/// Runs a lane. Requests would wait for ever on one that had panicked, so that ends the process.
pub(super) fn spawn_vital(thread: &Handle, lane: impl Future<Output = ()> + Send + 'static) {
    let lane = thread.spawn(lane);
    thread.spawn(async move {
        if lane.await.is_err_and(|error| error.is_panic()) {
            std::process::exit(70);
        }
    });
}
