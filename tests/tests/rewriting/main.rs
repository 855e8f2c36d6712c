//! Real Delta tables: statistics, rewriting and undoing it.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod control;
mod demo;
mod faults;
mod s3;
mod spark;
mod support;
