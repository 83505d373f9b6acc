//! What the tests stand on: real servers, the real binary, and ways to ask them things.
//!
//! Nothing here depends on the test harness, so a benchmark can include it with `#[path]`.

// Each program that includes this module uses another part of it.
#![allow(dead_code, unused_imports)]

mod answer;
mod app;
mod client;
pub mod data;
mod instance;
mod metrics;
pub mod servers;
mod wait;

pub use answer::{Answer, tally};
pub use app::{ADMIN_KEY, AppBuilder, TestApp};
pub use client::{Client, Request, at_once, until_not_busy};
pub use instance::Instance;
pub use metrics::Metrics;
pub use servers::{Backend, Database, Port, Process, Redis, Scratch, Server, Signal};
pub use wait::{eventually, eventually_within};
