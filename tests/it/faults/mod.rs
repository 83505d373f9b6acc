//! The promises under faults, tested from outside.
//!
//! Each test starts a deployment ([`rig`]), keeps clients busy on it, injects one kind of fault
//! and proves that it happened. It then heals the deployment and hands what the clients heard
//! ([`history`]) and what is stored ([`state`]) to the [`checker`].
//!
//! `FAULTS_SEED` seeds the clients. `FAULTS_TRAFFIC` is how many successes they make before,
//! during and after a fault. `scripts/faults` is the long run.

mod campaigns;
mod checker;
mod history;
mod rig;
mod state;

mod commits;
mod database;
mod failover;
mod figures;
mod instances;
mod redis;
