//! The keys that a join sends to a scan while the query runs, estimated from the sample of the
//! table that sends them. They depend on that table's rows, and not on any layout.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::demand::Read;
use super::file_set::FileSet;
use super::parameters;
use super::rows::Rows;
use crate::engine::{Cut, Skipping, Test};
use crate::stats::Table;
use crate::workload::RuntimeFilter;
use crate::{ColumnType, Name, Statistics, Value};

/// More separate runs of keys than this are priced as their whole range.
const MAX_RUNS: usize = 256;

/// The keys that reach one column.
#[derive(Clone)]
pub struct Keys {
    pub column: usize,
    count: f64,
    exact: Test<Cut>,
    range: Test<Cut>,
}

impl Keys {
    /// For an engine that tests up to `limit` keys one by one.
    pub fn test(&self, limit: usize) -> Test<Cut> {
        if self.count <= limit as f64 { self.exact.clone() } else { self.range.clone() }
    }
}

/// The tables that send keys to one table's scans.
pub struct Senders<'a> {
    receiver: &'a Table,
    tables: BTreeMap<&'a Name, Sender<'a>>,
}

struct Sender<'a> {
    rows: Rows<'a>,
    /// Each row as a file, with the columns that have been filtered on so far.
    files: FileSet,
}

impl<'a> Senders<'a> {
    pub fn new(statistics: &'a Statistics, receiver: &'a Table, reads: &[Read<'a>]) -> Self {
        let mut tests: BTreeMap<&Name, (&Table, Vec<Test<Cut>>)> = BTreeMap::new();
        for read in reads {
            let sources = read
                .scan
                .runtime_filters
                .iter()
                .filter_map(|filter| read.query.scans.get(filter.source.scan));
            for scan in sources.filter(|scan| !scan.predicate.filtered_columns().is_empty()) {
                let known = tests
                    .get(&scan.table)
                    .map(|(table, _)| *table)
                    .or_else(|| statistics.table(&scan.table));
                // Keys come from the side that the hash table is built of, the smaller one.
                if let Some(table) = known.filter(|table| table.bytes < receiver.bytes) {
                    let test = Skipping::rows(table).test(&scan.predicate);
                    tests.entry(&table.name).or_insert((table, Vec::new())).1.push(test);
                }
            }
        }
        let sender = |(table, tests): (&'a Table, Vec<Test<Cut>>)| {
            let rows = Rows::new(table, &tests);
            Sender { files: rows.as_files(&[], rows.count), rows }
        };
        Senders {
            receiver,
            tables: tests.into_iter().map(|(name, known)| (name, sender(known))).collect(),
        }
    }

    /// `None` where the join filters nothing that can be told.
    pub fn keys(&mut self, read: &Read, filter: &RuntimeFilter, random: &mut Rng) -> Option<Keys> {
        let source = read.query.scans.get(filter.source.scan)?;
        let sender = self.tables.get_mut(&source.table)?;
        let rows = &sender.rows;
        let key = rows.index(&filter.source.column)?;
        let column =
            self.receiver.columns.iter().position(|column| column.name == filter.column)?;
        if !are_alike(
            &rows.table.columns[key].column_type,
            &self.receiver.columns[column].column_type,
        ) {
            return None;
        }
        let test =
            Skipping::rows(rows.table).test(&parameters::filled(&source.predicate, rows, random));
        let filtered = test.columns();
        // A filter on the key itself names the keys better than a sample can.
        if filtered.contains(&key) {
            let own = test.map_leaves(&mut |leaf| match leaf.clone() {
                Test::Overlaps { column: tested, low, high } if tested == key => {
                    Test::Overlaps { column, low, high }
                }
                _ => Test::ALWAYS,
            });
            return Some(Keys { column, count: 0.0, exact: own.clone(), range: own });
        }
        for &filtered in &filtered {
            if sender.files.bounds(filtered).is_none() {
                sender.files.set(
                    filtered,
                    rows.as_files(&[filtered], rows.count).bounds(filtered)?.clone(),
                );
            }
        }
        let matching = sender.files.read(&test.map(&|column, cut, _| rows.axis(column).place(cut)));
        (!filtered.is_empty()).then(|| sampled_keys(rows, key, &matching, column, random))?
    }
}

fn are_alike(a: &ColumnType, b: &ColumnType) -> bool {
    a == b
        || [a, b]
            .iter()
            .all(|column_type| matches!(column_type, ColumnType::Int | ColumnType::Long))
}

fn sampled_keys(
    rows: &Rows,
    key: usize,
    matching: &[bool],
    column: usize,
    random: &mut Rng,
) -> Option<Keys> {
    let axis = rows.axis(key);
    let mut is_sent = vec![false; axis.distinct() as usize + 1];
    axis.ranks.iter().zip(matching).for_each(|(rank, matches)| is_sent[*rank as usize] |= matches);
    let ranks: Vec<u32> = (1..=axis.distinct()).filter(|rank| is_sent[*rank as usize]).collect();
    let dilution = rows.table_rows() / rows.count as f64;
    let count = (ranks.len() as f64 * dilution).max(1.0);
    let range = |low: Value, high: Value| Test::Overlaps {
        column,
        low: Some(Cut::before(low)),
        high: Some(Cut::after(high)),
    };

    let mut runs: Vec<(u32, u32)> =
        ranks.chunk_by(|a, b| a + 1 == *b).map(|run| (run[0], run[run.len() - 1])).collect();
    // Scattered matches in a part of the table stand for more, scattered anywhere.
    let is_scattered = dilution > 1.5 && ranks.len() < 3 * runs.len().max(1);
    if is_scattered || ranks.is_empty() {
        let unseen = (count as usize).saturating_sub(ranks.len()).min(MAX_RUNS + 1);
        let drawn = (0..unseen).map(|_| random.u32(1..=axis.distinct().max(1)));
        runs.extend(drawn.filter(|rank| *rank <= axis.distinct()).map(|rank| (rank, rank)));
        runs.sort_unstable();
    }
    let whole = range(axis.value(runs.first()?.0), axis.value(runs.last()?.1));
    let exact = match runs.len() <= MAX_RUNS {
        true => {
            Test::any(runs.iter().map(|(first, last)| range(axis.value(*first), axis.value(*last))))
        }
        false => whole.clone(),
    };
    Some(Keys { column, count, exact, range: whole })
}
