//! Fits a tree of cuts to a workload, on plain numbers: rows and queries as bins of each column.
//!
//! [`Demand`] gives the chance that a query reads a file with given bounds, from each template's
//! smoothed distribution of literals. [`grow`] builds a tree greedily; [`fit`] improves on that
//! by trying each likely cut at a node, growing the rest greedily, and keeping the best. Rows that
//! queries often just miss are given more weight, so that their files come out smaller. Last,
//! [`shift`] moves each cut to its best place.
//!
//! The idea of a workload-fitted tree is from Qd-tree (SIGMOD 2020) and MTO (SIGMOD 2021).

mod demand;
mod grow;
mod region;
mod shift;

pub use demand::{Demand, Query};
pub use grow::{Node, Tree};

use grow::Grower;
use region::{Region, Row};

/// A tree cuts at most this many columns, the most used.
pub const MAX_COLUMNS: usize = 8;

/// A bin of each column. Bin 0 holds the nulls.
pub type Point = [i16; MAX_COLUMNS];

/// A row weighs at least this much and at most that much, so files differ in size about as much.
const WEIGHTS: (f32, f32) = (0.25, 8.0);
/// Rounds of reweighting.
const ROUNDS: usize = 4;
/// Sampled rows for each file that a tree is grown on. All of them place its cuts.
const GROWING_ROWS: usize = 128;

/// A tree of at most `files` leaves. `points` are in random order; `bins` is each column's count.
/// Without `look_ahead` it is grown greedily, which is far quicker.
pub fn fit(
    points: &[Point],
    bins: &[usize],
    demand: &Demand,
    files: usize,
    look_ahead: bool,
) -> Tree {
    let grower = Grower { demand, columns: bins.len() };
    let mut all: Vec<_> = points.iter().map(|point| Row { point: *point, weight: 1.0 }).collect();
    let mut rows = all[..all.len().min((GROWING_ROWS * files).max(8192))].to_vec();
    let whole = Region::whole(bins);
    let mut best = (grower.grow(&mut rows.clone(), whole, files, 0), rows.clone());
    let mut latest = best.0.clone();
    for _ in 0..ROUNDS {
        reweigh(&mut rows, &latest, demand, files);
        latest = grower.grow(&mut rows.clone(), whole, files, 0);
        if latest.cost < best.0.cost {
            best = (latest.clone(), rows.clone());
        }
    }
    let (greedy, mut rows) = best;
    let mut tree =
        if look_ahead { grower.improve(&mut rows, whole, files, 0, greedy) } else { greedy };
    shift::shift_cuts(&mut tree, if look_ahead { &mut all } else { &mut rows }, whole, demand);
    tree
}

/// Files are best spent when each wastes as much: what queries read of it beyond the rows they match.
fn reweigh(rows: &mut [Row], tree: &Tree, demand: &Demand, files: usize) {
    let leaves: Vec<_> = rows.iter().map(|row| tree.leaf(&row.point)).collect();
    let mut sums = vec![(0.0f32, 0.0f32); files];
    for (row, (leaf, chance)) in rows.iter().zip(&leaves) {
        sums[*leaf].0 +=
            (chance - demand.chance(&Region { low: row.point, high: row.point })).max(0.0);
        sums[*leaf].1 += 1.0;
    }
    let mean_waste = sums.iter().map(|(waste, _)| waste).sum::<f32>().max(1e-9) / files as f32;
    let mean_rows = rows.len() as f32 / files as f32;
    for (row, (leaf, _)) in rows.iter_mut().zip(leaves) {
        let (waste, count) = sums[leaf];
        let wanted = libm::powf(waste / mean_waste, 0.7) * mean_rows / count;
        row.weight = (row.weight * wanted).sqrt().clamp(WEIGHTS.0, WEIGHTS.1);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn query(template: usize, ranges: impl IntoIterator<Item = (usize, (i16, i16))>) -> Query {
        Query { template, weight: 1.0, ranges: ranges.into_iter().collect() }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(40))]
        #[test]
        fn every_file_has_rows_and_none_is_over_the_count(
            bins in prop::collection::vec(prop_oneof![2..6usize, 2..2050usize], 1..4),
            rows in 1..400usize,
            files in 1..12usize,
            seed: u64,
        ) {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut bin = |column| bins.get(column).map_or(0, |n: &usize| (random.f32().powi(3) * *n as f32) as i16);
            let points: Vec<Point> = (0..rows).map(|_| std::array::from_fn(&mut bin)).collect();
            let queries = (0..20).map(|run| {
                let (column, ends) = (run % bins.len(), [bin(run % bins.len()), bin(run % bins.len())]);
                query(column, [(column, (ends[0].min(ends[1]), ends[0].max(ends[1])))])
            });
            let demand = Demand::new(&queries.collect::<Vec<_>>(), &bins);
            let tree = fit(&points, &bins, &demand, files, true);
            let used: std::collections::BTreeSet<_> = points.iter().map(|point| tree.leaf(point).0).collect();
            prop_assert!(used.len() == tree.nodes.len() / 2 + 1 && used.len() <= files);
        }
    }

    #[test]
    fn the_few_rows_that_thresholds_want_get_a_small_file() {
        let points: Vec<Point> =
            (0..8000).map(|row| [(row * 7919 % 2000) as i16; MAX_COLUMNS]).collect();
        let queries: Vec<_> = (0..40).map(|run| query(0, [(0, (1950 + run, 1999))])).collect();
        let tree = fit(&points, &[2000], &Demand::new(&queries, &[2000]), 2, true);
        assert!(matches!(tree.nodes[0], Node::Cut { bin: 1900..=1951, .. }));
    }
}
