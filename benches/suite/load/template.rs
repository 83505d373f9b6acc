//! The bytes of a request, built once, with holes of fixed width for what differs each time.

use std::ops::Range;

use serde_json::Value;

use crate::support::ADMIN_KEY;

const HOLE: &str = "~";

/// Stands for a value of `width` bytes in a path, a header or a body.
pub fn hole(width: usize) -> String {
    HOLE.repeat(width)
}

pub struct Template {
    bytes: Vec<u8>,
    holes: Vec<Range<usize>>,
}

impl Template {
    pub fn get(path: &str) -> Self {
        Self::new("GET", path, &[], "")
    }

    pub fn post(path: &str, body: &Value) -> Self {
        Self::new("POST", path, &[], &body.to_string())
    }

    pub fn new(method: &str, path: &str, headers: &[String], body: &str) -> Self {
        let mut lines = vec![
            format!("{method} {path} HTTP/1.1"),
            "host: localhost".to_owned(),
            format!("authorization: Bearer {ADMIN_KEY}"),
            "content-type: application/json".to_owned(),
            format!("content-length: {}", body.len()),
        ];
        lines.extend_from_slice(headers);
        let text = format!("{}\r\n\r\n{body}", lines.join("\r\n"));
        let mut holes: Vec<Range<usize>> = Vec::new();
        for (at, _) in text.match_indices(HOLE) {
            match holes.last_mut() {
                Some(last) if last.end == at => last.end += 1,
                _ => holes.push(at..at + 1),
            }
        }
        Self { bytes: text.into_bytes(), holes }
    }

    /// Puts each value into the holes of its width, which therefore tells the values apart.
    pub fn write(&self, request: &mut Vec<u8>, values: &[&[u8]]) {
        request.clone_from(&self.bytes);
        for hole in &self.holes {
            let value = values.iter().find(|value| value.len() == hole.len());
            request[hole.clone()].copy_from_slice(value.expect("a value as wide as the hole"));
        }
    }
}
