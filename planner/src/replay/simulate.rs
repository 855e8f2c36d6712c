//! The files that a layout would have.

use super::arrange::{Arrangement, Cutting};
use super::file_set::{Bounds, FileSet};
use super::partitioning::field_values;
use super::raw_order;
use super::rows::Rows;
use super::sizes::Rewrite;
use super::subdivide::{Key, subdivided};
use super::widen::{Role, Widening};
use crate::engine::Test;
use crate::layout::Transform;
use crate::placement::RANGE_IDS;
use crate::stats::Format;
use crate::{Layout, LayoutKind, Value};

/// Fewer pairs of equal values than this say too little.
const MIN_PAIRS: u64 = 30;
/// Parquet packs shorter runs bit by bit.
const SHORTEST_RUN: f64 = 8.0;

/// Files, with what pricing needs to turn them into bytes and opens.
#[derive(Clone)]
pub struct Built {
    pub files: FileSet,
    /// Each column's bytes, as a share of the bytes in `files`.
    pub shares: Vec<f64>,
    /// The real files that each of `files` stands for.
    pub files_each: f64,
}

pub struct Simulation<'a> {
    pub rows: &'a Rows<'a>,
    pub layout: &'a Layout,
    pub arrangement: &'a Arrangement,
    /// The columns to give bounds.
    pub columns: &'a [usize],
    pub current_shares: &'a [f64],
}

impl Simulation<'_> {
    pub fn build(&self, cutting: &Cutting) -> Built {
        let table = self.rows.table;
        let sampled = self.arrangement.order.len() as f64;
        let sizes = cutting
            .pieces
            .iter()
            .map(|piece| table.bytes as f64 * piece.rows.len() as f64 / sampled);
        let mut files = FileSet::new(sizes.collect());
        let mut spans = vec![1.0; table.columns.len()];
        for &column in self.columns {
            let bounds = self.bounds(column, cutting);
            let extents = bounds.low.iter().zip(&bounds.high).zip(&cutting.pieces);
            let widths = extents.map(|((low, high), piece)| {
                f64::from(high.saturating_sub(*low)) * piece.rows.len() as f64
            });
            spans[column] =
                (widths.sum::<f64>() / sampled / f64::from(self.rows.axis(column).end())).max(1e-9);
            files.set(column, bounds);
        }
        // Files finer than the pieces span less of each key.
        let keys = self.layout.keys();
        let narrowing = libm::pow(
            cutting.pieces.len() as f64 / cutting.distinct_files,
            1.0 / keys.len().max(1) as f64,
        );
        for key in keys.iter().filter_map(|key| self.rows.index(key)) {
            spans[key] = self.share_of_values(key, cutting).unwrap_or(spans[key]) * narrowing;
        }

        let unrepeated = self.unrepeated(&spans, cutting);
        let rewrite = Rewrite {
            table,
            layout: self.layout,
            rows: self.rows.table_rows(),
            files: cutting.files,
            spans,
            unrepeated,
        };
        if cutting.pieces.iter().any(|piece| piece.files > 1) {
            files = subdivided(&files, &cutting.pieces, &self.keys());
        }
        let files_each = cutting.files / files.count() as f64;
        Built { files, shares: rewrite.shares(self.current_shares), files_each }
    }

    /// A key repeats along the curve for as long as the rows stay in one of its values. Among
    /// several keys, only a value that has a range id to itself does.
    fn unrepeated(&self, spans: &[f64], cutting: &Cutting) -> Vec<f64> {
        let table = self.rows.table;
        let mut shares = vec![1.0; table.columns.len()];
        let keys: Vec<_> =
            self.layout.ordering_keys().iter().filter_map(|key| self.rows.index(key)).collect();
        let steps = |key: &usize| {
            let sampled = u64::from(self.rows.axis(*key).distinct());
            let distinct = table.columns[*key].distinct.unwrap_or(0).max(sampled).max(1) as f64;
            if keys.len() == 1 { distinct } else { distinct.min(RANGE_IDS as f64) }
        };
        let repeats = match (&self.layout.cuts, keys.first()) {
            (Some(_), Some(key)) => spans[*key] * cutting.files,
            _ => self.arrangement.partitions.len() as f64,
        };
        let cells = keys.iter().map(steps).product::<f64>() * repeats;
        let run = keys.len() as f64 * self.rows.table_rows() / cells;
        for key in &keys {
            let alone =
                if keys.len() == 1 { 1.0 } else { self.rows.axis(*key).share_with_own_id() };
            shares[*key] = 1.0 - alone * (1.0 - SHORTEST_RUN / run).max(0.0);
        }
        shares
    }

    /// The share of a key's values that a file draws on, by how often equal values share a file.
    /// It is far below the file's span where they agree in the other keys, as an order's lines do.
    fn share_of_values(&self, column: usize, cutting: &Cutting) -> Option<f64> {
        let axis = self.rows.axis(column);
        if axis.distinct() as usize <= axis.ranks.len() / 4 {
            return None;
        }
        // For each value: its rows so far, its last piece, and its rows in that piece.
        let mut seen = vec![[0u32; 3]; axis.distinct() as usize + 1];
        let (mut pairs, mut together) = (0u64, 0u64);
        for (index, piece) in (0..).zip(&cutting.pieces) {
            let rows = self.arrangement.order[piece.rows.clone()].iter();
            for rank in rows.map(|row| axis.ranks[*row as usize]).filter(|rank| *rank > 0) {
                let [all, last, inside] = seen[rank as usize];
                let inside = if last == index { inside } else { 0 };
                (pairs, together) = (pairs + u64::from(all), together + u64::from(inside));
                seen[rank as usize] = [all + 1, index, inside + 1];
            }
        }
        let share = pairs as f64 / together as f64 / cutting.pieces.len() as f64;
        (together >= MIN_PAIRS).then_some(share.min(1.0))
    }

    fn keys(&self) -> Vec<Key> {
        let columns = self.layout.keys().iter().filter_map(|name| self.rows.index(name));
        let top_bit = |column: usize| match (self.layout.kind, self.rows.table.format) {
            (LayoutKind::Zorder | LayoutKind::Hilbert, Format::Iceberg) => {
                raw_order::top_bit(self.rows, column)
            }
            (LayoutKind::Sort, _) => u32::BITS,
            _ => self
                .rows
                .axis(column)
                .distinct()
                .clamp(2, RANGE_IDS as u32)
                .saturating_sub(1)
                .ilog2(),
        };
        let ordering = if self.layout.kind == LayoutKind::Sort { 1 } else { usize::MAX };
        columns.take(ordering).map(|column| Key { column, top_bit: top_bit(column) }).collect()
    }

    fn bounds(&self, column: usize, cutting: &Cutting) -> Bounds {
        let (axis, name) = (self.rows.axis(column), &self.rows.table.columns[column].name);
        let transform = self
            .layout
            .partitions
            .iter()
            .find(|field| field.column == *name)
            .map(|field| field.transform);
        let cut =
            self.layout.cuts.as_ref().and(self.layout.columns.iter().position(|key| key == name));
        let role = match transform {
            _ if let Some(index) = cut => Role::Cut(index),
            Some(Transform::Bucket(_)) | None if self.layout.keys().contains(name) => Role::Key,
            Some(Transform::Bucket(_)) | None => Role::Other,
            Some(_) => Role::Partition,
        };
        let dilution = self.rows.table_rows() / self.arrangement.order.len() as f64;
        let mut bounds =
            Widening { arrangement: self.arrangement, pieces: &cutting.pieces, dilution }
                .bounds(axis, role);
        if let Some(transform @ Transform::Bucket(_)) = transform {
            let buckets = field_values(self.rows, column, transform);
            let first_ranks = cutting
                .pieces
                .iter()
                .map(|piece| axis.ranks[self.arrangement.order[piece.rows.start] as usize]);
            bounds.buckets.extend(first_ranks.map(|rank| match buckets[rank as usize] {
                Some(Value::Integer(bucket)) => Some(bucket as u32),
                _ => None,
            }));
        }
        bounds
    }
}

impl Built {
    /// Without the files that fail `test`.
    pub fn only(&self, test: &Test<u32>) -> Built {
        let read = self.files.read(test);
        let kept: Vec<_> = (0..read.len()).filter(|file| read[*file]).collect();
        Built {
            files: self.files.picked(&kept),
            shares: self.shares.clone(),
            files_each: self.files_each,
        }
    }
}
