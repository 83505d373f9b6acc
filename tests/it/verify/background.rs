//! The gauge of the background check.

use std::time::Duration;

use serde_json::json;

use crate::support::{Backend, TestApp, data, eventually, eventually_within};

on_every_database!(every_instance_reports_a_violation_until_it_is_mended);

async fn all_report(app: &TestApp, violations: u64) {
    for instance in &app.instances {
        let reports = async || instance.metrics().await.count("verify_violations") == violations;
        // The check rests in proportion to its work, which a busy machine stretches.
        eventually_within(Duration::from_mins(3), "the gauge follows", reports).await;
    }
}

async fn every_instance_reports_a_violation_until_it_is_mended(backend: Backend) {
    let builder = TestApp::builder(backend).instances(2);
    let app = builder.env("COUPONCE_VERIFY_INTERVAL", "1").start().await;
    app.create_activity("sale", data::activity(json!({}))).await;
    app.claimed("ann", "sale", "five").await;
    app.database.execute("UPDATE coupons SET claimed = 2").await;
    all_report(&app, 1).await;
    let logged = || app.instances.iter().flat_map(|each| each.logged("the books disagree")).next();
    eventually("it is logged", async || logged().is_some()).await;
    assert!(logged().unwrap()["violation"].to_string().contains("claimed is 2"));

    // An instance that has run no check still knows.
    app.instances[1].stop().await;
    app.instances[1].set_env("COUPONCE_VERIFY_INTERVAL", "3600");
    app.instances[1].restart().await;
    all_report(&app, 1).await;

    app.database.execute("UPDATE coupons SET claimed = 1").await;
    all_report(&app, 0).await;
    assert_eq!(app.instances[1].metrics().await.count("verify_runs_total"), 0);
}
