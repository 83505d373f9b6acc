//! Black-box tests: the real binary, over HTTP, on real servers. One module a topic.
//!
//! A test that needs PostgreSQL, MySQL or Redis is `#[ignore]`d; `scripts/test` runs them all.

#[macro_use]
mod matrix;
mod support;

mod activities;
mod api_keys;
mod backup;
mod bad_input;
mod checkout;
mod cli;
mod connections;
mod console;
mod events;
mod faults;
mod files;
mod idempotency;
mod lifecycle;
mod limits;
mod monitoring;
mod orders;
mod plans;
mod races;
mod rate_limits;
mod readme;
mod servers;
mod settings;
mod signatures;
mod tokens;
mod unlocking;
mod verify;
mod webhooks;
