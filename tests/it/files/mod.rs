//! Codes, grants, imports and exports.

mod codes;
mod exports;
mod grants;
mod imports;

use serde_json::{Value, json};

use crate::support::{Answer, Backend, Request, TestApp, data};

const POOL: &str = "/v1/activities/sale/coupons/five/codes";
const GRANT: &str = "/v1/grants?id=gift&activity_id=sale&coupon_id=five";

/// The activity `sale`, whose coupon `five` has these fields.
async fn sale(backend: Backend, coupon: Value) -> TestApp {
    let app = TestApp::start(backend).await;
    app.create_activity("sale", data::activity_with_coupon(coupon)).await;
    app
}

fn upload(app: &TestApp, path: &str, file: impl Into<Vec<u8>>) -> Request {
    app.api().post_raw(path, "text/csv", file)
}

fn sample(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/samples/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// A plain list of `count` users.
fn users(count: usize) -> String {
    (0..count).map(|n| format!("u{n}")).collect::<Vec<_>>().join("\n")
}

/// Asserts a 200 with these fields, among others.
#[track_caller]
#[allow(clippy::needless_pass_by_value, reason = "it is given a literal")]
fn has(answer: Answer, fields: Value) -> Answer {
    let answer = answer.expect(200);
    for (name, value) in fields.as_object().unwrap() {
        assert_eq!(&answer[name], value, "{name} in {:.600}", answer.text);
    }
    answer
}

/// The cells under one heading of a CSV answer.
#[track_caller]
fn column(answer: &Answer, heading: &str) -> Vec<String> {
    assert_eq!(answer.header("content-type"), Some("text/csv; charset=utf-8"), "{}", answer.text);
    let mut reader = csv::Reader::from_reader(answer.text.as_bytes());
    let place = reader.headers().unwrap().iter().position(|each| each == heading).unwrap();
    reader.records().map(|record| record.unwrap()[place].to_owned()).collect()
}

#[tokio::test]
async fn each_bulk_call_needs_its_role() {
    let app = sale(Backend::Sqlite, json!({"codes": "assigned"})).await;
    let revoke = "/v1/activities/sale/coupons/five/revoke";
    for (role, paths) in [
        ("service", &[POOL, GRANT, "/v1/imports/claims", revoke][..]),
        ("operator", &["/v1/imports/orders"]),
    ] {
        let client = app.client_with_role(role).await;
        for path in paths {
            client.post_raw(path, "text/csv", "ann").await.problem(403, "forbidden");
        }
    }
    app.api().anonymous().get("/v1/ledger.csv").await.problem(401, "unauthenticated");
}

#[tokio::test]
async fn a_fifth_bulk_call_is_told_busy_until_one_ends() {
    use std::{io::Write, net::TcpStream};

    let app = sale(Backend::Sqlite, json!({})).await;
    let start_upload = |_| {
        let mut stream = TcpStream::connect(app.instances[0].address()).unwrap();
        let key = crate::support::ADMIN_KEY;
        write!(stream, "POST {GRANT} HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {key}\r\nContent-Length: 99000000\r\n\r\n").unwrap();
        // More than the sockets hold, so the server has begun to read when this returns.
        stream.write_all(&vec![b'\n'; 48 << 20]).unwrap();
        stream
    };
    let mut stalled: Vec<_> = (0..4).map(start_upload).collect();
    upload(&app, GRANT, "ann").await.problem(429, "busy");
    app.claimed("bob", "sale", "five").await;
    stalled.pop();
    has(upload(&app, GRANT, "ann").await, json!({"granted": 1}));
}
