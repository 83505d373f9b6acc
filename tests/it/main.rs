//! Black-box tests: the real binary, over HTTP, on real servers. One module a topic.
//!
//! A test that needs PostgreSQL, MySQL or Redis is `#[ignore]`d; `scripts/test` runs them all.

#[macro_use]
mod matrix;
mod support;

mod cli;
mod console;
mod files;
mod monitoring;
mod readme;
mod servers;
