//! What a table's metadata says: its identity, columns, partitions and keys.

use lakeplan_planner::layout::PartitionField;
use lakeplan_planner::stats::Table;
use lakeplan_planner::{Layout, LayoutKind, Name, engine, units};

use crate::delta::Snapshot;

pub const STATISTICS_COLUMNS: &str = "delta.dataSkippingStatsColumns";

pub fn outline(name: &Name, snapshot: &Snapshot) -> Table {
    let metadata = &snapshot.metadata;
    let properties = metadata.configuration.iter();
    let mut table = Table {
        name: name.clone(),
        bytes: snapshot.bytes(),
        columns: snapshot.schema.leaves.iter().map(|leaf| leaf.column.clone()).collect(),
        layout: declared_layout(snapshot),
        id: Some(metadata.id.clone()),
        version: Some(snapshot.version),
        location: Some(snapshot.place.to_string()),
        comment: metadata.description.clone(),
        properties: properties
            .filter_map(|(key, value)| Some((key.clone(), value.clone()?)))
            .collect(),
        features: snapshot.protocol.features(),
        ..Table::default()
    };
    // An old version number implies identity columns, whether or not the table has one.
    let has_identity = metadata.schema_string.contains("\"delta.identity.");
    table.features.retain(|feature| feature != "identityColumns" || has_identity);
    add_settings(&mut table);
    table
}

/// Puts in its layout the statistics columns and the file size that its properties give it.
pub fn add_settings(table: &mut Table) {
    let keys = ["delta.targetFileSize", "write.target-file-size-bytes"];
    let target = keys.iter().find_map(|key| table.properties.get(*key));
    table.layout.file_bytes = target.and_then(|text| units::parse_bytes(text).ok());
    let covered = table.columns.iter().zip(engine::statistics_columns(table, &table.layout));
    let covered =
        covered.filter(|(_, is_covered)| *is_covered).map(|(column, _)| column.name.clone());
    table.layout.statistics_columns = Some(covered.collect());
}

fn declared_layout(snapshot: &Snapshot) -> Layout {
    let spelled = |name: &Name| Some(snapshot.schema.leaf(name)?.column.name.clone());
    let partitions = snapshot.metadata.partition_columns.iter();
    let partitions: Vec<_> = partitions
        .filter_map(|name| spelled(&Name::new([name])))
        .map(PartitionField::identity)
        .collect();
    let keys: Vec<_> = snapshot.clustering_keys().iter().filter_map(spelled).collect();
    match (keys.is_empty(), partitions.is_empty()) {
        (false, _) => Layout { partitions, ..Layout::new(LayoutKind::Liquid, keys) },
        (true, false) => Layout::partitioned(partitions),
        (true, true) => Layout::default(),
    }
}
