//! Log lines go to a thread of their own, so a blocked pipe drops lines and never blocks a claim.

use std::{
    io::{self, BufWriter, IsTerminal, Write},
    time::Duration,
};

use tracing_appender::non_blocking::{ErrorCounter, NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::{Layer, Registry, fmt};

use super::json_line::JsonLine;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum LogFormat {
    /// Text on a terminal, JSON elsewhere
    Auto,
    Json,
    Text,
}

pub(super) fn layer(
    format: LogFormat,
) -> (Box<dyn Layer<Registry> + Send + Sync>, WorkerGuard, ErrorCounter) {
    let output = Paced(BufWriter::with_capacity(64 << 10, io::stdout()));
    let (writer, guard) = NonBlockingBuilder::default().buffered_lines_limit(16_384).finish(output);
    let dropped = writer.error_counter();
    let terminal = io::stdout().is_terminal();
    let lines = fmt::layer().with_writer(writer).with_target(false);
    let layer = match (format, terminal) {
        (LogFormat::Text, _) | (LogFormat::Auto, true) => lines.with_ansi(terminal).boxed(),
        _ => lines.event_format(JsonLine).boxed(),
    };
    (layer, guard, dropped)
}

/// Rests after each flush. Lines then gather, where each would otherwise wake the thread and cost
/// a system call.
struct Paced<W>(W);

impl<W: Write> Write for Paced<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        let flushed = self.0.flush();
        std::thread::sleep(Duration::from_millis(10));
        flushed
    }
}
