//! One entry of the order stream: the command in it, and its span, metrics and log line.

use std::time::Instant;

use futures_util::{FutureExt, future::BoxFuture};
use opentelemetry::trace::SpanKind;
use uuid::Uuid;

use crate::{
    domain::{Command, Layer, Name, OrderId, Problem, Reason, UserId, check_text, digest},
    engine::{Engine, Once, Reply, Request},
    store::{OrderStream, StreamEntry},
    telemetry::{Operation, Trace, Verdict},
    wire::{self, OrderBody, RefundBody},
};

/// The same as over HTTP.
const MAX_BODY_BYTES: usize = 64 << 10;
const MAX_ID_CHARS: usize = 255;

/// An entry that the engine has been handed.
pub(super) struct Message {
    entry: StreamEntry,
    subject: Option<(OrderId, Option<UserId>)>,
    reply: BoxFuture<'static, Result<Reply, Problem>>,
    trace: Trace,
    started: Instant,
}

/// How one attempt at an entry ended.
pub(super) struct Attempt {
    pub entry: StreamEntry,
    pub order_id: Option<OrderId>,
    /// The defence that stopped it, if it was a duplicate.
    pub result: Result<Option<Layer>, Problem>,
}

impl Message {
    /// Takes its place in the lane before it returns, so that entries keep their order.
    pub fn submit(entry: StreamEntry, engine: &Engine, actor: &Name) -> Self {
        let started = Instant::now();
        let parent = text(&entry, "traceparent")
            .map(|parent| (parent, text(&entry, "tracestate").unwrap_or_default()));
        let name = || format!("process {}", OrderStream::KEY);
        let trace = Trace::start(&SpanKind::Consumer, name, parent);

        let parsed = parse(&entry);
        let subject = match &parsed {
            Ok((Command::ReportOrder(report), _)) => {
                Some((report.order_id.clone(), Some(report.user_id.clone())))
            }
            Ok((Command::RefundOrder(refund), _)) => Some((refund.order_id.clone(), None)),
            _ => None,
        };
        let queued = parsed.and_then(|(command, once)| {
            let (actor, trace) = (actor.clone(), trace.clone());
            engine.enqueue(Request { command, once: Some(once), actor, trace })
        });
        Self { entry, subject, reply: async { queued?.await }.boxed(), trace, started }
    }

    /// Waits for the commit, then counts and logs the attempt as any other write.
    pub async fn finish(self) -> Attempt {
        let Self { entry, subject, reply, trace, started } = self;
        let reply = reply.await;
        let verdict = reply.as_ref().map_or_else(Verdict::from, Reply::verdict);
        let is_refund = entry.field("type") == Some(b"refund");
        let operation = if is_refund { Operation::OrderRefund } else { Operation::Order };
        verdict.count(operation);

        let message_id = message_id(&entry).ok();
        if trace.is_sampled() {
            trace.set("messaging.system", "redis");
            trace.set("messaging.operation.name", "process");
            trace.set("messaging.operation.type", "process");
            trace.set("messaging.destination.name", OrderStream::KEY);
            trace.set("messaging.message.id", message_id.unwrap_or(&entry.id).to_owned());
            trace.conclude(verdict);
        }
        let (order_id, user_id) = subject.unzip();
        tracing::info!(
            trace_id = %trace.id().simple(),
            request_id = entry.id,
            operation = operation.as_str(),
            user_id = user_id.flatten().as_ref().map(UserId::as_str),
            order_id = order_id.as_ref().map(OrderId::as_str),
            path = OrderStream::KEY,
            idempotency_key = message_id,
            duplicate = verdict.layer.is_some(),
            layer = verdict.layer.map(Layer::as_str),
            outcome = verdict.outcome,
            status = reply.as_ref().map_or_else(|problem| problem.status, |_| 200),
            duration_ms = (started.elapsed().as_secs_f64() * 1e6).round() / 1e3,
            "write"
        );
        Attempt { entry, order_id, result: reply.map(|_| verdict.layer) }
    }
}

fn parse(entry: &StreamEntry) -> Result<(Command, Once), Problem> {
    let message_id = message_id(entry)?;
    let (kind, body) = (required(entry, "type")?, required(entry, "body")?);
    if body.len() > MAX_BODY_BYTES {
        return Err(Reason::TooLarge.because("`body` may have at most 64 KiB.").about("body"));
    }
    let (command, content) = match kind {
        b"order" => {
            let body: OrderBody = wire::parse(body)?;
            (Command::ReportOrder(body.report()?), wire::to_bytes(&body))
        }
        b"refund" => {
            let body: RefundBody = wire::parse(body)?;
            (Command::RefundOrder(body.refund(None)?), wire::to_bytes(&body))
        }
        _ => return Err(Problem::invalid("type", "must be `order` or `refund`")),
    };
    let fingerprint = digest(&[kind, &content]);
    Ok((command, Once::new(Layer::Message, Uuid::nil(), message_id.as_bytes(), fingerprint)))
}

fn message_id(entry: &StreamEntry) -> Result<&str, Problem> {
    let id = str::from_utf8(required(entry, "message_id")?)
        .map_err(|_| Problem::invalid("message_id", "must be UTF-8"))?;
    check_text(id, MAX_ID_CHARS).map_err(|rule| Problem::invalid("message_id", rule))?;
    Ok(id)
}

fn required<'a>(entry: &'a StreamEntry, name: &str) -> Result<&'a [u8], Problem> {
    entry.field(name).ok_or_else(|| Problem::invalid(name, "is required"))
}

fn text<'a>(entry: &'a StreamEntry, name: &str) -> Option<&'a str> {
    str::from_utf8(entry.field(name)?).ok()
}
