//! Puts sampled rows into partitions and files, the way the writer would put the table's.

use std::ops::Range;

use super::partitioning::Partitioning;
use super::rows::Rows;
use super::{raw_order, subdivide};
use crate::engine::Cut;
use crate::placement::{CutTree, Ordering, file_count};
use crate::stats::Format;
use crate::{Layout, LayoutKind, Settings};

/// Iceberg's `max-file-group-size-bytes`: each group is ordered on its own.
const ICEBERG_GROUP_BYTES: u64 = 100 * crate::units::GB;
/// Fewer sampled rows in a file say too little about its bounds.
const MIN_ROWS_PER_FILE: f64 = 16.0;
/// A partition whose sample makes fewer pieces than this is [`subdivide`]d instead.
const MIN_PIECES: f64 = 4.0;
/// The most files that subdividing makes, for each sampled row.
const FILES_PER_ROW: usize = 2;
/// Bits of a sort key that hold the row.
const ROW_BITS: u32 = 21;

/// The first `count` sampled rows in the order that they would be written.
pub struct Arrangement {
    pub order: Vec<u32>,
    /// Stretches of `order`.
    pub partitions: Vec<Range<usize>>,
    /// Under a tree of cuts each file counts as a partition, and this holds the first and last
    /// place that the cuts leave it in each of the layout's columns.
    pub cells: Vec<Vec<(u32, u32)>>,
}

/// A stretch of an [`Arrangement`], standing for one or more real files.
pub struct Piece {
    pub rows: Range<usize>,
    pub partition: usize,
    /// The files that it is subdivided into.
    pub files: usize,
}

/// An arrangement cut into pieces.
pub struct Cutting {
    pub pieces: Vec<Piece>,
    /// The files that the writer makes.
    pub files: f64,
    /// How many of those are told apart. Cubes overlap, so each repeats the others' ranges.
    pub distinct_files: f64,
}

impl Cutting {
    /// The files that it gives bounds to.
    pub fn resolved_files(&self) -> f64 {
        self.pieces.iter().map(|piece| piece.files as f64).sum()
    }
}

impl Arrangement {
    pub fn new(rows: &Rows, layout: &Layout, partitioning: &Partitioning, count: usize) -> Self {
        let partition_ids = &partitioning.ids;
        let keys: Vec<_> = layout.keys().iter().filter_map(|name| rows.index(name)).collect();
        if let Some(cuts) = &layout.cuts {
            return Arrangement::by_cuts(rows, &keys, cuts, count);
        }
        let mut order = match (layout.kind, rows.table.format) {
            _ if keys.is_empty() || layout.kind == LayoutKind::Fitted => {
                (0..count as u32).collect()
            }
            (LayoutKind::Sort, _) => sorted(rows, &keys, count),
            (LayoutKind::Zorder | LayoutKind::Hilbert, Format::Iceberg) => {
                by_position(raw_order::positions(rows, layout.kind, &keys, count))
            }
            (kind, _) => {
                let ids: Vec<_> =
                    keys.iter().map(|key| &partitioning.range_ids(rows, *key)[..count]).collect();
                // The sample is shuffled, so the row breaks ties as the noise byte does.
                by_position(Ordering::new(kind, keys.len()).curve_positions(&ids))
            }
        };
        if partition_ids.is_empty() {
            return Arrangement {
                order,
                partitions: std::iter::once(0..count).collect(),
                cells: Vec::new(),
            };
        }
        order.sort_by_key(|row| partition_ids[*row as usize]);
        let mut end = 0;
        let runs = order.chunk_by(|a, b| partition_ids[*a as usize] == partition_ids[*b as usize]);
        let partitions = runs.map(|run| {
            end += run.len();
            end - run.len()..end
        });
        Arrangement { partitions: partitions.collect(), order, cells: Vec::new() }
    }

    fn by_cuts(rows: &Rows, keys: &[usize], cuts: &CutTree, count: usize) -> Self {
        let whole: Vec<_> = keys.iter().map(|key| (1, rows.axis(*key).end())).collect();
        let files =
            cuts.route((Vec::from_iter(0..count as u32), whole), &mut |split, (members, cell)| {
                let (key, mut lower, mut upper) = (keys[split.column], cell.clone(), cell);
                let (axis, value) =
                    (rows.axis(key), rows.table.columns[key].column_type.parse(&split.value));
                let place = value.map_or(0, |value| axis.place(&Cut::before(value)));
                (lower[split.column].1, upper[split.column].0) = (place.saturating_sub(1), place);
                let is_below = |rank: u32| rank == 0 || axis.middle(rank) < place;
                let (below, rest) =
                    members.into_iter().partition(|row| is_below(axis.ranks[*row as usize]));
                ((below, lower), (rest, upper))
            });
        let mut arrangement =
            Arrangement { order: Vec::new(), partitions: Vec::new(), cells: Vec::new() };
        for (members, cell) in files.into_iter().filter(|(members, _)| !members.is_empty()) {
            arrangement
                .partitions
                .push(arrangement.order.len()..arrangement.order.len() + members.len());
            arrangement.order.extend(members);
            arrangement.cells.push(cell);
        }
        arrangement
    }

    /// Cuts each partition into files of equal rows, and into fewer where rows are short.
    /// `coarseness` merges that many pieces into one.
    pub fn cut(
        &self,
        rows: &Rows,
        layout: &Layout,
        settings: &Settings,
        file_bytes: u64,
        coarseness: f64,
    ) -> Cutting {
        let group_bytes = match (layout.kind, rows.table.format) {
            (LayoutKind::Liquid, _) => settings.cube_bytes,
            (LayoutKind::RangeZorder, _) | (_, Format::Delta) => u64::MAX,
            (_, Format::Iceberg) => ICEBERG_GROUP_BYTES,
        };
        let row_bytes = rows.table.bytes as f64 / self.order.len() as f64;
        let is_whole = self.order.len() as f64 >= rows.table_rows();
        let mut cutting = Cutting { pieces: Vec::new(), files: 0.0, distinct_files: 0.0 };
        for (partition, stretch) in self.partitions.iter().enumerate() {
            // A leaf is one file, whatever its size.
            let bytes = if layout.cuts.is_some() {
                0
            } else {
                (stretch.len() as f64 * row_bytes).round() as u64
            };
            let distinct = match layout.keys() {
                [] => 1.0,
                _ => file_count(bytes.min(group_bytes), file_bytes) as f64,
            };
            cutting.files += file_count(bytes, file_bytes) as f64;
            cutting.distinct_files += distinct;
            let supported = stretch.len() as f64 / if is_whole { 1.0 } else { MIN_ROWS_PER_FILE };
            if self.partitions.len() > 1 && supported < MIN_PIECES.min(distinct) {
                let files = (distinct as usize)
                    .min(subdivide::MAX_FILES)
                    .min((FILES_PER_ROW * stretch.len()).max(8));
                cutting.pieces.push(Piece { rows: stretch.clone(), partition, files });
                continue;
            }
            let pieces = (distinct.min(supported) / coarseness).max(1.0) as u64;
            let edge =
                |piece: u64| stretch.start + (piece * stretch.len() as u64 / pieces) as usize;
            cutting.pieces.extend((0..pieces).map(|piece| Piece {
                rows: edge(piece)..edge(piece + 1),
                partition,
                files: 1,
            }));
        }
        cutting
    }
}

fn by_position(mut positions: Vec<u64>) -> Vec<u32> {
    for (row, position) in (0..).zip(&mut positions) {
        *position = *position << ROW_BITS | row;
    }
    positions.sort_unstable();
    positions.into_iter().map(|packed| packed as u32 & ((1 << ROW_BITS) - 1)).collect()
}

fn sorted(rows: &Rows, keys: &[usize], count: usize) -> Vec<u32> {
    let mut packed = vec![0u128; count];
    for key in keys {
        let ranks = &rows.axis(*key).ranks;
        packed
            .iter_mut()
            .zip(ranks)
            .for_each(|(packed, rank)| *packed = *packed << ROW_BITS | u128::from(*rank));
    }
    (0..).zip(&mut packed).for_each(|(row, packed)| *packed = *packed << ROW_BITS | row);
    packed.sort_unstable();
    packed.into_iter().map(|packed| packed as u32 & ((1 << ROW_BITS) - 1)).collect()
}
