//! From a workload and statistics to a [`Plan`].

mod advise;
mod baselines;
mod build;
mod economics;
mod error;
mod json;
mod reasons;
mod select;
mod types;

pub use build::plan;
pub use error::PlanError;
pub use json::{PlanFileError, VERSION};
pub use types::*;
