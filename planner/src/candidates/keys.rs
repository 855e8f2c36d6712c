//! A beam search for keys: grow the best sets by one column at a time, then try their orders.

use std::collections::BTreeSet;

use super::Search;
use crate::placement::MAX_KEYS;
use crate::replay::{Replay, Shortlist};
use crate::{Layout, LayoutKind};

/// Each further key must earn this much, so that ties go to the simpler layout.
const KEY_PENALTY: f64 = 1.003;
/// A set this much worse than the best smaller one is not grown.
const HOPELESS: f64 = 1.25;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// For a first answer.
    Quick,
    Normal,
    /// For the tables that most of the log's bytes come from.
    Thorough,
}

struct Limits {
    columns: usize,
    beam: usize,
    /// Sets whose orders are tried.
    reordered: usize,
    finalists: usize,
}

impl Effort {
    fn limits(self) -> Limits {
        match self {
            Effort::Quick => Limits { columns: 5, beam: 1, reordered: 0, finalists: 1 },
            Effort::Normal => Limits { columns: 10, beam: 2, reordered: 1, finalists: 3 },
            Effort::Thorough => Limits { columns: 16, beam: 8, reordered: 4, finalists: 10 },
        }
    }

    pub(super) fn shortlist(self, replay: &Replay, files: u64) -> Shortlist {
        let rows = |least: u64, most: u64| files.saturating_mul(16).clamp(least, most) as usize;
        match self {
            Effort::Quick => replay.shortlist(2048, 64),
            Effort::Normal => replay.shortlist(rows(4096, 8192), 192),
            Effort::Thorough => replay.shortlist(rows(16_384, 65_536), 768),
        }
    }
}

type Scored = (f64, Vec<usize>);

impl Search<'_, '_> {
    /// The layouts like `base` that are worth a full price.
    pub(super) fn best_keys(&self, base: &Layout, effort: Effort) -> Vec<Layout> {
        let (table, limits) = (self.replay.table, effort.limits());
        let mut columns = self.replay.columns_by_use(base);
        columns.retain(|column| {
            let column = &table.columns[*column];
            self.writer.can_key(base.kind, column)
                && !base
                    .partitions
                    .contains(&crate::layout::PartitionField::identity(column.name.clone()))
        });
        columns.truncate(limits.columns);
        let layout = |keys: &[usize]| Layout {
            columns: keys.iter().map(|key| table.columns[*key].name.clone()).collect(),
            ..base.clone()
        };
        let score = |keys: Vec<usize>| {
            (self.estimate(&layout(&keys)) * libm::pow(KEY_PENALTY, keys.len() as f64), keys)
        };

        let by_size = grow(&columns, limits.beam, base.kind == LayoutKind::Sort, &score);
        // An Iceberg curve through one key is a sort.
        let needs_two =
            table.format == crate::stats::Format::Iceberg && base.kind != LayoutKind::Sort;
        let by_size = by_size.get(usize::from(needs_two)..).unwrap_or_default();
        let mut best: Vec<Scored> = by_size.iter().flatten().cloned().collect();
        rank(&mut best);
        let sets = best.iter().take(limits.reordered).filter(|_| base.kind != LayoutKind::Sort);
        let reordered: Vec<_> =
            sets.flat_map(|(_, keys)| orders(keys, effort)).map(&score).collect();
        best.extend(reordered);
        rank(&mut best);
        best.truncate(limits.finalists);

        // The shortlist has fewer files than the table may, and more files favour more keys.
        let most_keys = best.iter().map(|(_, keys)| keys.len()).max().unwrap_or(0);
        let larger = by_size
            .iter()
            .filter_map(|sets| sets.first())
            .filter(|(_, keys)| keys.len() > most_keys);
        let larger = larger.take(if effort == Effort::Quick { 0 } else { 1 });
        best.iter().chain(larger).map(|(_, keys)| layout(keys)).collect()
    }
}

/// The sets tried of one key, two keys and so on, each best first.
fn grow(
    columns: &[usize],
    beam: usize,
    order_matters: bool,
    score: &impl Fn(Vec<usize>) -> Scored,
) -> Vec<Vec<Scored>> {
    let mut by_size: Vec<Vec<Scored>> = Vec::new();
    let (mut parents, mut least) = (vec![Vec::new()], f64::INFINITY);
    while by_size.len() < MAX_KEYS && !parents.is_empty() {
        let mut seen = BTreeSet::new();
        let children = parents.iter().flat_map(|parent: &Vec<usize>| {
            let unused = columns.iter().filter(|column| !parent.contains(column));
            unused.map(|column| [parent.as_slice(), &[*column]].concat())
        });
        let is_new =
            |keys: &Vec<usize>| order_matters || seen.insert(BTreeSet::from_iter(keys.clone()));
        let mut scored: Vec<Scored> = children.filter(is_new).map(score).collect();
        rank(&mut scored);
        let hopeful = scored.iter().take(beam).filter(|(cost, _)| *cost < least * HOPELESS);
        parents = hopeful.map(|(_, keys)| keys.clone()).collect();
        least = scored.first().map_or(least, |(cost, _)| cost.min(least));
        by_size.push(scored);
    }
    by_size
}

/// The other orders of the keys: all of them, or only the rotations.
fn orders(keys: &[usize], effort: Effort) -> Vec<Vec<usize>> {
    let rotations = |keys: &[usize]| -> Vec<Vec<usize>> {
        (0..keys.len()).map(|first| [&keys[first..], &keys[..first]].concat()).collect()
    };
    let mut orders = rotations(keys);
    for fixed in (1..keys.len()).filter(|_| effort == Effort::Thorough) {
        let turned = orders.iter().flat_map(|order| {
            rotations(&order[fixed..]).into_iter().map(|rest| [&order[..fixed], &rest].concat())
        });
        orders = turned.collect();
    }
    orders.split_off(1)
}

fn rank(scored: &mut [Scored]) {
    scored.sort_by(|a, b| a.0.total_cmp(&b.0));
}
