//! What a dry run of an import has to remember. The file is read twice: first to learn which later
//! chunk will ask for a row again, so that all the other rows can be forgotten at once.

use std::{
    collections::BTreeMap,
    hash::{BuildHasher, Hash, RandomState},
};

use super::{Books, Command, Keyed, Mark, Table};

#[derive(Default)]
pub struct Foresight {
    hasher: RandomState,
    /// The hash of each key with a chunk that names it. Two keys with one hash are harmless: a row
    /// is only handed on once more.
    uses: Vec<(u32, u32)>,
    foreseen: u32,
    current: u32,
    /// Changed rows, by the chunk that needs them next.
    kept: BTreeMap<u32, Books>,
}

impl Foresight {
    /// Takes note of the next chunk. Every chunk must be foreseen before the first is decided.
    pub fn foresee(&mut self, commands: &[Command]) {
        for command in commands {
            let keys = match command {
                Command::ImportClaim(row) => {
                    let code = row.code.as_ref().map(|code| self.hash(code.folded()));
                    [Some(self.hash(&row.user_id)), Some(self.hash(Some(row.origin()))), code]
                }
                Command::ReportOrder(report) => [Some(self.hash(&report.order_id)), None, None],
                _ => [None; 3],
            };
            self.uses.extend(keys.into_iter().flatten().map(|key| (key, self.foreseen)));
        }
        self.foreseen += 1;
    }

    /// Takes the books that one chunk has left, and returns those that the next starts with.
    /// Earnings are not kept, since no row is refused because of them.
    pub fn hand_on(&mut self, done: &Books) -> Books {
        if self.current == 0 {
            self.uses.sort_unstable();
        }
        self.current += 1;
        self.keep(&done.records, |row| row.user_id.clone(), |books, row| books.records.put(row));
        self.keep(&done.codes, Keyed::key, |books, row| books.codes.put(row));
        self.keep(&done.orders, Keyed::key, Books::put_order);
        self.keep(
            &done.claims,
            |row| row.origin,
            |books, row| {
                books.origins.extend(row.origin.map(|origin| (origin, row.id)));
                books.claims.put(row);
            },
        );
        Books {
            counters: done.counters.clone(),
            ..self.kept.remove(&self.current).unwrap_or_default()
        }
    }

    fn keep<R: Keyed + Clone, K: Hash>(
        &mut self,
        table: &Table<R>,
        key: fn(&R) -> K,
        put: fn(&mut Books, R),
    ) {
        for row in table.marked(Mark::Added).chain(table.marked(Mark::Changed)) {
            let key = self.hash(key(row));
            let next = self.uses.get(self.uses.partition_point(|&each| each < (key, self.current)));
            if let Some((_, chunk)) = next.filter(|(each, _)| *each == key) {
                put(self.kept.entry(*chunk).or_default(), row.clone());
            }
        }
    }

    fn hash(&self, key: impl Hash) -> u32 {
        (self.hasher.hash_one(key) >> 32) as u32
    }
}
