//! Statistics of real tables: the log gives the files, and a few row groups give the sample.

pub(crate) mod columns;
mod draw;
mod files;
mod history;
mod outline;

use std::collections::{BTreeMap, BTreeSet};

use lakeplan_planner::stats::{Table, sample_rows_among};
use lakeplan_planner::{Name, Statistics, Workload};

pub(crate) use files::{Listed, set_files};
pub(crate) use outline::{STATISTICS_COLUMNS, add_settings, outline};

use crate::delta::Snapshot;
use crate::delta::schema::Leaf;
use crate::store::Place;
use crate::{Folder, Result};

/// Past this many files, a fair sample of them is listed.
const LISTED_FILES: usize = 20_000;

/// How much to find out.
#[derive(Clone, Debug)]
pub struct Wanted {
    /// The tables that a log names. A server is asked for these alone, and for all if `None`.
    pub tables: Option<BTreeSet<Name>>,
    /// By table, the columns to keep bounds and a sample of; `None` is all of every table.
    pub columns: Option<BTreeMap<Name, BTreeSet<Name>>>,
    /// The most files to list for a table.
    pub files: usize,
    /// Whether to open data files, for the sample and the columns' sizes.
    pub reads_data: bool,
}

impl Default for Wanted {
    fn default() -> Self {
        Wanted { tables: None, columns: None, files: LISTED_FILES, reads_data: true }
    }
}

impl Wanted {
    /// Names, columns and layouts, which is enough to resolve a log.
    pub fn outlines() -> Self {
        Wanted { tables: None, columns: Some(BTreeMap::new()), files: 0, reads_data: false }
    }

    /// Only the columns that a workload filters or joins on.
    pub fn for_workload(workload: &Workload) -> Self {
        let mut columns: BTreeMap<Name, BTreeSet<Name>> = BTreeMap::new();
        for query in workload.templates.iter().flat_map(|template| template.queries()) {
            for scan in &query.scans {
                let filtered = scan.predicate.filtered_columns().into_iter();
                let probed = scan.runtime_filters.iter().map(|filter| &filter.column);
                columns
                    .entry(scan.table.clone())
                    .or_default()
                    .extend(filtered.chain(probed).chain(&scan.required).cloned());
            }
            let sources =
                query.scans.iter().flat_map(|scan| &scan.runtime_filters).map(|f| &f.source);
            for end in query.joins.iter().flat_map(|join| [&join.left, &join.right]).chain(sources)
            {
                if let Some(scan) = query.scans.get(end.scan) {
                    columns.entry(scan.table.clone()).or_default().insert(end.column.clone());
                }
            }
        }
        Wanted { tables: Some(tables_read(workload)), columns: Some(columns), ..Wanted::default() }
    }

    pub(crate) fn keeps(&self, table: &Name, leaf: &Leaf) -> bool {
        let is_named = |all: &BTreeMap<Name, BTreeSet<Name>>| {
            all.get(table).is_some_and(|columns| columns.contains(&leaf.column.name))
        };
        leaf.is_partition || self.columns.as_ref().is_none_or(is_named)
    }
}

pub(crate) fn tables_read(workload: &Workload) -> BTreeSet<Name> {
    let queries = workload.templates.iter().flat_map(|template| template.queries());
    queries.flat_map(|query| &query.scans).map(|scan| scan.table.clone()).collect()
}

#[derive(Debug, Default)]
pub struct Gathered {
    pub statistics: Statistics,
    /// The tables that were left out or not sampled, and why.
    pub notes: Vec<String>,
}

/// One table that cannot be read does not hide the others.
pub fn gather(folder: &Folder, wanted: &Wanted) -> Result<Gathered> {
    let mut gathered = Gathered::default();
    let mut first_error = None;
    for (name, place) in &folder.tables {
        match describe(name, place, wanted, folder.tables.len(), &mut gathered.notes) {
            Ok(table) => gathered.statistics.tables.push(table),
            Err(error) => {
                gathered.notes.push(format!("{name} is left out: {error}"));
                first_error.get_or_insert(error);
            }
        }
    }
    first_error.filter(|_| gathered.statistics.tables.is_empty()).map_or(Ok(gathered), Err)
}

fn describe(
    name: &Name,
    place: &Place,
    wanted: &Wanted,
    tables: usize,
    notes: &mut Vec<String>,
) -> Result<Table> {
    // With bounds to spare, a fair part of the files finds some wherever it looks.
    let snapshot = Snapshot::abridged(place, wanted.files.saturating_mul(2))?;
    let mut table = outline(name, &snapshot);
    let files = files::count_rows(&snapshot, wanted.reads_data);
    table.rows = files.iter().map(files::Counted::live_rows).sum();
    table.file_count = Some(files.len() as u64);
    history::describe(&mut table, &snapshot, &files)?;
    let leaves = snapshot.schema.leaves.iter();
    let kept: Vec<_> = leaves.filter(|leaf| wanted.keeps(name, leaf)).collect();
    if wanted.files > 0 {
        files::describe(&mut table, &files, &kept, wanted.files)?;
    }
    if wanted.reads_data && table.rows > 0 {
        let rows = sample_rows_among(tables, files.len() as u64);
        if let Err(error) = columns::describe(&mut table, &snapshot, &files, &kept, rows) {
            notes.push(format!("{name} has no sample: {error}"));
        }
    }
    // Freeing a large table's files takes a tenth of the time, which nothing need wait for.
    std::thread::spawn(move || drop(snapshot));
    Ok(table)
}
