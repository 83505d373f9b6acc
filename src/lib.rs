//! Couponce hands out coupons, rewards and rebates exactly once. Start at `docs/architecture.md`.
//!
//! Imports run one way: `cli`, `http`, `console`, `workers` → `engine` → `store`, `guard`,
//! `wire`, `files` → `domain`.

#[macro_use]
pub mod domain;

pub mod cli;
pub mod console;
pub mod engine;
pub mod files;
pub mod guard;
pub mod http;
pub mod store;
pub mod telemetry;
pub mod wire;
pub mod workers;
