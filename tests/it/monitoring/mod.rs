//! What an operator sees: metrics, traces, logs, and the shipped alerts and dashboards.

mod rules;
mod shipped;
