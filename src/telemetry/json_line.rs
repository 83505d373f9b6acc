//! A log line as one flat JSON object. Every write logs one, and `tracing-subscriber`'s own JSON
//! format escapes every name and checks each fragment for UTF-8, which shows in a sale's profile.

use std::{fmt, io::Write};

use serde::Serialize;
use tracing::{
    Event, Subscriber,
    field::{Field, Visit},
};
use tracing_subscriber::{
    fmt::{FmtContext, FormatEvent, FormatFields, format::Writer},
    registry::LookupSpan,
};

pub(super) struct JsonLine;

impl<S, N> FormatEvent<S, N> for JsonLine
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(&self, _: &FmtContext<S, N>, mut out: Writer, event: &Event) -> fmt::Result {
        let (now, level) = (jiff::Timestamp::now(), event.metadata().level().as_str());
        let mut line = Fields(Vec::with_capacity(512));
        write!(line.0, r#"{{"timestamp":"{now:.6}","level":"{level}""#).map_err(|_| fmt::Error)?;
        event.record(&mut line);
        line.0.extend_from_slice(b"}\n");
        out.write_str(str::from_utf8(&line.0).map_err(|_| fmt::Error)?)
    }
}

struct Fields(Vec<u8>);

impl Fields {
    /// A field's name comes from the source code, so only its value needs escaping.
    fn add(&mut self, field: &Field, value: impl Serialize) {
        for piece in [",\"", field.name(), "\":"] {
            self.0.extend_from_slice(piece.as_bytes());
        }
        let _ = serde_json::to_writer(&mut self.0, &value);
    }
}

impl Visit for Fields {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.add(field, value);
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.add(field, value);
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.add(field, value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.add(field, value);
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.add(field, value);
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.add(field, format_args!("{value:?}"));
    }
}
