//! A table's reads, made ready to price: parameters drawn, join keys estimated, columns looked up.

use std::borrow::Cow;
use std::collections::BTreeMap;

use fastrand::Rng;

use super::demand::Read;
use super::parameters;
use super::rows::Rows;
use super::runtime::{Keys, Senders};
use crate::engine::{Cut, Skipping, Test};
use crate::predicate::Term;
use crate::stats::Table;
use crate::{Name, Predicate, Statistics};

/// The most times that one read with unknown parameters is drawn.
const DRAWS: f64 = 32.0;
/// Draws for all of one table's reads together.
const DRAWS_PER_TABLE: f64 = 2048.0;

pub struct Probe<'a> {
    pub template: usize,
    pub weight: f64,
    pub is_held_out: bool,
    pub predicate: Cow<'a, Predicate>,
    pub keys: Vec<Keys>,
    /// An index into [`Probes::column_sets`].
    pub column_set: usize,
}

pub struct Probes<'a> {
    pub list: Vec<Probe<'a>>,
    /// The distinct sets of columns read.
    pub column_sets: Vec<Vec<usize>>,
}

impl Probe<'_> {
    pub fn test(&self, skipping: &Skipping) -> Test<Cut> {
        let runtime = self
            .keys
            .iter()
            .filter_map(|keys| Some(keys.test(skipping.runtime_keys(keys.column)?)));
        Test::all([skipping.test(&self.predicate)].into_iter().chain(runtime))
    }
}

impl<'a> Probes<'a> {
    pub fn new(statistics: &'a Statistics, rows: &Rows<'a>, reads: &[Read<'a>]) -> Self {
        let mut senders = Senders::new(statistics, rows.table, reads);
        let mut random = Rng::with_seed(1);
        let mut set_indexes: BTreeMap<Option<&[Name]>, usize> = BTreeMap::new();
        let mut probes = Probes { list: Vec::new(), column_sets: Vec::new() };
        let most_draws = (DRAWS_PER_TABLE / reads.len() as f64).clamp(1.0, DRAWS);
        for read in reads {
            let columns = read.scan.columns.as_deref();
            let column_set = *set_indexes.entry(columns).or_insert_with(|| {
                probes.column_sets.push(match columns {
                    Some(names) => names.iter().filter_map(|name| rows.index(name)).collect(),
                    None => (0..rows.table.columns.len()).collect(),
                });
                probes.column_sets.len() - 1
            });
            let is_open =
                read.query.scans.iter().any(|scan| parameters::has_unknown(&scan.predicate));
            let draws = if is_open { most_draws as u32 } else { 1 };
            for _ in 0..draws {
                let predicate = match is_open {
                    true => Cow::Owned(parameters::filled(&read.scan.predicate, rows, &mut random)),
                    false => Cow::Borrowed(&read.scan.predicate),
                };
                // A drawn value and the same parameter drawn for the other table would disagree.
                let drawn =
                    if is_open { read.scan.predicate.filtered_columns() } else { Vec::new() };
                let filters = read
                    .scan
                    .runtime_filters
                    .iter()
                    .filter(|filter| !drawn.contains(&&filter.column));
                probes.list.push(Probe {
                    template: read.template,
                    weight: read.weight / f64::from(draws),
                    is_held_out: read.is_held_out,
                    keys: filters
                        .filter_map(|filter| senders.keys(read, filter, &mut random))
                        .collect(),
                    predicate: without_null_keys(predicate, &read.scan.required, rows.table),
                    column_set,
                });
            }
        }
        probes
    }

    /// For each column, the runs whose test asks about its values or its nulls.
    pub fn runs_by_column(&self, skipping: &Skipping, columns: usize) -> Vec<f64> {
        let mut runs = vec![0.0; columns];
        for probe in &self.list {
            probe
                .test(skipping)
                .columns()
                .into_iter()
                .for_each(|column| runs[column] += probe.weight);
        }
        runs
    }

    /// At most `limit` of the earlier probes, evenly spread by weight, and reweighted so that each
    /// template counts as it does in the whole log.
    pub fn earlier(&self, limit: usize) -> Vec<(usize, f64)> {
        let (mut earlier, mut start) = (Vec::new(), 0);
        for template in self.list.chunk_by(|a, b| a.template == b.template) {
            let seen = || (start..).zip(template).filter(|(_, probe)| !probe.is_held_out);
            let total: f64 = template.iter().map(|probe| probe.weight).sum();
            let factor = total / seen().map(|(_, probe)| probe.weight).sum::<f64>();
            earlier.extend(seen().map(|(index, probe)| (index, probe.weight * factor)));
            start += template.len();
        }
        if earlier.len() <= limit {
            return earlier;
        }
        let step = earlier.iter().map(|(_, weight)| weight).sum::<f64>() / limit as f64;
        let mut owed = step / 2.0;
        let spread = earlier.into_iter().filter_map(|(index, weight)| {
            owed += weight;
            let steps = (owed / step).floor();
            owed -= steps * step;
            (steps > 0.0).then_some((index, steps * step))
        });
        spread.collect()
    }
}

/// A file whose join key is null in every row is skipped.
fn without_null_keys<'a>(
    predicate: Cow<'a, Predicate>,
    keys: &[Name],
    table: &Table,
) -> Cow<'a, Predicate> {
    let has_nulls = |key: &&Name| table.column(key).is_some_and(|column| column.nulls > Some(0));
    keys.iter().filter(has_nulls).fold(predicate, |predicate, key| {
        let is_null = Predicate::IsNull(Term::plain(key.clone()));
        Cow::Owned(Predicate::And(vec![predicate.into_owned(), Predicate::Not(is_null.into())]))
    })
}
