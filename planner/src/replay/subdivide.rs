//! The files of a partition that has too few sampled rows to be cut.
//!
//! A table of a thousand daily partitions leaves a few dozen rows for each. They give the
//! partition's bounds. Inside those the keys are taken to be even and independent, and the files
//! follow the curve's geometry.

use std::collections::BTreeMap;

use super::arrange::Piece;
use super::file_set::{Bounds, FileSet};

/// The curve is followed for this many bits.
const DEPTH: usize = 10;
pub const MAX_FILES: usize = 1 << (DEPTH - 2);

/// A key, and the bit of the curve's coordinates in which its values first differ.
pub struct Key {
    pub column: usize,
    pub top_bit: u32,
}

/// For each key, the part of its range that something spans.
type Spans = Vec<(f64, f64)>;

/// Replaces each piece by as many files as it asks for.
pub fn subdivided(files: &FileSet, pieces: &[Piece], keys: &[Key]) -> FileSet {
    let cells = cells(keys);
    let mut patterns: BTreeMap<usize, Vec<Spans>> = BTreeMap::new();
    for piece in pieces {
        patterns.entry(piece.files).or_insert_with(|| {
            let edge = |file: usize| file * cells.len() / piece.files;
            (0..piece.files)
                .map(|file| hull(&cells[edge(file)..edge(file + 1).max(edge(file) + 1)]))
                .collect()
        });
    }
    let copies = pieces
        .iter()
        .enumerate()
        .flat_map(|(index, piece)| std::iter::repeat_n(index, piece.files));
    let mut finer = files.picked(&copies.clone().collect::<Vec<_>>());
    finer
        .bytes
        .iter_mut()
        .zip(copies)
        .for_each(|(bytes, piece)| *bytes /= pieces[piece].files as u64);

    for (index, key) in keys.iter().enumerate() {
        let Some(mut bounds): Option<Bounds> = finer.bounds(key.column).cloned() else { continue };
        let spans =
            pieces.iter().flat_map(|piece| &patterns[&piece.files]).map(|spans| spans[index]);
        for ((low, high), (from, to)) in bounds.low.iter_mut().zip(&mut bounds.high).zip(spans) {
            if let Some(width) = high.checked_sub(*low).map(f64::from) {
                (*low, *high) = (*low + (width * from) as u32, *low + (width * to) as u32);
            }
        }
        finer.set(key.column, bounds);
    }
    finer
}

/// The curve's cells in order. Each bit halves one key, and a key takes no part above its top bit.
fn cells(keys: &[Key]) -> Vec<Spans> {
    let top = keys.iter().map(|key| key.top_bit).max().unwrap_or(0);
    let halvings = (0..=top)
        .rev()
        .flat_map(|bit| (0..keys.len()).filter(move |key| keys[*key].top_bit >= bit));
    halvings.take(DEPTH).fold(vec![vec![(0.0, 1.0); keys.len()]], |cells, key| {
        let halves = |cell: Spans| {
            let (mut lower, mut upper, middle) =
                (cell.clone(), cell.clone(), cell[key].0.midpoint(cell[key].1));
            (lower[key].1, upper[key].0) = (middle, middle);
            [lower, upper]
        };
        cells.into_iter().flat_map(halves).collect()
    })
}

fn hull(cells: &[Spans]) -> Spans {
    let span = |key: usize| {
        cells
            .iter()
            .fold((1.0f64, 0.0f64), |(from, to), cell| (from.min(cell[key].0), to.max(cell[key].1)))
    };
    (0..cells[0].len()).map(span).collect()
}
