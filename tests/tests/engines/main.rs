//! lakeplan against real engines: its DDL, its skipping rules and its loop.
//!
//! Spark 4 always runs. `LAKEPLAN_ALL_ENGINES=1` adds Spark 3.5, dbt and Trino.

mod connect;
mod dbt;
mod delta;
mod iceberg;
mod overwrites;
mod scripts;
mod shell;
mod skipping;
mod subject;
mod trino;
mod watch;
