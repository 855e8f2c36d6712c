//! Between a table's replay and [`crate::fitting`]: rows and reads become bins, and bins values.

use std::collections::BTreeMap;

use super::axis::Axis;
use super::table::Replay;
use crate::engine::Test;
use crate::fitting::{Demand, MAX_COLUMNS, Node, Point, Query, Tree, fit};
use crate::placement::{CutTree, Split};
use crate::{Layout, LayoutKind};

/// A tree is fitted to half of the sample, so that pricing it on the whole does not flatter it,
/// unless that leaves fewer rows than this for each file.
const ROWS_PER_FILE: usize = 128;
const MAX_QUERIES: usize = 4096;
/// A filter with more alternatives than this is fitted as if it had only the first ones.
const MAX_ALTERNATIVES: usize = 16;

type Ranges = BTreeMap<usize, (i16, i16)>;

impl Replay<'_> {
    /// More files than this would rest on too few sampled rows each.
    pub fn most_fitted_files(&self) -> usize {
        self.rows.count / 24
    }

    /// A tree of `files` leaves for the log's earlier reads, with `base`'s other settings.
    pub fn fitted(&self, base: &Layout, files: usize, look_ahead: bool) -> Option<Layout> {
        let mut columns = self.columns_by_use(base);
        columns.retain(|column| {
            self.table.columns[*column].column_type.has_bounds() && self.rows.is_sampled(*column)
        });
        columns.truncate(MAX_COLUMNS);
        let axes: Vec<&Axis> = columns.iter().map(|column| self.rows.axis(*column)).collect();
        let bins: Vec<usize> = axes.iter().map(|axis| axis.bins()).collect();

        let point = |row: usize| -> Point {
            std::array::from_fn(|index| {
                axes.get(index).map_or(0, |axis| axis.bin_of_rank(axis.ranks[row]))
            })
        };
        let points: Vec<Point> =
            (0..self.rows.count.min((ROWS_PER_FILE * files).max(self.rows.count / 2)))
                .map(point)
                .collect();
        let queries = self.earlier_reads(base, MAX_QUERIES).into_iter().flat_map(
            |(template, weight, test)| {
                alternatives(&test, &columns, &axes).into_iter().map(move |ranges| Query {
                    template,
                    weight,
                    ranges,
                })
            },
        );
        let tree = fit(
            &points,
            &bins,
            &Demand::new(&queries.collect::<Vec<_>>(), &bins),
            files,
            look_ahead,
        );

        let is_cut = |index: &usize| {
            tree.nodes
                .iter()
                .any(|node| matches!(node, Node::Cut { column, .. } if column == index))
        };
        let used: Vec<usize> = (0..columns.len()).filter(is_cut).collect();
        let cut = |index: usize, bin: i16| {
            let value = self.table.columns[columns[index]]
                .column_type
                .format(axes[index].first_of_bin(bin));
            (used.partition_point(|other| *other < index), value)
        };
        let names = used.iter().map(|index| self.table.columns[columns[*index]].name.clone());
        let cuts = Some(with_values(&tree, 0, &cut));
        (!used.is_empty()).then(|| Layout {
            kind: LayoutKind::Fitted,
            columns: names.collect(),
            cuts,
            ..base.clone()
        })
    }
}

fn with_values(tree: &Tree, at: usize, cut: &impl Fn(usize, i16) -> (usize, String)) -> CutTree {
    let Node::Cut { column, bin, skip } = tree.nodes[at] else { return CutTree::File };
    let (column, value) = cut(column, bin);
    CutTree::Cut(Box::new(Split {
        column,
        value,
        below: with_values(tree, at + 1, cut),
        rest: with_values(tree, at + skip, cut),
    }))
}

/// The test as alternatives, each a range of bins in some columns.
fn alternatives(test: &Test<u32>, columns: &[usize], axes: &[&Axis]) -> Vec<Ranges> {
    let index_of = |column: &usize| columns.iter().position(|known| known == column);
    let found = match test {
        Test::Any(parts) => {
            parts.iter().flat_map(|part| alternatives(part, columns, axes)).collect()
        }
        Test::All(parts) => parts.iter().fold(vec![Ranges::new()], |so_far, part| {
            let next = alternatives(part, columns, axes);
            so_far
                .iter()
                .flat_map(|a| next.iter().filter_map(|b| intersection(a, b)))
                .take(MAX_ALTERNATIVES)
                .collect()
        }),
        Test::Overlaps { column, low, high } => {
            let range = index_of(column).map(|index| {
                let (low, high) = (low.unwrap_or(0), high.unwrap_or(u32::MAX));
                (
                    index,
                    (axes[index].bin_at(low), axes[index].bin_at(high.saturating_sub(1).max(low))),
                )
            });
            vec![range.into_iter().collect()]
        }
        Test::HasNull(column) => {
            vec![index_of(column).map(|index| (index, (0, 0))).into_iter().collect()]
        }
        Test::InBucket { .. } => vec![Ranges::new()],
        Test::Missing(_) => Vec::new(),
    };
    if found.iter().any(Ranges::is_empty) { vec![Ranges::new()] } else { found }
}

fn intersection(a: &Ranges, b: &Ranges) -> Option<Ranges> {
    let mut both = a.clone();
    for (column, (low, high)) in b {
        let range = both.entry(*column).or_insert((*low, *high));
        *range = Some((range.0.max(*low), range.1.min(*high))).filter(|(low, high)| low <= high)?;
    }
    Some(both)
}
