//! What a log shows of how its tables are written.

use serde::{Deserialize, Serialize};

use super::Workload;
use crate::Name;
use crate::stats::Table;

/// The logged statements that overwrite one table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Overwrites {
    pub table: Name,
    /// Some name partitions, or match rows on keys.
    pub by_keys: bool,
    /// Some leave it to the session whether they replace the table or only partitions of it.
    pub by_session: bool,
    /// Those that are not by keys.
    pub per_day: f64,
}

impl Workload {
    /// The table's outline, with what the log adds to its history.
    pub fn outline(&self, table: &Table) -> Table {
        let mut outline = table.outline();
        if let Some(logged) = self.overwrites.iter().find(|logged| logged.table == table.name) {
            let may_be_dynamic = logged.by_session && !table.layout.partitions.is_empty();
            let writes = &mut outline.writes;
            writes.dynamic_overwrite |= logged.by_keys || (may_be_dynamic && !table.has_history());
            if !table.has_history() && !writes.dynamic_overwrite {
                writes.rebuilds_per_day = writes.rebuilds_per_day.max(logged.per_day);
            }
        }
        outline
    }
}
