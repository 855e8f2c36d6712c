//! Row to file, the way a writer does it. Replay and the rewriter share this.
//!
//! Delta's OPTIMIZE turns each key into one of up to 1,000 equal-depth [`RangeIds`], orders the
//! rows along a [`Curve`] through those ids, breaks ties with a random byte, and cuts that order
//! into [`file_count`] files of equal rows.

mod curve;
mod tree;

pub use curve::Curve;
pub use tree::{CutTree, MAX_DEPTH, MAX_LEAVES, Split};

use crate::LayoutKind;

/// Delta's `io.skipping.mdc.rangeId.max`.
pub const RANGE_IDS: usize = 1000;
/// Delta's `numClusteringColumnsLimit`.
pub const MAX_KEYS: usize = 4;
const RANGE_ID_BITS: u32 = 10;

/// How many files OPTIMIZE makes of one partition or cube.
pub fn file_count(bytes: u64, file_bytes: u64) -> u64 {
    (bytes / file_bytes.max(1)).max(1)
}

/// Equal-depth ids of one key. They are dense: a key with five values gets 0 to 4, and so has
/// little say beside one that uses all 1,000. A null's id is 0.
#[derive(Clone, Debug)]
pub struct RangeIds<T> {
    /// The greatest value of each id but the last.
    bounds: Vec<T>,
}

impl<T: Ord + Clone> RangeIds<T> {
    /// Fits to an ascending sample of non-null values, as Spark's range partitioner does.
    pub fn fit(sorted: &[T]) -> Self {
        let ranges = RANGE_IDS.min(sorted.len());
        let mut bounds: Vec<T> = Vec::new();
        for (seen, value) in (1u64..).zip(sorted) {
            let next = bounds.len() + 1;
            let is_due = seen * ranges as u64 >= next as u64 * sorted.len() as u64;
            if next < ranges && is_due && bounds.last() != Some(value) {
                bounds.push(value.clone());
            }
        }
        RangeIds { bounds }
    }

    #[inline]
    pub fn id<Q: Ord + ?Sized>(&self, value: &Q) -> u16
    where
        T: std::borrow::Borrow<Q>,
    {
        self.bounds.partition_point(|bound| bound.borrow() < value) as u16
    }
}

/// Orders rows by their keys' range ids.
#[derive(Clone, Debug)]
pub struct Ordering {
    curve: Curve,
}

impl Ordering {
    /// For one to [`MAX_KEYS`] keys.
    pub fn new(kind: LayoutKind, keys: usize) -> Self {
        let curve = match kind {
            LayoutKind::Liquid => Curve::hilbert(keys as u32, RANGE_ID_BITS),
            _ => Curve::z_order(keys as u32, RANGE_ID_BITS),
        };
        Ordering { curve }
    }

    /// Each row's position, from one slice of range ids per key. The lowest byte is noise, drawn
    /// from `seed`, so that rows which tie can still be cut into files.
    pub fn positions(&self, ids: &[&[u16]], seed: u64) -> Vec<u64> {
        let mut random = fastrand::Rng::with_seed(seed);
        let positions = self.curve_positions(ids).into_iter();
        positions.map(|position| position << 8 | random.u64(..) & 0xff).collect()
    }

    /// The positions without their noise.
    pub fn curve_positions(&self, ids: &[&[u16]]) -> Vec<u64> {
        let mut positions = vec![0; ids.first().map_or(0, |ids| ids.len())];
        for (key, ids) in ids.iter().enumerate() {
            for (position, id) in positions.iter_mut().zip(*ids) {
                *position |= self.curve.interleave(key, *id);
            }
        }
        positions.into_iter().map(|interleaved| self.curve.position(interleaved)).collect()
    }
}

/// Where one partition's order is cut into files.
#[derive(Clone, Debug)]
pub struct Placement {
    /// The first position of each file but the first.
    cuts: Vec<u64>,
}

impl Placement {
    /// Cuts an ascending sample of positions into at most `files` parts of equal rows.
    pub fn fit(sorted: &[u64], files: u64) -> Self {
        let rows = sorted.len() as u64;
        let files = files.min(rows);
        let mut cuts: Vec<u64> =
            (1..files).map(|file| sorted[(file * rows / files) as usize]).collect();
        cuts.dedup();
        cuts.retain(|cut| Some(cut) != sorted.first());
        Placement { cuts }
    }

    pub fn files(&self) -> usize {
        self.cuts.len() + 1
    }

    #[inline]
    pub fn file(&self, position: u64) -> usize {
        self.cuts.partition_point(|cut| *cut <= position)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_with_few_values_gets_few_ids() {
        let sorted: Vec<u32> = (0..50_000).map(|row| row / 10_000).collect();
        let ids = RangeIds::fit(&sorted);
        assert_eq!([0, 1, 2, 3, 4].map(|value| ids.id(&value)), [0, 1, 2, 3, 4]);
    }

    #[test]
    fn a_key_with_many_values_uses_every_id() {
        let ids = RangeIds::fit(&(0..50_000).collect::<Vec<u32>>());
        assert_eq!([0, 25_000, 49_999].map(|value| ids.id(&value)), [0, 500, 999]);
    }

    #[test]
    fn files_get_equal_rows() {
        let placement = Placement::fit(&(0..100).collect::<Vec<u64>>(), 4);
        assert_eq!([0, 24, 25, 99].map(|position| placement.file(position)), [0, 0, 1, 3]);
    }
}
