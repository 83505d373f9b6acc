//! The scenarios of the claim path.

use std::convert::identity;

use super::Scenario;
use crate::load::Load;
use crate::report::Measure::{Growth, Memory, P50, P99, Rate, Slowest};
use crate::report::Target;
use crate::rig::Setup;
use crate::support::Backend;
use crate::trials::{Trial, baselines, claims, stored};

const THREE_REDIS: Setup = Setup { redis_nodes: 3, ..Setup::USUAL };
const MYSQL: Setup = Setup { backend: Backend::MySql, ..Setup::USUAL };
const SQLITE: Setup = Setup { backend: Backend::Sqlite, redis_nodes: 0, ..Setup::USUAL };
const DISTANT: Setup = Setup { distant: true, ..Setup::USUAL };

pub fn scenarios() -> Vec<Scenario> {
    let sqlite = couponce("SQLite", SQLITE, identity).headline();
    let two = Trial::new("Couponce, two instances", claims::two_instances);
    let tenfold = |load: Load| Load { connections: 10 * load.connections, ..load };
    let overloaded = couponce("ten times the connections", Setup::USUAL, tenfold);
    let observed = Trial::new("Logs, scrapes and 1% of traces", claims::observed);
    let unobserved = Trial::new("No logs, scrapes or traces", claims::unobserved);
    vec![
        headline(),
        against_textbook("three-redis", "three Redis nodes", THREE_REDIS, 9.0),
        against_textbook("mysql", "MySQL", MYSQL, 6.0),
        Scenario::new("sqlite").race(&sqlite, 1.0, &hot()),
        against_textbook("distant", "1 ms away", DISTANT, 30.0),
        refusals(),
        one_connection(),
        activities(),
        Scenario::new("two-instances").race(&two, 0.8, &hot()),
        Scenario::new("overload").race(&overloaded, 0.8, &hot()),
        Scenario::new("telemetry").race(&observed, 0.9, &unobserved),
        open_loop(),
        reads(),
        many_stored(),
        soak(),
    ]
}

/// The claim rate, which most other figures are compared with.
pub fn hot() -> Trial {
    couponce("PostgreSQL", Setup::USUAL, identity).headline()
}

fn couponce(variant: &str, setup: Setup, shape: fn(Load) -> Load) -> Trial {
    let name = format!("Couponce, {variant}");
    Trial::new(&name, async move |rig| claims::hot(rig, setup, shape).await)
}

fn textbook(variant: &str, setup: Setup, shape: fn(Load) -> Load) -> Trial {
    let name = format!("Textbook, {variant}");
    Trial::new(&name, async move |rig| baselines::textbook(rig, setup, shape).await)
}

fn headline() -> Scenario {
    let (hot, textbook) = (hot(), textbook("PostgreSQL", Setup::USUAL, identity).headline());
    let lua = Trial::new("Redis script (not durable)", baselines::lua).headline();
    Scenario::new("hot")
        .race(&hot, 12.0, &textbook)
        .expect(Target::new(P99, &hot.name).over(&textbook.name).at_most(0.2))
        .run(&lua)
        .expect(Target::new(Rate, &hot.name).over(&lua.name))
}

fn against_textbook(name: &'static str, variant: &str, setup: Setup, least: f64) -> Scenario {
    let ours = couponce(variant, setup, identity).headline();
    Scenario::new(name).race(&ours, least, &textbook(variant, setup, identity).headline())
}

fn refusals() -> Scenario {
    let idle = Trial::new("A handler that does nothing", baselines::idle);
    Scenario::new("refusals").race(&Trial::new("Sold out", claims::sold_out), 0.5, &idle).race(
        &Trial::new("Replay of one key", claims::replay),
        0.6,
        &idle,
    )
}

fn one_connection() -> Scenario {
    let alone = |load: Load| Load { connections: 1, length: load.length / 2, ..load };
    let ours = couponce("one connection", Setup::USUAL, alone);
    let theirs = textbook("one connection", Setup::USUAL, alone);
    let ratio = Target::new(P50, &ours.name).over(&theirs.name);
    Scenario::new("one-connection").run(&ours).run(&theirs).expect(ratio.at_most(1.3))
}

fn activities() -> Scenario {
    let spread =
        |name, skew| Trial::new(name, async move |rig| claims::spread(rig, skew).await).long();
    Scenario::new("activities").race(&spread("10,000 activities, uniform", 0), 0.6, &hot()).race(
        &spread("10,000 activities, skewed", 1),
        0.6,
        &hot(),
    )
}

fn open_loop() -> Scenario {
    let ours = |name, rate| {
        Trial::new(name, async move |rig| {
            claims::hot(rig, Setup::USUAL, |load| load.arriving_at(rig.size(rate))).await
        })
    };
    let theirs = Trial::new("Textbook, 1,000 arrivals a second", async |rig| {
        baselines::textbook(rig, Setup::USUAL, |load| load.arriving_at(rig.size(1000))).await
    });
    Scenario::new("open-loop")
        .run(&theirs.long())
        .run(&ours("Couponce, 1,000 arrivals a second", 1000).long())
        .run(&ours("Couponce, 5,000 arrivals a second", 5000).long())
        .run(&ours("Couponce, 15,000 arrivals a second", 15_000).long())
}

fn reads() -> Scenario {
    let trial =
        Trial::in_parts("10,000 stored", async |rig| stored::after(rig, rig.size(10_000)).await);
    Scenario::new("reads").run(&trial.long())
}

fn many_stored() -> Scenario {
    let trial =
        Trial::in_parts("Many stored", async |rig| stored::after(rig, rig.options.stored).await);
    let rate = Target::new(Rate, &trial.row(stored::CLAIMS)).over(&hot().name);
    let pages = stored::pages().map(|(page, _)| Target::new(P99, &trial.row(page)).at_most(20.0));
    let scenario = Scenario::new("stored").run(&hot()).run(&trial.long());
    pages.into_iter().fold(scenario.expect(rate.at_least(0.7)), Scenario::expect)
}

fn soak() -> Scenario {
    let trial = Trial::new("Soak", stored::soak).long();
    Scenario::new("soak")
        .run(&trial)
        .expect(Target::new(Memory, &trial.name).at_most(150.0))
        .expect(Target::new(Growth, &trial.name).at_most(1.1))
        .expect(Target::new(Slowest, &trial.name).at_most(250.0))
}
