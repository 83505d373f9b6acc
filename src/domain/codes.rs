//! A coupon's pool of codes.

use serde_json::json;
use uuid::Uuid;

use super::{
    ActivityId, Books, Code, CodeUse, Counter, CouponId, Decision, Desk, EventType, Outcome,
    Problem, Reason, keyed,
};

impl Code {
    /// The spelling under which codes are compared, since they ignore letter case.
    pub fn folded(&self) -> Self {
        // One letter for one, so that the length stays within the column's.
        let upper = |letter: char| match letter.to_uppercase() {
            mut upper if upper.len() == 1 => upper.next().unwrap_or(letter),
            _ => letter,
        };
        Self::trusted(self.as_str().chars().map(upper).collect::<String>())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PoolCode {
    pub folded: Code,
    pub code: Code,
    pub activity_id: ActivityId,
    pub coupon_id: CouponId,
    /// Codes are assigned in this order, so finding a free one never scans the used ones.
    pub position: i64,
    pub claim_id: Option<Uuid>,
}

keyed!(PoolCode, folded: Code);

impl Books {
    pub fn load_free_code(&mut self, code: PoolCode) {
        let place = (code.activity_id.clone(), code.coupon_id.clone(), code.position);
        self.free_codes.insert(place, code.folded.clone());
        self.codes.load(code);
    }

    /// Finds the pool's first free code, and moves the counter's cursor up to it.
    pub(super) fn next_free_code(&self, counter: &mut Counter) -> Result<Code, Problem> {
        if counter.codes_free == 0 {
            return Err(Reason::SoldOut.into());
        }
        let place = |position| (counter.activity_id.clone(), counter.coupon_id.clone(), position);
        let free = (self.free_codes.range(place(counter.next_code)..place(i64::MAX)))
            .filter_map(|(_, folded)| self.codes.get(folded))
            .find(|code| code.claim_id.is_none())
            // The pool has more than this batch loaded, so "sold out" would be untrue.
            .ok_or(Reason::Busy)?;
        counter.next_code = free.position;
        Ok(free.code.clone())
    }

    /// Ties a free or new code to a claim, and returns it as the pool spells it.
    pub(super) fn take_code(&mut self, counter: &mut Counter, code: Code, claim_id: Uuid) -> Code {
        if let Some(pooled) = self.codes.edit(&code.folded()) {
            counter.codes_free -= 1;
            pooled.claim_id = Some(claim_id);
            return pooled.code.clone();
        }
        self.codes.put(PoolCode { claim_id: Some(claim_id), ..counter.append(&code) });
        code
    }
}

impl Counter {
    fn append(&mut self, code: &Code) -> PoolCode {
        self.codes_added += 1;
        PoolCode {
            folded: code.folded(),
            code: code.clone(),
            activity_id: self.activity_id.clone(),
            coupon_id: self.coupon_id.clone(),
            position: self.codes_added,
            claim_id: None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct AddCodes {
    pub activity_id: ActivityId,
    pub coupon_id: CouponId,
    pub codes: Vec<Code>,
}

/// What became of one code that was offered to a pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CodeFate {
    Added,
    Duplicate,
    InAnotherPool,
}

pub(super) fn add(desk: &mut Desk, add: &AddCodes) -> Decision {
    let coupon = desk.books.activity(&add.activity_id)?.terms.coupon(&add.coupon_id)?;
    if coupon.offer.codes == CodeUse::None {
        let rule = "of this coupon is `none`: set it to `assigned` or `required` first";
        return Err(Problem::invalid("codes", rule));
    }
    let mut counter = desk.books.counter(&add.activity_id, &add.coupon_id);
    let before = counter.codes_added;
    let fates = add.codes.iter().map(|code| match desk.books.codes.get(&code.folded()) {
        Some(known)
            if (&known.activity_id, &known.coupon_id) == (&add.activity_id, &add.coupon_id) =>
        {
            CodeFate::Duplicate
        }
        Some(_) => CodeFate::InAnotherPool,
        None => {
            let new = counter.append(code);
            desk.books.codes.put(new.clone());
            desk.books.load_free_code(new);
            CodeFate::Added
        }
    });
    let fates = fates.collect();
    let added = counter.codes_added - before;
    if added > 0 {
        counter.codes_free += added;
        desk.books.counters.put(counter);
        let data = json!({"coupon_id": add.coupon_id, "added": added});
        desk.record(EventType::CodesAdded).activity(&add.activity_id).data(data);
    }
    Ok(Outcome::Codes(fates))
}
