//! A file's bounds from the few of its rows that were sampled.
//!
//! The sample's bounds are narrower than the file's, which would flatter every layout. The gap
//! between a file's two greatest sampled values estimates how far the true maximum lies beyond the
//! greatest. Where values thin out towards the edge, as late-arriving rows do, the unseen rows
//! reach further than that: the gaps one step further in show by how much.

use super::arrange::{Arrangement, Piece};
use super::axis::Axis;
use super::file_set::Bounds;

/// A bound this many mean gaps from the end of the line, or fewer, is taken to reach it.
const SNAP_GAPS: f64 = 4.0;
/// With fewer values than this in a file, a column that does not order it may hold anything.
const MIN_VALUES: u32 = 4;
/// A tail heavier than this is taken to be a few stray rows.
const STRAGGLING_SHAPE: f64 = 0.25;
/// A value that fewer files show again and again is not known to keep to them.
const MIN_SHOWING: f64 = 4.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// It orders the rows, so files have sharp edges in it.
    Key,
    /// Partitions are ranges of it.
    Partition,
    /// A tree cuts it; it is the layout's column of this index.
    Cut(usize),
    Other,
}

/// A file's three least and three greatest ranks, outermost first.
struct Extremes {
    least: [u32; 3],
    greatest: [u32; 3],
    values: u32,
}

impl Extremes {
    fn of(axis: &Axis, rows: &[u32]) -> Self {
        // Both lanes seek the greatest: the second holds ranks counted down from the top, and a
        // null is 0 in both. Integer min and max compile without branches, in wasm too.
        const TOP: u32 = 1 << 23;
        let (mut top, mut values) = ([[0u32; 2]; 3], 0);
        for row in rows {
            let rank = axis.ranks[*row as usize];
            let mut carried = [rank, TOP.wrapping_sub(rank) % TOP];
            for kept in &mut top {
                for lane in 0..2 {
                    let (a, b) = (kept[lane], carried[lane]);
                    (kept[lane], carried[lane]) = (a.max(b), a.min(b));
                }
            }
            values += u32::from(rank > 0);
        }
        Extremes { least: top.map(|kept| TOP - kept[1]), greatest: top.map(|kept| kept[0]), values }
    }
}

/// One end of one file, measured outwards from the file's middle.
#[derive(Clone, Copy)]
struct End {
    place: f64,
    limit: f64,
    /// Between the outermost value and the second, and between the second and the third.
    gaps: [f64; 2],
    reaches_limit: bool,
}

pub struct Widening<'a> {
    pub arrangement: &'a Arrangement,
    pub pieces: &'a [Piece],
    /// The table's rows for each sampled one.
    pub dilution: f64,
}

impl Widening<'_> {
    pub fn bounds(&self, axis: &Axis, role: Role) -> Bounds {
        let order = &self.arrangement.order;
        let limits =
            self.arrangement.partitions.iter().enumerate().map(|(partition, rows)| match role {
                Role::Partition => sampled_extent(axis, &order[rows.clone()]),
                Role::Cut(index) => Some(self.arrangement.cells[partition][index]),
                _ => Some((1, axis.end())),
            });
        let limits: Vec<_> = limits.collect();
        let files: Vec<_> = self
            .pieces
            .iter()
            .map(|piece| Extremes::of(axis, &order[piece.rows.clone()]))
            .collect();
        let is_apart = [0, 1].map(|side| keeps_apart(axis, &files, side));
        let ends: Vec<_> = files
            .iter()
            .zip(self.pieces)
            .map(|(file, piece)| {
                // A key does not narrow a piece that is a whole partition.
                let is_whole = piece.rows == self.arrangement.partitions[piece.partition];
                ends(
                    axis,
                    file,
                    limits[piece.partition]?,
                    if is_whole && role == Role::Key { Role::Other } else { role },
                    is_apart,
                )
            })
            .collect();
        let tails = [0, 1].map(|side| match role {
            Role::Other | Role::Cut(_) => self.tail(ends.iter().flatten().map(|ends| &ends[side])),
            _ => 0.0,
        });

        let unseen = 1.0 - 1.0 / self.dilution;
        let null_share = 1.0 - f64::from(axis.non_null_rows()) / axis.ranks.len() as f64;
        let mut random = fastrand::Rng::with_seed(1);
        let mut bounds = Bounds::default();
        for ((file, piece), ends) in files.iter().zip(self.pieces).zip(ends) {
            let rows = piece.rows.len() as f64;
            let extent = ends.map(|ends| {
                let width: f64 = ends
                    .iter()
                    .map(|end| if end.reaches_limit { end.limit } else { end.place })
                    .sum();
                let [low, high] = [0, 1].map(|side| {
                    let end = ends[side];
                    let reach = match end.reaches_limit && unseen > 0.0 {
                        // Even all of the file's rows fall a little short of the column's extreme.
                        true => end.limit - 2.0 * random.f64() * width / (rows * self.dilution),
                        false => end.place + (end.gaps[0] + tails[side]) * unseen,
                    };
                    reach.min(end.limit).max(end.place)
                });
                (-low as u32, high as u32)
            });
            // Nulls too rare for the sample to show in each file are still in each.
            let hides_nulls = role == Role::Other
                && null_share * rows < SNAP_GAPS
                && random.f64() < null_share * rows * (self.dilution - 1.0);
            bounds.push(extent, (file.values as usize) < piece.rows.len() || hides_nulls);
        }
        bounds
    }

    /// How far unseen rows reach past the first gap, by the shape of the files' pooled tails.
    ///
    /// In a tail of shape ξ the second gap is (1 − ξ)/2 of the first, and n times the rows reach
    /// (n^ξ − 1)/ξ first gaps further. A sharp edge has ξ = −1.
    fn tail<'e>(&self, ends: impl Iterator<Item = &'e End>) -> f64 {
        let mut gaps: Vec<_> = ends.filter(|end| !end.reaches_limit).map(|end| end.gaps).collect();
        let [first, second] = [0, 1].map(|nth| gaps.iter().map(|gaps| gaps[nth]).sum::<f64>());
        if first == 0.0 {
            return 0.0;
        }
        let (shape, mean) = (1.0 - 2.0 * second / first, first / gaps.len() as f64);
        let tame = shape.clamp(-1.0, -0.01);
        let by_shape = mean * (libm::pow(self.dilution, tame) - 1.0) / tame;
        // Stragglers that few of the sampled files show are in every whole one, which reaches as far
        // as the furthest of n sampled ones.
        let nth = (gaps.len() as f64 / self.dilution) as usize;
        let furthest = match shape > STRAGGLING_SHAPE && (1..gaps.len()).contains(&nth) {
            true => gaps.select_nth_unstable_by(nth, |a, b| b[0].total_cmp(&a[0])).1[0],
            false => 0.0,
        };
        (by_shape.max(furthest) - mean).max(0.0)
    }
}

/// The least rank for side 0, and the greatest for side 1.
fn outermost(axis: &Axis, side: usize) -> u32 {
    [1, axis.distinct()][side]
}

/// Whether the column's outermost value keeps to the files that show it, as a status does that
/// only some dates have. The files that show it once or twice tell how many hide it (Chao, 1984).
fn keeps_apart(axis: &Axis, files: &[Extremes], side: usize) -> bool {
    let mut showing = [0.0; 4];
    for file in files {
        let ranks = [file.least, file.greatest][side];
        showing[ranks.iter().filter(|rank| **rank == outermost(axis, side)).count()] += 1.0;
    }
    let [never, once, twice, often] = showing;
    often >= MIN_SHOWING && once * once / (2.0 * twice + 1.0) < never / 2.0
}

fn sampled_extent(axis: &Axis, rows: &[u32]) -> Option<(u32, u32)> {
    let all = Extremes::of(axis, rows);
    (all.values > 0).then(|| (axis.extent(all.least[0]).0, axis.extent(all.greatest[0]).1))
}

/// The low end, negated, and the high end; `None` for a file of nulls.
fn ends(
    axis: &Axis,
    file: &Extremes,
    (first, last): (u32, u32),
    role: Role,
    is_apart: [bool; 2],
) -> Option<[End; 2]> {
    let is_sparse = (axis.non_null_rows() as usize) < axis.ranks.len() / 8;
    let limits = [-f64::from(first), f64::from(last)];
    if file.values == 0 {
        let anywhere =
            |limit: f64| End { place: limit, limit, gaps: [0.0; 2], reaches_limit: true };
        return (role == Role::Other && is_sparse && axis.distinct() > 0)
            .then(|| limits.map(anywhere));
    }
    let outer =
        [-f64::from(axis.extent(file.least[0]).0), f64::from(axis.extent(file.greatest[0]).1)];
    let mean_gap = (outer[0] + outer[1]) / f64::from(file.values);
    let says_little = role != Role::Key && file.values < MIN_VALUES;
    let last = file.values.min(3) as usize - 1;
    let end = |side: usize, ranks: &[u32; 3], sign: f64| {
        let middle = |nth: usize| sign * f64::from(axis.middle(ranks[nth.min(last)]));
        let (first, second, third) = (middle(0), middle(1), middle(2));
        End {
            place: first,
            limit: limits[side],
            gaps: [first - second, second - third],
            reaches_limit: says_little
                || (limits[side] - outer[side] <= SNAP_GAPS * mean_gap
                    && (!is_apart[side] || ranks[0] == outermost(axis, side))),
        }
    };
    Some([end(0, &file.least, -1.0), end(1, &file.greatest, 1.0)])
}
