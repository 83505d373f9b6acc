//! What an operator sees: metrics, traces, logs, and the shipped alerts and dashboards.

mod counters;
mod live;
mod logs;
mod prometheus;
mod rules;
mod shipped;
mod sink;
mod traces;
