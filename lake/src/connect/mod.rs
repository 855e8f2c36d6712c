//! Delta and Iceberg tables that a Spark Connect server reads and rewrites for lakeplan.
//!
//! `address`, `wire`, `channel` and `session` run a statement. `catalog` finds tables, `table`
//! asks for their state and `statistics` for their files and rows. `job` runs the planner's DDL
//! steps, and leaves a `record` in the table by which a later run resumes or undoes them.

mod address;
mod catalog;
mod channel;
mod delta;
mod iceberg;
mod job;
mod record;
mod rows;
mod session;
mod statistics;
mod table;
mod wire;
mod work;

use std::cell::OnceCell;

use lakeplan_planner::Name;
use lakeplan_planner::ddl::quote::Dialect;

pub use address::{hide_tokens, is_address};
pub use job::Job;
pub use session::Interrupt;
pub use statistics::gather;
pub use work::Purpose;

use crate::{Error, Result};
use address::{Address, TOKEN_VARIABLE};
use session::Session;

pub struct Server {
    session: Session,
    /// Every table and view, once they have been listed.
    listed: OnceCell<Vec<Name>>,
}

impl Server {
    pub fn open(address: &str, interrupt: &Interrupt) -> Result<Self> {
        let address = Address::parse(address, std::env::var(TOKEN_VARIABLE).ok())?;
        Ok(Server { session: Session::open(address, interrupt.clone())?, listed: OnceCell::new() })
    }
}

fn quoted(name: &Name) -> String {
    Dialect::Spark.name(name)
}

/// `None` if Spark refuses the statement. Losing Spark is still an error.
fn if_allowed<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(Error::Spark(_)) => Ok(None),
        other => other.map(Some),
    }
}
