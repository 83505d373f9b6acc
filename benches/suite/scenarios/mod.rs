//! The scenarios: which trials each one runs, and what it expects of their figures.

mod claims;
mod features;

use anyhow::Context;

use crate::report::{Measure, Target};
use crate::trials::Trial;

pub struct Scenario {
    name: &'static str,
    trials: Vec<Trial>,
    pub targets: Vec<Target>,
}

impl Scenario {
    fn new(name: &'static str) -> Self {
        Self { name, trials: Vec::new(), targets: Vec::new() }
    }

    fn run(mut self, trial: &Trial) -> Self {
        self.trials.push(trial.clone());
        self
    }

    fn expect(mut self, target: Target) -> Self {
        self.targets.push(target);
        self
    }

    /// Runs both, and expects `trial` to reach `least` times the rate of `reference`.
    fn race(self, trial: &Trial, least: f64, reference: &Trial) -> Self {
        let ratio = Target::new(Measure::Rate, &trial.name).over(&reference.name);
        self.run(trial).run(reference).expect(ratio.at_least(least))
    }
}

/// They take many minutes each, so `all` leaves them out.
const BY_NAME_ONLY: [&str; 2] = ["stored", "soak"];

fn every() -> Vec<Scenario> {
    claims::scenarios().into_iter().chain(features::scenarios()).collect()
}

pub fn help() -> String {
    let names: Vec<_> = every().iter().map(|scenario| scenario.name).collect();
    format!("Scenarios: {}", names.join(", "))
}

pub fn named(names: &[String]) -> anyhow::Result<Vec<Scenario>> {
    let mut scenarios = every();
    for name in names.iter().filter(|name| *name != "all") {
        let known = scenarios.iter().find(|scenario| scenario.name == name);
        known.with_context(|| format!("there is no scenario `{name}`. {}", help()))?;
    }
    let asked = |wanted| names.iter().any(|name| name == wanted);
    scenarios.retain(|s| asked(s.name) || asked("all") && !BY_NAME_ONLY.contains(&s.name));
    Ok(scenarios)
}

/// A trial that several scenarios share is listed once.
pub fn trials(scenarios: &[Scenario]) -> Vec<Trial> {
    let mut trials: Vec<Trial> = Vec::new();
    for trial in scenarios.iter().flat_map(|scenario| &scenario.trials) {
        if trials.iter().all(|listed| listed.name != trial.name) {
            trials.push(trial.clone());
        }
    }
    trials
}
