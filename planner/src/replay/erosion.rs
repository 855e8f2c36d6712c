//! Whether a table's real files still follow a tree of cuts, whoever wrote them.

use crate::placement::CutTree;
use crate::stats::{Files, Table};
use crate::{ColumnType, Layout, Value};

/// The share of the table's bytes in files that lie inside one leaf. An OPTIMIZE or a rebuild takes
/// it to about 0, and appends lower it. `None` without cuts or without files.
pub fn share_inside_cuts(table: &Table, layout: &Layout) -> Option<f64> {
    let (cuts, files) = (layout.cuts.as_ref()?, table.files.as_ref()?);
    let bytes = || files.bytes.iter().map(|bytes| *bytes as f64);
    let inside = bytes()
        .enumerate()
        .filter(|(file, _)| leaf_of(cuts, (table, layout), files, *file).is_some());
    let total: f64 = bytes().sum();
    (total > 0.0).then(|| inside.fold(0.0, |sum, (_, bytes)| sum + bytes) / total)
}

/// `None` if the file spans a cut, or lacks the bounds to tell.
fn leaf_of<'t>(
    mut tree: &'t CutTree,
    (table, layout): (&Table, &Layout),
    files: &Files,
    file: usize,
) -> Option<&'t CutTree> {
    while let CutTree::Cut(split) = tree {
        let column = table.column(layout.columns.get(split.column)?)?;
        let (bounds, cut) = (files.column(&column.name)?, column.column_type.parse(&split.value)?);
        let nulls = bounds.nulls[file];
        if nulls == Some(files.rows[file]) || bounds.max.get(file)? < cut {
            tree = &split.below;
            continue;
        }
        // Writers cut a minimum short: a string to its start, and a time to the millisecond.
        let is_above = match (bounds.min.get(file)?, cut) {
            (Value::Text(min), Value::Text(cut)) if min.len() >= 16 && cut.starts_with(&min) => {
                true
            }
            (Value::Integer(min), Value::Integer(cut)) if is_time(&column.column_type) => {
                min + 1000 > cut
            }
            (min, cut) => min >= cut,
        };
        tree = (is_above && nulls.unwrap_or(0) == 0).then_some(&split.rest)?;
    }
    Some(tree)
}

fn is_time(column_type: &ColumnType) -> bool {
    matches!(column_type, ColumnType::Timestamp | ColumnType::TimestampNtz)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{LayoutKind, Statistics};

    #[test]
    fn a_file_that_spans_a_cut_is_outside() {
        let text = r#"{"version": 1, "tables": [{"name": "t", "columns": [{"name": "a", "type": "int"}],
            "files": {"bytes": [1, 2, 4, 8, 16], "rows": [9, 9, 9, 9, 9], "columns": [{"name": "a",
                "min": [0, 5, 4, null, 5], "max": [4, 9, 5, null, 9], "nulls": [3, 0, 0, 9, 1]}]}}]}"#;
        let table = &Statistics::from_json(text).unwrap().tables[0];
        let cuts = serde_json::from_str(r#"[[0,"5"],null,null]"#).ok();
        let layout = Layout { cuts, ..Layout::new(LayoutKind::Fitted, ["a"]) };
        assert_eq!(share_inside_cuts(table, &layout), Some((1.0 + 2.0 + 8.0) / 31.0));
    }
}
