//! An HTTP answer, read to its end, with the assertions that tests make about one.

use std::collections::BTreeMap;
use std::ops::Index;

use jiff::Timestamp;
use reqwest::header::HeaderMap;
use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    /// The text as JSON, or null. `answer["claim"]["id"]` indexes it.
    pub body: Value,
}

impl Answer {
    pub(super) async fn read(response: reqwest::Response) -> reqwest::Result<Self> {
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let text = String::from_utf8_lossy(&response.bytes().await?).into_owned();
        let body = serde_json::from_str(&text).unwrap_or_default();
        Ok(Self { status, headers, text, body })
    }

    #[track_caller]
    pub fn expect(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.text);
        self
    }

    /// Asserts a well-formed problem with this status and code.
    #[track_caller]
    pub fn problem(self, status: u16, code: &str) -> Self {
        assert_eq!((self.status, self.outcome()), (status, code), "{}", self.text);
        assert_eq!(self.header("content-type"), Some("application/problem+json"));
        assert!(!self.string("/detail").is_empty());
        assert!(!self.string("/request_id").is_empty());
        self
    }

    /// Asserts a 422 `invalid_request` that names `field`.
    #[track_caller]
    pub fn invalid(self, field: &str) -> Self {
        assert_eq!(self["field"], field, "{}", self.text);
        self.problem(422, "invalid_request")
    }

    /// The `outcome` of a success or the `code` of a problem; otherwise empty.
    pub fn outcome(&self) -> &str {
        let name = if self.status < 400 { "outcome" } else { "code" };
        self[name].as_str().unwrap_or_default()
    }

    pub fn replayed(&self) -> bool {
        self.header("idempotent-replayed") == Some("true")
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    /// The string at a JSON pointer, such as `/claim/id`.
    #[track_caller]
    pub fn string(&self, pointer: &str) -> String {
        match self.body.pointer(pointer).and_then(Value::as_str) {
            Some(found) => found.to_owned(),
            None => panic!("no string at {pointer} in {} {}", self.status, self.text),
        }
    }

    /// The time at a JSON pointer.
    #[track_caller]
    pub fn time(&self, pointer: &str) -> Timestamp {
        self.string(pointer).parse().expect(pointer)
    }

    /// The `data` of a list.
    #[track_caller]
    pub fn data(&self) -> &[Value] {
        match self["data"].as_array() {
            Some(data) => data,
            None => panic!("no list in {} {}", self.status, self.text),
        }
    }
}

impl Index<&str> for Answer {
    type Output = Value;

    fn index(&self, name: &str) -> &Value {
        &self.body[name]
    }
}

/// Counts answers by status and outcome, as in `10 × 201 claimed, 190 × 409 sold_out`.
pub fn tally(answers: &[Answer]) -> String {
    let mut counts = BTreeMap::new();
    for answer in answers {
        let kind = format!("{} {}", answer.status, answer.outcome());
        *counts.entry(kind.trim_end().to_owned()).or_insert(0) += 1;
    }
    let parts = counts.iter().map(|(kind, n)| format!("{n} × {kind}"));
    parts.collect::<Vec<_>>().join(", ")
}
