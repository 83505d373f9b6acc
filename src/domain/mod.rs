//! The rules. Nothing here does I/O, reads a clock or awaits: [`decide`] takes the loaded
//! [`Books`] and a [`Command`], and returns an [`Outcome`] or a [`Problem`].

#[macro_use]
mod words;

mod access;
mod activity;
mod books;
mod checkout;
mod claim;
mod codes;
mod command;
mod event;
mod foresight;
mod ids;
mod issue;
mod lease;
mod ledger;
mod limits;
mod money;
mod order;
mod problem;
mod rebate;
mod reward;
mod terms;
mod time;
pub mod verify;
mod wants;

#[cfg(test)]
mod tests;

pub use access::*;
pub use activity::*;
pub use books::*;
pub use checkout::*;
pub use claim::*;
pub use codes::*;
pub use command::*;
pub use event::*;
pub use foresight::*;
pub use ids::*;
pub use issue::*;
pub use lease::*;
pub use ledger::*;
pub use limits::*;
pub use money::*;
pub use order::*;
pub use problem::*;
pub use rebate::*;
pub use reward::*;
pub use terms::*;
pub use time::*;
pub use verify::Verification;
pub use wants::*;
