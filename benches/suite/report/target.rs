//! A figure, or a ratio of two figures of one run, with the bound that it should keep.

use super::{Measure, Results, figure};

pub struct Target {
    row: String,
    measure: Measure,
    reference: Option<String>,
    bound: Option<Bound>,
}

#[derive(Clone, Copy)]
enum Bound {
    AtLeast(f64),
    AtMost(f64),
}

impl Target {
    pub fn new(measure: Measure, row: &str) -> Self {
        Self { row: row.to_owned(), measure, reference: None, bound: None }
    }

    /// Makes it a ratio to the same measure of another row.
    pub fn over(mut self, reference: &str) -> Self {
        self.reference = Some(reference.to_owned());
        self
    }

    pub fn at_least(mut self, least: f64) -> Self {
        self.bound = Some(Bound::AtLeast(least));
        self
    }

    pub fn at_most(mut self, most: f64) -> Self {
        self.bound = Some(Bound::AtMost(most));
        self
    }

    /// What is measured, what it is compared with, the figure, the bound and the verdict.
    pub(super) fn cells(&self, results: &Results) -> [String; 6] {
        let value = self.value(results);
        let times = if self.reference.is_some() { "×" } else { "" };
        let bound = match self.bound {
            Some(Bound::AtLeast(least)) => format!("≥ {least}{times}"),
            Some(Bound::AtMost(most)) => format!("≤ {most}{times}"),
            None => String::new(),
        };
        let verdict = match (value, self.bound) {
            (None, _) => "not measured",
            (_, None) => "",
            (Some(value), Some(Bound::AtLeast(least))) if value >= least => "met",
            (Some(value), Some(Bound::AtMost(most))) if value <= most => "met",
            _ => "**missed**",
        };
        [
            self.row.clone(),
            self.reference.clone().unwrap_or_default(),
            self.measure.label().to_owned(),
            value.map(|value| figure(value) + times).unwrap_or_default(),
            bound,
            verdict.to_owned(),
        ]
    }

    fn value(&self, results: &Results) -> Option<f64> {
        let median = |row| results.median(row, self.measure);
        let divisor = self.reference.as_deref().map_or(Some(1.0), median)?;
        Some(median(&self.row)? / divisor)
    }
}
