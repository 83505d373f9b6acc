//! `couponce verify` and the background check: silent on sound books, and naming each corruption.

mod background;
mod corruption;
mod sound;

use serde_json::{Value, json};

use crate::support::{Process, TestApp, data};

/// Runs the command, checks that its exit code fits its findings, and returns those.
async fn verify(app: &TestApp) -> Value {
    let mut command = app.command(&["verify", "--json"]);
    let run = tokio::task::spawn_blocking(move || {
        let process = Process::spawn(&mut command);
        let code = process.wait().code();
        let findings: Value = serde_json::from_str(&process.stdout())
            .unwrap_or_else(|_| panic!("{}", process.report()));
        assert_eq!(code, Some((findings["violation_count"] != 0).into()));
        findings
    });
    run.await.unwrap()
}

async fn assert_sound(app: &TestApp) -> Value {
    let findings = verify(app).await;
    assert_eq!(findings["violations"], json!([]));
    findings["checked"].clone()
}

/// An activity with every kind of rule: coupons `five` and `coded`, a rebate, and rewards.
fn shop() -> Value {
    data::activity(json!({
        "budget": "90000.00",
        "time_zone": "Asia/Shanghai",
        "coupons": [
            data::coupon("five", json!({"stock": 7000, "daily_stock": 6000})),
            data::coupon("coded", json!({"stock": 800, "codes": "assigned", "on_refund": "forfeit"})),
            data::coupon("gift", json!({"stock": 20})),
        ],
        "rebate": {"percent": "5", "of": "amount"},
        "rewards": [
            {"id": "second", "nth_order": 2, "repeat": true, "give": {"coupon_id": "gift"}},
            {"id": "first", "nth_order": 1, "give": {"cash": "8.00"}},
        ],
    }))
}

async fn add_codes(app: &TestApp, prefix: &str, count: usize) {
    let codes: Vec<_> = (0..count).map(|n| format!("{prefix}-{n}")).collect();
    let request =
        app.api().post("/v1/activities/shop/coupons/coded/codes", json!({"codes": codes}));
    assert_eq!(request.await["added"], count);
}
