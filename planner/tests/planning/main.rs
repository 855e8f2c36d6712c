//! The planner from outside: SQL and statistics in, bytes and advice out.
#![allow(clippy::unwrap_used, clippy::panic)]

mod accuracy;
mod advice;
mod fixtures;
mod skipping;
mod soundness;
