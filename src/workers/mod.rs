//! Background work. Each worker is safe to run on every instance at once.

pub mod retention;
