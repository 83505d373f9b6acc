//! What one run measured, and the medians of many.

use std::collections::BTreeMap;
use std::fmt;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Measure {
    /// Successful requests a second; for a job or a batch, items a second.
    Rate,
    P50,
    P99,
    Slowest,
    /// The length of a job.
    Seconds,
    /// The service's own processor time for each success, without the database's or Redis's.
    Processor,
    Memory,
    /// Late memory over early memory.
    Growth,
    Shed,
}

impl Measure {
    pub const ALL: [Self; 9] = [
        Self::Rate,
        Self::P50,
        Self::P99,
        Self::Slowest,
        Self::Seconds,
        Self::Processor,
        Self::Memory,
        Self::Growth,
        Self::Shed,
    ];

    pub fn label(self) -> &'static str {
        match self {
            Self::Rate => "Rate/s",
            Self::P50 => "P50 ms",
            Self::P99 => "P99 ms",
            Self::Slowest => "Slowest ms",
            Self::Seconds => "Seconds",
            Self::Processor => "CPU µs each",
            Self::Memory => "Peak MB",
            Self::Growth => "Memory growth",
            Self::Shed => "429 or 503",
        }
    }
}

#[derive(Default)]
pub struct Sample(BTreeMap<Measure, f64>);

impl Sample {
    pub fn with(mut self, measure: Measure, value: f64) -> Self {
        self.0.insert(measure, value);
        self
    }

    /// Turns figures for each request into figures for each item in one.
    pub fn with_items_each(mut self, items: usize) -> Self {
        self.0.entry(Measure::Rate).and_modify(|rate| *rate *= items as f64);
        self.0.entry(Measure::Processor).and_modify(|time| *time /= items as f64);
        self
    }
}

impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let part =
            |(measure, value): (&Measure, &f64)| format!("{} {}", measure.label(), figure(*value));
        f.write_str(&self.0.iter().map(part).collect::<Vec<_>>().join("; "))
    }
}

#[derive(Default)]
pub struct Results {
    /// In the order in which they first ran.
    rows: Vec<(String, Vec<Sample>)>,
    /// The trials that failed a check.
    pub failed: Vec<String>,
}

impl Results {
    pub fn add(&mut self, row: String, sample: Sample) {
        match self.rows.iter_mut().find(|(name, _)| *name == row) {
            Some((_, samples)) => samples.push(sample),
            None => self.rows.push((row, vec![sample])),
        }
    }

    pub fn rows(&self) -> impl Iterator<Item = &str> {
        self.rows.iter().map(|(name, _)| name.as_str())
    }

    /// One value for each run, least first.
    pub fn values(&self, row: &str, measure: Measure) -> Vec<f64> {
        let named = self.rows.iter().filter(|(name, _)| name == row);
        let samples = named.flat_map(|(_, samples)| samples);
        let mut values: Vec<_> = samples.filter_map(|s| s.0.get(&measure).copied()).collect();
        values.sort_by(f64::total_cmp);
        values
    }

    pub fn median(&self, row: &str, measure: Measure) -> Option<f64> {
        let values = self.values(row, measure);
        let last = values.len().checked_sub(1)?;
        Some(values[last / 2].midpoint(values[last.div_ceil(2)]))
    }
}

/// At least three digits.
pub fn figure(value: f64) -> String {
    match value {
        0.0 => "0".to_owned(),
        ..10.0 => format!("{value:.2}"),
        ..100.0 => format!("{value:.1}"),
        _ => grouped(value),
    }
}

/// A whole number, with commas between thousands.
pub fn grouped(value: f64) -> String {
    let mut digits = format!("{value:.0}");
    for at in (1..digits.len().saturating_sub(2)).rev().step_by(3) {
        digits.insert(at, ',');
    }
    digits
}
