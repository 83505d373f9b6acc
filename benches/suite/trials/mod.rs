//! A trial sets one thing up, measures it, and checks the successes against what was stored.

pub mod baselines;
pub mod bulk;
pub mod checkout;
pub mod claims;
pub mod orders;
mod seed;
pub mod stored;
mod subject;

use std::rc::Rc;

use futures_util::future::LocalBoxFuture;

use crate::report::Sample;
use crate::rig::Rig;

pub const SALE: &str = "spring-sale";
pub const COUPON: &str = "five";
/// Limited, so that it has to be counted, but more than any run can take.
pub const STOCK: i64 = 1_000_000_000;

/// The samples of a trial that measures several things, each under the name of its part.
pub type Parts = Vec<(&'static str, Sample)>;

type Body = dyn Fn(&Rig) -> LocalBoxFuture<'_, Parts>;

#[derive(Clone)]
pub struct Trial {
    pub name: String,
    /// Whether it runs only in the first `--long-rounds` rounds.
    pub long: bool,
    /// Whether it is in the chart.
    pub headline: bool,
    body: Rc<Body>,
}

impl Trial {
    pub fn new(name: &str, body: impl AsyncFn(&Rig) -> Sample + Copy + 'static) -> Self {
        Self::in_parts(name, async move |rig| vec![("", body(rig).await)])
    }

    pub fn in_parts(name: &str, body: impl AsyncFn(&Rig) -> Parts + Copy + 'static) -> Self {
        Self {
            name: name.to_owned(),
            long: false,
            headline: false,
            body: Rc::new(move |rig| Box::pin(async move { body(rig).await })),
        }
    }

    pub fn long(self) -> Self {
        Self { long: true, ..self }
    }

    pub fn headline(self) -> Self {
        Self { headline: true, ..self }
    }

    /// The name under which a part is reported.
    pub fn row(&self, part: &str) -> String {
        match part {
            "" => self.name.clone(),
            _ => format!("{}: {part}", self.name),
        }
    }

    pub async fn run(&self, rig: &Rig) -> Vec<(String, Sample)> {
        let parts = (self.body)(rig).await.into_iter();
        parts.map(|(part, sample)| (self.row(part), sample)).collect()
    }
}
