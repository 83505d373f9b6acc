//! Background work. Each worker is safe to run on every instance at once.

mod lease;
pub mod order_stream;
pub mod retention;
pub mod verify;
pub mod webhooks;
