//! Money: exact figures as callers write them, and amounts in a currency's minor unit.

use std::{fmt, ops, str::FromStr};

use rust_decimal::{Decimal, RoundingStrategy, prelude::ToPrimitive};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::value::RawValue;
use utoipa::openapi::{ObjectBuilder, RefOr, Schema, Type, schema::SchemaType};

use super::Problem;

/// An exact decimal number, not yet tied to a currency.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Figure(Decimal);

impl Figure {
    pub fn is_positive(self) -> bool {
        self.0 > Decimal::ZERO
    }

    /// For a chart, never for arithmetic.
    pub fn approximately(self) -> f64 {
        self.0.to_f64().unwrap_or(f64::NAN)
    }
}

impl FromStr for Figure {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, "0"));
        let digits = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
        if !digits(whole) || !digits(fraction) {
            return Err("must be a plain decimal number, such as \"19.99\"".into());
        }
        Decimal::from_str_exact(text)
            .ok()
            .filter(|number| number.abs() < Decimal::from(Amount::LIMIT.0))
            .map(|number| Self(number.normalize()))
            .ok_or_else(|| "has too many digits".into())
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Serialize for Figure {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Figure {
    /// Reads the raw JSON, so that a number never passes through a float.
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let raw = Box::<RawValue>::deserialize(input)?;
        raw.get().trim_matches('"').parse().map_err(de::Error::custom)
    }
}

impl utoipa::PartialSchema for Figure {
    fn schema() -> RefOr<Schema> {
        ObjectBuilder::new()
            .schema_type(SchemaType::from_iter([Type::String, Type::Number]))
            .pattern(Some(r"^-?[0-9]+(\.[0-9]+)?$"))
            .description(Some("An exact decimal number. It always goes out as a string."))
            .examples(["19.99"])
            .into()
    }
}

impl utoipa::ToSchema for Figure {}

/// A number of minor units, such as cents.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Amount(pub i64);

impl Amount {
    pub const ZERO: Self = Self(0);
    /// Every single amount is below this.
    pub const LIMIT: Self = Self(1_000_000_000_000_000);
    /// Totals are kept below this, well inside a BIGINT.
    pub const TOTAL_LIMIT: Self = Self(1_000_000_000_000_000_000);

    /// `self × part ÷ whole`, rounded half up. None of them is negative, and `part <= whole`.
    pub fn share(self, part: Self, whole: Self) -> Self {
        // The product can pass the 96 bits of a `Decimal`.
        let (product, whole) = (i128::from(self.0) * i128::from(part.0), i128::from(whole.0));
        let share = (2 * product + whole).checked_div(2 * whole).unwrap_or(0);
        Self(i64::try_from(share).unwrap_or(self.0))
    }

    pub fn capped(self, cap: Option<Self>) -> Self {
        cap.map_or(self, |cap| self.min(cap))
    }

    fn rounded(minor_units: Decimal) -> Self {
        let whole = minor_units.round_dp_with_strategy(0, RoundingStrategy::MidpointAwayFromZero);
        Self(whole.to_i64().unwrap_or(i64::MAX))
    }
}

impl ops::Add for Amount {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl ops::AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl ops::Neg for Amount {
    type Output = Self;

    fn neg(self) -> Self {
        Self(self.0.saturating_neg())
    }
}

impl ops::Sub for Amount {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl std::iter::Sum for Amount {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, ops::Add::add)
    }
}

/// A percentage above 0 and up to 100, with at most four decimals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Percent(Figure);

impl Percent {
    pub fn new(field: &str, figure: Figure) -> Result<Self, Problem> {
        if !figure.is_positive() || figure.0 > Decimal::ONE_HUNDRED || figure.0.scale() > 4 {
            let rule = "must be above 0 and at most 100, with at most 4 decimals";
            return Err(Problem::invalid(field, rule));
        }
        Ok(Self(figure))
    }

    pub fn of(self, amount: Amount) -> Amount {
        Amount::rounded(Decimal::from(amount.0) * self.0.0 / Decimal::ONE_HUNDRED)
    }

    pub fn figure(self) -> Figure {
        self.0
    }
}

/// An ISO 4217 currency that has a minor unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, utoipa::ToSchema)]
#[schema(value_type = String, pattern = "^[A-Za-z]{3}$", examples("CNY"))]
pub struct Currency((&'static str, u16));

impl Currency {
    pub fn as_str(self) -> &'static str {
        self.0.0
    }

    fn decimals(self) -> u32 {
        self.0.1.into()
    }

    /// The amount that `figure` is, of either sign. Nothing is rounded.
    pub fn signed(self, field: &str, figure: Figure) -> Result<Amount, Problem> {
        if figure.0.scale() > self.decimals() {
            let rule = format!("has more than the {} decimals of {self}", self.decimals());
            return Err(Problem::invalid(field, rule));
        }
        Some(self.nearest(figure))
            .filter(|amount| (-Amount::LIMIT).0 < amount.0 && *amount < Amount::LIMIT)
            .ok_or_else(|| Problem::invalid(field, "is too large"))
    }

    /// Like [`Self::signed`], for an amount of zero or more.
    pub fn amount(self, field: &str, figure: Figure) -> Result<Amount, Problem> {
        match self.signed(field, figure)? {
            Amount(..0) => Err(Problem::invalid(field, "must not be negative")),
            amount => Ok(amount),
        }
    }

    /// Like [`Self::signed`], for an amount above zero.
    pub fn positive(self, field: &str, figure: Figure) -> Result<Amount, Problem> {
        match self.signed(field, figure)? {
            Amount(..=0) => Err(Problem::invalid(field, "must be above zero")),
            amount => Ok(amount),
        }
    }

    /// For a figure that was accepted before its currency was known.
    pub fn nearest(self, figure: Figure) -> Amount {
        Amount::rounded(figure.0 * Decimal::from(10_i64.pow(self.decimals())))
    }

    /// The amount with all of this currency's decimals, as it goes out.
    pub fn figure(self, amount: Amount) -> Figure {
        Figure(Decimal::new(amount.0, self.decimals()))
    }
}

impl FromStr for Currency {
    type Err = String;

    fn from_str(code: &str) -> Result<Self, String> {
        iso_currency::Currency::from_code(&code.to_ascii_uppercase())
            .and_then(|currency| Some(Self((currency.code(), currency.exponent()?))))
            .ok_or_else(|| "must be an ISO 4217 currency code, such as \"CNY\"".into())
    }
}

impl fmt::Display for Currency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

serde_as_text!(Currency);
