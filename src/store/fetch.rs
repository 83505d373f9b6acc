//! Looks up many keys in many tables, in one round trip.

use std::time::Duration;

use sea_orm::{ConnectionTrait, DbBackend, DbErr, QueryResult, Value};

use super::{
    lookup::{self, CLOCK_AT, Lookup},
    tables::Stored,
};
use crate::domain::{Books, Receipt, Table, Timestamp};

/// What has been read so far.
#[derive(Default)]
pub struct Loaded {
    pub books: Books,
    pub receipts: Table<Receipt>,
    /// The database's clock at the last fetch that asked for it.
    pub now: Timestamp,
    /// How long the fetch took that looked for earlier answers and records.
    pub check_time: Duration,
}

/// Takes a result row, and the places of its table's columns in it.
type Sink = Box<dyn Fn(&mut Loaded, &QueryResult, &[usize]) -> Result<(), DbErr> + Send + Sync>;

#[derive(Default)]
pub(super) struct Fetch {
    lookups: Vec<Lookup>,
    sinks: Vec<Sink>,
    clock: bool,
}

impl Fetch {
    /// Hands `sink` each row that meets `condition` for some key, whose parts fill in its `?`s.
    pub fn rows<R: Stored, const PARTS: usize>(
        &mut self,
        condition: &'static str,
        keys: impl IntoIterator<Item = [Value; PARTS]>,
        sink: fn(&mut Loaded, R),
    ) -> &mut Self {
        let (mut parts, mut count) = ([const { Vec::new() }; PARTS], 0);
        for key in keys {
            parts.iter_mut().zip(key).for_each(|(part, value)| part.push(value));
            count += 1;
        }
        if count > 0 {
            self.lookups.push(Lookup { shape: R::shape(), condition, count, keys: parts.into() });
            self.sinks.push(Box::new(move |loaded, row, places| {
                R::read(row, places.iter().copied()).map(|row| sink(loaded, row))
            }));
        }
        self
    }

    pub fn clock(&mut self) -> &mut Self {
        self.clock = true;
        self
    }

    pub async fn run(&mut self, db: &impl ConnectionTrait, into: &mut Loaded) -> Result<(), DbErr> {
        let Self { lookups, sinks, mut clock } = std::mem::take(self);
        let backend = db.get_database_backend();
        if clock && backend == DbBackend::Sqlite {
            (into.now, clock) = (jiff::Timestamp::now().into(), false);
        }
        let (statements, places) = lookup::plan(backend, lookups, clock);
        for statement in statements {
            for row in db.query_all_raw(statement).await? {
                let part = row.try_get_by_index::<i32>(0)?.unsigned_abs() as usize;
                match sinks.get(part) {
                    Some(sink) => sink(into, &row, &places[part])?,
                    None => into.now = Timestamp::from_micros(row.try_get_by_index(CLOCK_AT)?),
                }
            }
        }
        Ok(())
    }
}

/// One-part keys from ids.
pub(super) fn texts<'a, T: ToString + 'a>(
    ids: impl IntoIterator<Item = &'a T>,
) -> impl Iterator<Item = [Value; 1]> {
    ids.into_iter().map(|id| [id.to_string().into()])
}

pub(super) fn uuids<'a>(
    ids: impl IntoIterator<Item = &'a uuid::Uuid>,
) -> impl Iterator<Item = [Value; 1]> {
    ids.into_iter().map(|id| [(*id).into()])
}

/// The one key of a condition that has no `?`.
pub(super) const NO_KEY: [[Value; 0]; 1] = [[]];
