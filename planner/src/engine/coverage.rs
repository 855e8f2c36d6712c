//! Which columns get file statistics.

use crate::stats::{Column, Format, Table};
use crate::{ColumnType, Layout, Name};

/// Stored bytes a row from which a string counts as long.
const LONG_TEXT_BYTES: f64 = 32.0;

/// For each column, whether files written under `layout` keep its statistics.
pub fn statistics_columns(table: &Table, layout: &Layout) -> Vec<bool> {
    let is_delta = table.format == Format::Delta;
    let is_stored = |column: &Column| !(is_delta && layout.is_partitioned_by(&column.name));
    let property =
        table.properties.get("delta.dataSkippingStatsColumns").map(|text| Name::list(text));
    let listed = layout.statistics_columns.as_ref().or(table.layout.statistics_columns.as_ref());
    if let Some(listed) = listed.or(property.as_ref()) {
        // Naming a struct names its leaves.
        let is_listed = |column: &Column| {
            let parts = column.name.parts();
            let mut paths = (1..=parts.len()).map(|length| Name::new(&parts[..length]));
            paths.any(|path| listed.iter().any(|name| name.matches(&path)))
        };
        return table.columns.iter().map(|column| is_stored(column) && is_listed(column)).collect();
    }
    let (property, default) = match table.format {
        Format::Delta => ("delta.dataSkippingNumIndexedCols", 32),
        Format::Iceberg => ("write.metadata.metrics.max-inferred-column-defaults", 100),
    };
    let limit =
        table.properties.get(property).and_then(|text| text.parse().ok()).unwrap_or(default);
    let mut slots = 0;
    let has_slot = |column: &Column| {
        slots += i64::from(is_stored(column));
        let is_inferred = is_stored(column) && (limit < 0 || slots <= limit);
        match is_delta {
            true => is_inferred,
            false => {
                iceberg_mode(table, column).unwrap_or(is_inferred) || layout.uses(&column.name)
            }
        }
    };
    table.columns.iter().map(has_slot).collect()
}

/// Whether an Iceberg table's properties give this column bounds, if they say.
fn iceberg_mode(table: &Table, column: &Column) -> Option<bool> {
    let mode = |end: &str| table.properties.get(&format!("write.metadata.metrics.{end}"));
    let mode = mode(&format!("column.{}", column.name.parts().join("."))).or(mode("default"))?;
    Some(!["none", "counts"].iter().any(|boundless| mode.eq_ignore_ascii_case(boundless)))
}

/// The statistics columns that a rewrite should leave: today's and the filtered ones, less long
/// strings that nothing filters. `None` where that changes nothing.
pub fn statistics_after_rewrite(
    table: &Table,
    layout: &Layout,
    filtered: &[usize],
) -> Option<Vec<Name>> {
    let today = statistics_columns(table, layout);
    let row_bytes = table.bytes as f64 / table.rows.max(1) as f64;
    let eligible = table.columns.iter().enumerate().filter(|(_, column)| {
        let is_partition = table.format == Format::Delta && layout.is_partitioned_by(&column.name);
        column.column_type.has_bounds() && !is_partition
    });
    let (mut names, mut changes) = (Vec::new(), false);
    for (index, column) in eligible {
        let is_long = column.column_type == ColumnType::String
            && column.share.is_some_and(|share| share * row_bytes >= LONG_TEXT_BYTES);
        let wanted =
            filtered.contains(&index) || layout.uses(&column.name) || (today[index] && !is_long);
        changes |= wanted != today[index];
        names.extend(wanted.then(|| column.name.clone()));
    }
    (changes && !names.is_empty()).then_some(names)
}
