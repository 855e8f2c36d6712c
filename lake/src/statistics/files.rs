//! The live files: their rows and their bounds.

use std::collections::BTreeSet;

use lakeplan_planner::stats::{FileColumn, Files, Table};

use crate::data::ParquetFile;
use crate::delta::actions::Add;
use crate::delta::bounds::Bounds;
use crate::delta::schema::Leaf;
use crate::delta::{Snapshot, bounds};
use crate::{Result, workers};

/// Footers are read for at most this many files whose rows the log does not count.
const COUNTED_FOOTERS: usize = 4096;

pub struct Counted<'a> {
    pub add: &'a Add,
    /// Deleted rows too.
    pub rows: u64,
}

impl Counted<'_> {
    pub fn live_rows(&self) -> u64 {
        self.rows.saturating_sub(self.add.deleted_rows())
    }
}

/// Oldest first. A count that neither the log nor a footer gives is estimated from the size.
pub fn count_rows(snapshot: &Snapshot, reads_data: bool) -> Vec<Counted<'_>> {
    let files = snapshot.files();
    let mut rows: Vec<_> = files.iter().map(|add| add.stored_rows()).collect();
    let unknown = files.iter().zip(&mut rows).filter(|(_, rows)| rows.is_none() && reads_data);
    // A file that cannot be opened is reported when the sample is drawn.
    let _ = workers::map(workers::WAITING, unknown.take(COUNTED_FOOTERS), |(add, rows)| {
        *rows = Some(ParquetFile::open(snapshot.place.resolve(&add.path)?, add.size)?.rows());
        Ok(())
    });
    let known =
        files.iter().zip(&rows).filter_map(|(add, rows)| Some((add.size as f64, (*rows)? as f64)));
    let (bytes, counted) = known.fold((0.0, 0.0), |sum, file| (sum.0 + file.0, sum.1 + file.1));
    let estimate = |add: &Add| (add.size as f64 * counted / f64::max(bytes, 1.0)).ceil() as u64;
    let counted = |(add, rows): (_, Option<u64>)| Counted {
        add,
        rows: rows.unwrap_or_else(|| estimate(add)),
    };
    files.into_iter().zip(rows).map(counted).collect()
}

/// A file, with its bounds in each of some leaves.
pub struct Listed {
    pub bytes: u64,
    pub rows: u64,
    pub bounds: Vec<Bounds>,
}

pub fn describe(table: &mut Table, all: &[Counted], leaves: &[&Leaf], limit: usize) -> Result<()> {
    let files = fair_part(all, limit);
    let listed = |file: &&Counted| {
        let (bytes, rows) = (file.add.size, file.live_rows());
        Listed { bytes, rows, bounds: bounds::read(file.add, rows, leaves) }
    };
    let blocks = workers::map(workers::cores(), files.chunks(512), |block| {
        Ok(block.iter().map(listed).collect::<Vec<_>>())
    })?;
    set_files(table, leaves, blocks.into_iter().flatten().collect());
    for leaf in leaves.iter().filter(|leaf| leaf.is_partition) {
        let values = all.iter().filter_map(|file| file.add.partition_value(leaf.physical.last()));
        if let Some(column) = table.columns.iter_mut().find(|c| c.name == leaf.column.name) {
            column.distinct = Some(values.collect::<BTreeSet<_>>().len() as u64);
        }
    }
    Ok(())
}

pub fn set_files(table: &mut Table, leaves: &[&Leaf], files: Vec<Listed>) {
    let (bytes, rows): (Vec<_>, Vec<_>) = files.iter().map(|file| (file.bytes, file.rows)).unzip();
    let empty =
        |leaf: &&Leaf| FileColumn { name: leaf.column.name.clone(), ..FileColumn::default() };
    let mut columns: Vec<_> = leaves.iter().map(empty).collect();
    for file in files {
        for (column, bounds) in columns.iter_mut().zip(file.bounds) {
            column.min.push(bounds.min);
            column.max.push(bounds.max);
            column.nulls.push(bounds.nulls);
        }
    }
    columns.iter().for_each(|listed| summarise(table, listed, &rows));
    let is_known = |column: &FileColumn| {
        column.nulls.iter().any(Option::is_some) || column.min.iter().any(|min| min.is_some())
    };
    columns.retain(is_known);
    table.files = Some(Files { bytes, rows, columns });
}

/// One file at random from each of `limit` equal stretches, or the next that kept its bounds.
fn fair_part<'a, 'b>(files: &'a [Counted<'b>], limit: usize) -> Vec<&'a Counted<'b>> {
    let (count, mut random) = (files.len().min(limit), fastrand::Rng::with_seed(1));
    let edge = |stretch: usize| stretch * files.len() / count;
    let mut bounded = files.iter().enumerate().filter(|(_, file)| file.add.rows_alone.is_none());
    let pick = |stretch| {
        let wanted = random.usize(edge(stretch)..edge(stretch + 1));
        bounded.find(|(at, _)| *at >= wanted).map(|(_, file)| file)
    };
    (0..count).map_while(pick).collect()
}

/// The whole column's figures, where every listed file has them.
fn summarise(table: &mut Table, listed: &FileColumn, rows: &[u64]) {
    let scale = table.rows as f64 / rows.iter().sum::<u64>().max(1) as f64;
    let Some(column) = table.columns.iter_mut().find(|column| column.name == listed.name) else {
        return;
    };
    let nulls: Option<u64> = listed.nulls.iter().copied().sum();
    column.nulls = nulls.map(|nulls| (nulls as f64 * scale).round() as u64);
    let is_bounded = |file: usize| {
        (listed.min.get(file).is_some() && listed.max.get(file).is_some())
            || listed.nulls[file] == Some(rows[file])
    };
    let (min, max) = (listed.min.iter().flatten().min(), listed.max.iter().flatten().max());
    if (0..rows.len()).all(is_bounded) && min <= max {
        (column.min, column.max) = (min, max);
    }
}
