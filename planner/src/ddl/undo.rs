//! The steps that give a table back its earlier layout, and keep every row that it has now.
//!
//! RESTORE and Iceberg's rollback would drop whatever another writer commits just before them. So
//! the present rows are written again, each in the company that it had in the earlier version.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::change::Change;
use super::rearrange::{self, Placing};
use super::statement::Statement;
use super::{Refusal, Step, delta, iceberg, note};
use crate::stats::{Format, Table};
use crate::{Engine, Layout, LayoutKind, Name, Settings};

const SORT_ORDER: &str = "sort-order";
const DISTRIBUTION: &str = "write.distribution-mode";
/// The properties that a move may change, by how their names start.
const LAYOUT_PROPERTIES: [&str; 6] = [
    "delta.dataSkippingStatsColumns",
    "delta.targetFileSize",
    "write.metadata.metrics.column.",
    "write.target-file-size-bytes",
    DISTRIBUTION,
    SORT_ORDER,
];

/// What a move may change of a table, noted before it starts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Earlier {
    /// The Delta version or Iceberg snapshot.
    pub version: u64,
    layout: Layout,
    properties: BTreeMap<String, String>,
    was_clustered: bool,
}

impl Earlier {
    pub fn of(table: &Table) -> Self {
        let mut properties = table.properties.clone();
        properties.retain(|key, _| LAYOUT_PROPERTIES.iter().any(|start| key.starts_with(start)));
        Earlier {
            version: table.version.unwrap_or(0),
            layout: Layout { statistics_columns: None, ..table.layout.clone() },
            properties,
            was_clustered: table.has_feature("clustering"),
        }
    }
}

/// `columns` are in both versions of the table, and `files` counts the files of both.
pub fn undo_steps(
    table: &Table,
    earlier: &Earlier,
    (columns, files): (Vec<Name>, usize),
    settings: &Settings,
) -> Result<Vec<Step>, Refusal> {
    let change = Change { table, layout: &earlier.layout, settings };
    if change.writer().numbers_rows() {
        return Err(Refusal::EngineCannotWrite(
            "copying the rows would lose their row ids or identity values",
        ));
    } else if settings.engine == Engine::Spark3 {
        return Err(Refusal::EngineCannotWrite("only Spark 4 rearranges rows by SQL"));
    }

    let mut steps = match table.format {
        Format::Delta => delta_settings(&change, earlier),
        Format::Iceberg => iceberg_settings(&change, earlier),
    };
    let placing = Placing::AsIn { version: earlier.version, columns };
    steps.extend(rearrange::steps(&change, files, placing));
    Ok(steps)
}

/// A key needs statistics, so the table has no keys while its properties change.
fn delta_settings(change: &Change, earlier: &Earlier) -> Vec<Step> {
    let mut steps = properties(change.table, earlier, None);
    if change.is_clustered() {
        let is_liquid = earlier.was_clustered && earlier.layout.kind == LayoutKind::Liquid;
        steps.insert(0, Step::Run(Statement::ClusterBy(Vec::new())));
        steps.extend(
            is_liquid.then(|| Step::Run(Statement::ClusterBy(earlier.layout.columns.clone()))),
        );
    }
    if change.is_clustered() && !earlier.was_clustered {
        steps.push(note(
            "The protocol upgrade to Liquid Clustering cannot be undone: the keys are removed, but \
             delta-rs and Trino still cannot write the table, and it cannot be partitioned or \
             Z-ordered.",
        ));
    }
    steps
}

fn iceberg_settings(change: &Change, earlier: &Earlier) -> Vec<Step> {
    let mut steps: Vec<_> = iceberg::partition_changes(change).into_iter().map(Step::Run).collect();
    let order = earlier.properties.get(SORT_ORDER);
    let is_reordered = order != change.table.properties.get(SORT_ORDER);
    if is_reordered {
        let keys = earlier.layout.keys();
        let terms = keys.iter().map(|key| format!("{} ASC NULLS FIRST", key.parts().join(".")));
        let is_plain = order == Some(&super::quote::list(terms));
        steps.push(Step::Run(match is_plain {
            true => Statement::WriteOrderedBy(keys.to_vec()),
            false => Statement::WriteUnordered,
        }));
        steps.extend(order.filter(|_| !is_plain).map(|order| {
            note(format!("The earlier write order is not set again. It was: {order}."))
        }));
    }
    // Setting an order also sets the distribution.
    steps.extend(properties(change.table, earlier, is_reordered.then_some(DISTRIBUTION)));
    steps
}

fn properties(table: &Table, earlier: &Earlier, also: Option<&str>) -> Vec<Step> {
    let (now, then) = (Earlier::of(table).properties, &earlier.properties);
    let differing = now.keys().chain(then.keys()).filter(|key| now.get(*key) != then.get(*key));
    let keys: BTreeSet<_> = differing.map(String::as_str).chain(also).collect();
    let (mut set, mut unset) = (BTreeMap::new(), Vec::new());
    for key in keys.into_iter().filter(|key| *key != SORT_ORDER) {
        match then.get(key) {
            Some(value) => drop(set.insert(key.to_owned(), value.clone())),
            None => unset.push(key.to_owned()),
        }
    }
    let unset = (!unset.is_empty()).then_some(Step::Run(Statement::UnsetProperties(unset)));
    delta::set_properties(set).chain(unset).collect()
}
