//! Plans table layouts by replaying a query log. No files, clock, network or async.

pub mod analysis;
pub mod calendar;
mod candidates;
pub mod collect;
pub mod ddl;
pub mod drift;
pub mod engine;
mod fitting;
pub mod frontier;
pub mod graph;
pub mod layout;
pub mod link;
pub mod log;
pub mod name;
pub mod paper;
pub mod parallel;
pub mod placement;
pub mod plan;
pub mod predicate;
pub mod replay;
pub mod schema_text;
pub mod settings;
mod sql;
pub mod stats;
pub mod synthetic;
#[cfg(test)]
mod testing;
pub mod units;
pub mod value;
pub mod workload;

pub use layout::{Layout, LayoutKind};
pub use name::Name;
pub use plan::Plan;
pub use predicate::Predicate;
pub use settings::{Engine, Settings};
pub use stats::Statistics;
pub use value::{ColumnType, Value};
pub use workload::Workload;
