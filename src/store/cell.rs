//! How each domain value is kept in a column.

use std::{fmt::Display, sync::Arc};

use bytes::Bytes;
use sea_orm::{DbErr, Value};
use uuid::Uuid;

#[allow(clippy::wildcard_imports, reason = "this file lists nearly all of them")]
use crate::domain::*;

/// A value that is stored as an `S`.
pub(super) trait Cell<S>: Sized {
    fn store(&self) -> S;
    fn restore(stored: S) -> Result<Self, DbErr>;
}

impl<S, T: Cell<S>> Cell<Option<S>> for Option<T> {
    fn store(&self) -> Option<S> {
        self.as_ref().map(T::store)
    }

    fn restore(stored: Option<S>) -> Result<Self, DbErr> {
        stored.map(T::restore).transpose()
    }
}

/// One column of some rows. Most of a batch's columns are the same in every row, and such a one
/// has that value just once.
pub(super) struct Cells(pub Vec<Value>);

impl Cells {
    pub fn of<'a, S: Into<Value>, T: Cell<S> + PartialEq + 'a>(
        fields: impl ExactSizeIterator<Item = &'a T> + Clone,
    ) -> Self {
        let first = fields.clone().next();
        let count = if fields.clone().all(|field| Some(field) == first) { 1 } else { fields.len() };
        Self(fields.take(count).map(|field| field.store().into()).collect())
    }

    /// The cell of one row, which is asked for only once.
    pub fn take(&mut self, row: usize) -> Value {
        match &mut self.0[..] {
            [same] => same.clone(),
            each => std::mem::replace(&mut each[row], Value::Bool(None)),
        }
    }
}

fn unreadable(cause: impl Display) -> DbErr {
    DbErr::Type(format!("a stored value cannot be read: {cause}"))
}

macro_rules! cells {
    ($($($value:ty),+ => $stored:ty: $store:expr, $restore:expr;)+) => {$($(
        impl Cell<$stored> for $value {
            fn store(&self) -> $stored {
                let store: fn(&Self) -> $stored = $store;
                store(self)
            }

            fn restore(stored: $stored) -> Result<Self, DbErr> {
                let restore: fn($stored) -> Result<Self, DbErr> = $restore;
                restore(stored)
            }
        }
    )+)+};
}

cells! {
    i64 => i64: |number| *number, Ok;
    bool => bool: |flag| *flag, Ok;
    Uuid => Uuid: |id| *id, Ok;
    String => String: Clone::clone, Ok;
    u16 => i64: |number| (*number).into(), |number| number.try_into().map_err(unreadable);
    Bytes => Vec<u8>: |bytes| bytes.to_vec(), |bytes| Ok(bytes.into());
    Amount => i64: |amount| amount.0, |number| Ok(Self(number));
    Timestamp => i64: |time| time.micros(), |micros| Ok(Self::from_micros(micros));
    Secret => String: |secret| secret.expose().into(), |text| Ok(text.into());

    UserId, ActivityId, CouponId, OrderId, RuleId, Reference, Code, Name, Remark
        => String: |id| id.as_str().into(), |text| Ok(Self::trusted(text));

    Currency, Figure, ClaimState, Source, RedemptionState, OrderStatus, RewardState, EntryKind,
    EventType, Reason, Role, DeliveryState
        => String: ToString::to_string, |text| text.parse().map_err(unreadable);

    Arc<Terms>, Gift, Vec<RuleId>, Vec<Rebate>, Vec<Count>, Vec<EventType>, serde_json::Value
        => String: to_json, |text| serde_json::from_str(&text).map_err(unreadable);
}

fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("domain values have string keys and no floats")
}

/// `cells` is not empty.
pub(super) fn array(mut cells: Vec<Value>) -> Value {
    for cell in cells.iter_mut().filter(|cell| !cell.is_some()) {
        *cell = blank(cell).0;
    }
    Value::Array(cells[0].array_type(), Some(Box::new(cells)))
}

/// SeaORM cannot bind a NULL inside an array, so it travels as a value that no optional column
/// ever holds. This gives that value and its SQL.
pub(super) fn blank(like: &Value) -> (Value, &'static str) {
    match like {
        Value::BigInt(_) => (i64::MIN.into(), "'-9223372036854775808'"),
        Value::Uuid(_) => (Uuid::nil().into(), "'00000000-0000-0000-0000-000000000000'"),
        _ => (String::new().into(), "''"),
    }
}
