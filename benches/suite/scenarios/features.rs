//! The scenarios of everything around a claim: tokens, checkout, orders and bulk jobs.

use super::Scenario;
use super::claims::hot;
use crate::report::Measure::{Memory, Rate};
use crate::report::{Sample, Target, grouped};
use crate::rig::Rig;
use crate::trials::{Trial, bulk, checkout, claims, orders};

pub fn scenarios() -> Vec<Scenario> {
    let stream = Sizes::of("Stream of # orders", 10_000, orders::streamed);
    let grant = Sizes::of("Grant to # users", 100_000, bulk::grant);
    let redemptions =
        Trial::new("Redemptions", async |rig| checkout::spend(rig, "redeem", "redeemed").await);
    let holds = Trial::new("Holds", async |rig| checkout::spend(rig, "hold", "held").await);
    vec![
        Scenario::new("tokens")
            .race(&Trial::new("Claims with tokens", claims::with_tokens), 0.85, &hot())
            .grow(&Sizes::of("Tokens, # to a request", 10, claims::token_issue)),
        Scenario::new("checkout")
            .race(&redemptions, 0.6, &hot())
            .run(&holds.long())
            .grow(&Sizes::of("Quotes, # coupons to a wallet", 5, checkout::quotes)),
        Scenario::new("orders")
            .race(&Trial::new("Orders", orders::singly), 0.6, &hot())
            .grow(&Sizes::of("Orders, # to a batch", 100, orders::in_batches)),
        Scenario::new("stream").grow(&stream).race(&stream.tenfold, 1.0, &hot()),
        Scenario::new("grants")
            .grow(&grant)
            .race(&grant.tenfold, 2.0, &hot())
            .expect(Target::new(Memory, &grant.tenfold.name).at_most(300.0)),
        codes(),
        Scenario::new("imports")
            .grow(&Sizes::of("Import of # claims", 10_000, bulk::import_claims))
            .grow(&Sizes::of("Import of # orders", 10_000, orders::imported)),
        Scenario::new("exports").grow(&Sizes::of("Export of # claims", 10_000, bulk::export)),
        Scenario::new("webhooks").grow(&Sizes::of("Webhooks for # claims", 2000, bulk::webhooks)),
        Scenario::new("verify").grow(&Sizes::of("Verify # claims", 10_000, bulk::verify)),
    ]
}

fn codes() -> Scenario {
    let pool =
        |name: &str, size| Trial::in_parts(name, async move |rig| bulk::code_pool(rig, size).await);
    let pools = Sizes::new("Pool of # codes", 100_000, pool);
    Scenario::new("codes").grow_part(&pools, bulk::LOADING).grow_part(&pools, bulk::CLAIMS)
}

/// One trial at the usual size, and at ten times that.
struct Sizes {
    usual: Trial,
    tenfold: Trial,
}

impl Sizes {
    /// `#` in the name stands for the size.
    fn new(name: &str, usual: usize, trial: impl Fn(&str, usize) -> Trial) -> Self {
        let sized = |size| trial(&name.replace('#', &grouped(size as f64)), size).long();
        Self { usual: sized(usual), tenfold: sized(10 * usual) }
    }

    fn of(
        name: &str,
        usual: usize,
        body: impl AsyncFn(&Rig, usize) -> Sample + Copy + 'static,
    ) -> Self {
        Self::new(name, usual, |name, size| {
            Trial::new(name, async move |rig| body(rig, size).await)
        })
    }
}

impl Scenario {
    /// Expects time and memory to grow no faster than the work.
    fn grow(self, sizes: &Sizes) -> Self {
        self.grow_part(sizes, "")
    }

    fn grow_part(self, Sizes { usual, tenfold }: &Sizes, part: &str) -> Self {
        let ratio = |measure| Target::new(measure, &tenfold.row(part)).over(&usual.row(part));
        self.run(usual)
            .run(tenfold)
            .expect(ratio(Rate).at_least(1.0))
            .expect(ratio(Memory).at_most(10.0))
    }
}
