//! Decides commands without storing anything: dry runs, and "could this user claim now?".

use super::Engine;
use crate::{
    domain::{Command, Decision, Desk, Foresight, FreshIds, Name, Problem, Wants, decide},
    store::Loaded,
};

/// It remembers what its commands would have changed, so later ones meet the stock they left.
pub struct Rehearsal<'a> {
    engine: &'a Engine,
    loaded: Loaded,
    ids: FreshIds,
}

impl Engine {
    pub fn rehearse(&self) -> Rehearsal<'_> {
        Rehearsal { engine: self, loaded: Loaded::default(), ids: FreshIds::new(rand::random()) }
    }
}

impl Rehearsal<'_> {
    pub async fn run_all(&mut self, commands: &[Command]) -> Result<Vec<Decision>, Problem> {
        let mut wants = Wants::default();
        for command in commands {
            wants.add(command);
        }
        self.engine.store.peek(wants, &mut self.loaded).await?;
        let Loaded { books, now, .. } = &mut self.loaded;
        let actor = &Name::trusted("rehearsal");
        let mut desk =
            Desk { books, now: *now, ids: &mut self.ids, actor, trace_id: uuid::Uuid::nil() };
        let decisions = commands.iter().map(|command| decide(&mut desk, command)).collect();
        books.events.clear();
        books.ledger.clear();
        Ok(decisions)
    }

    /// Drops the rows that the rest of a long dry run will not ask for.
    pub fn forget(&mut self, foresight: &mut Foresight) {
        self.loaded.books = foresight.hand_on(&self.loaded.books);
    }
}
