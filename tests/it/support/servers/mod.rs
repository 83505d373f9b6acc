//! Real database and Redis servers on free loopback ports, which end with their owner.
//!
//! To try other builds, set `TEST_POSTGRES_BIN` (the directory of `initdb` and `postgres`),
//! `TEST_MYSQLD` or `TEST_REDIS_SERVER` (the programs themselves).

mod database;
pub mod mysql;
mod port;
pub mod postgres;
mod process;
mod redis;
mod scratch;
mod server;

pub use database::{Backend, Database, PASSWORD, administer, connect};
pub use nix::sys::signal::Signal;
pub use port::Port;
pub use process::Process;
pub use redis::Redis;
pub use scratch::Scratch;
pub use server::Server;
