//! Fits a tree of cuts to a workload, on plain numbers: rows and queries as bins of each column.
//!
//! [`Demand`] gives the chance that a query reads a file with given bounds, from each template's
//! smoothed distribution of literals. [`grow`] builds a tree greedily; [`fit`] improves on that
//! by trying each likely cut at a node, growing the rest greedily, and keeping the best. Rows that
//! queries often just miss are given more weight, so that their files come out smaller.
//!
//! The idea of a workload-fitted tree is from Qd-tree (SIGMOD 2020) and MTO (SIGMOD 2021).

mod demand;
mod grow;
mod region;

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

/// A tree of at most `files` leaves. `points` are in random order; `bins` is each column's count.
/// Without `look_ahead` it is only greedy, and far quicker.
pub fn fit(
    points: &[Point],
    bins: &[usize],
    demand: &Demand,
    files: usize,
    look_ahead: bool,
) -> Tree {
    let grower = Grower { demand, columns: bins.len() };
    let mut rows: Vec<Row> =
        points.iter().map(|point| Row { point: *point, weight: 1.0 }).collect();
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
    if look_ahead { grower.improve(&mut rows, whole, files, 0, greedy) } else { greedy }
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
