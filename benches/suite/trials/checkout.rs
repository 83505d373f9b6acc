//! Quotes, holds and redemptions of coupons that were claimed just before.

use serde::Deserialize;
use serde_json::json;

use super::subject::{
    assert_stored, keyed_claim, load_on, measure_reads, measure_writes, new_users, usual_sale,
};
use super::{SALE, STOCK};
use crate::load::{Template, hole, ids};
use crate::report::Sample;
use crate::rig::{Rig, Setup};
use crate::support::data;

#[derive(Deserialize)]
struct Claimed {
    claim: Claim,
}

#[derive(Deserialize)]
struct Claim {
    id: String,
    user_id: String,
}

/// Claims for the length of a run, then takes each claim to `state` by `action`, in random order
/// and for an order of its own.
pub async fn spend(rig: &Rig, action: &str, state: &str) -> Sample {
    let app = usual_sale(rig).await;
    let mut claims = Vec::new();
    let keep = |body: &[u8]| claims.push(serde_json::from_slice::<Claimed>(body).unwrap().claim);
    load_on(rig, &app).run_reading(201, new_users(), keep).await;
    rand::seq::SliceRandom::shuffle(&mut claims[..], &mut rand::rng());

    let path = format!("/v1/claims/{}/{action}", hole(ids::UUID));
    let body = data::checkout(&hole(ids::USER), &hole(ids::ORDER), "42.50");
    let template = Template::post(&path, &body);
    let write = |n: usize, request: &mut _| {
        let (Claim { id, user_id }, order) = (&claims[n], ids::random::<{ ids::ORDER }>());
        template.write(request, &[id.as_bytes(), user_id.as_bytes(), &order]);
    };
    let load = load_on(rig, &app).counted(claims.len());
    let spent = format!("claims WHERE state = '{state}'");
    measure_writes(&app, &spent, load.run(200, write)).await
}

/// Quotes for users who have `wallet` coupons each. The rate is of coupons priced.
pub async fn quotes(rig: &Rig, wallet: usize) -> Sample {
    const COUPON_WIDTH: usize = 8;
    // So few users ask so often that the default limit would turn most of them away.
    let couponce = rig.couponce(Setup::USUAL).await;
    let app = couponce.env("COUPONCE_USER_RATE", "10000").start().await;
    let users = ids::many::<{ ids::USER }>(rig.size(1000).max(rig.options.connections));
    let coupons = ids::many::<COUPON_WIDTH>(wallet);
    let terms = coupons.iter().map(|id| data::coupon(id, json!({"stock": STOCK})));
    let activity = data::activity(json!({"coupons": terms.collect::<Vec<_>>()}));
    app.create_activity(SALE, activity).await;
    let claim = keyed_claim(SALE, &hole(COUPON_WIDTH));
    let hand_out = |n: usize, request: &mut _| {
        let (user, coupon) = (&users[n % users.len()], &coupons[n / users.len()]);
        claim.write(request, &[user.as_bytes(), coupon.as_bytes(), &ids::uuid()]);
    };
    load_on(rig, &app).counted(users.len() * wallet).run(201, hand_out).await;
    assert_stored(&app.database, "claims", users.len() * wallet).await;

    let basket = |user: &str| json!({"user_id": user, "amount": "42.50", "currency": "USD"});
    let first = app.api().post("/v1/quotes", basket(&users[0])).await;
    assert_eq!(first.expect(200).data().len(), wallet);
    let quote = Template::post("/v1/quotes", &basket(&hole(ids::USER)));
    let write = |_, request: &mut _| quote.write(request, &[ids::any_of(&users).as_bytes()]);
    let sample = measure_reads(&app, load_on(rig, &app).run(200, write)).await;
    sample.with_items_each(wallet)
}
