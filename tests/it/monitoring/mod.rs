//! What an operator sees: metrics, traces, logs, and the shipped alerts and dashboards.

mod counters;
mod logs;
mod rules;
mod shipped;
mod sink;
mod traces;
