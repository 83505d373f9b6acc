//! The lanes' own thread. A lane that shared the HTTP workers would wait behind hundreds of
//! requests at each step of a transaction, with the database idle and the row lock held.

use tokio::runtime::{Builder, Handle};

/// It runs until the process ends.
pub(super) fn start() -> Handle {
    let runtime =
        Builder::new_current_thread().enable_all().build().expect("a runtime can be built");
    let handle = runtime.handle().clone();
    let run = move || runtime.block_on(std::future::pending::<()>());
    std::thread::Builder::new().name("lanes".into()).spawn(run).expect("a thread can be started");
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
