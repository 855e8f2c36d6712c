//! From a workload and statistics to a [`Plan`].

mod types;

pub use types::*;
