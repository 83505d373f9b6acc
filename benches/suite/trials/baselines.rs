//! The designs that Couponce is compared with, under the very same requests.

use super::subject::{PATIENCE, Watch, assert_stored, new_users, rows};
use crate::load::Load;
use crate::report::Sample;
use crate::rig::{Rig, Setup, Site};
use crate::roles::Player;
use crate::support::eventually_within;

pub async fn textbook(rig: &Rig, setup: Setup, shape: impl Fn(Load) -> Load) -> Sample {
    let site = rig.site(setup).await;
    let shop = start_shop(rig, "textbook", &site);
    let (sample, successes) = claim(&shop, shape(rig.load(vec![shop.address()])), 201).await;
    assert_stored(&site.database, "coupon_records", successes).await;
    sample
}

pub async fn lua(rig: &Rig) -> Sample {
    let site = rig.site(Setup::USUAL).await;
    let shop = start_shop(rig, "lua", &site);
    let (sample, successes) = claim(&shop, rig.load(vec![shop.address()]), 201).await;
    let drained = async || rows(&site.database, "coupon_records").await == successes;
    eventually_within(PATIENCE, "the stream is drained", drained).await;
    sample
}

pub async fn idle(rig: &Rig) -> Sample {
    let server = Player::start("idle", &[]);
    claim(&server, rig.load(vec![server.address()]), 200).await.0
}

fn start_shop(rig: &Rig, design: &str, site: &Site) -> Player {
    let mut arguments = vec![rig.options.textbook_pool.to_string(), site.database_url.clone()];
    arguments.extend_from_slice(&site.redis_urls);
    Player::start(design, &arguments)
}

async fn claim(server: &Player, load: Load, status: u16) -> (Sample, usize) {
    Watch::processes(vec![server.process.pid()]).load(load.run(status, new_users()).await)
}
