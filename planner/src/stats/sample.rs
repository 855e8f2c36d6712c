//! A row sample that stays small: each column holds ranks, and values only at quantiles.

use std::io::{Read, Write};
use std::sync::Arc;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

use crate::{Name, Value};

/// Twice Delta's 1,000 range ids, so that each of those is resolved.
const QUANTILES: usize = 2048;
/// Twice the 32 characters that Delta's bounds keep.
const TEXT_CHARS: usize = 64;
/// Past this a statistics file is refused.
pub(super) const MAX_ROWS: u32 = 2_000_000;

/// How many rows to sample from a table of so many files.
pub fn sample_rows_for(file_count: u64) -> usize {
    file_count.saturating_mul(48).clamp(32_768, 262_144) as usize
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub rows: u32,
    pub columns: Vec<SampleColumn>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SampleColumn {
    pub name: Name,
    /// Ascending, from the least value to the greatest.
    pub quantiles: Vec<Value>,
    /// The rank of each quantile.
    pub quantile_ranks: Vec<u32>,
    /// Each row's rank, as four planes of bytes, deflated, in base64.
    ranks: Arc<str>,
}

impl Sample {
    pub fn column(&self, name: &Name) -> Option<&SampleColumn> {
        self.columns.iter().find(|column| column.name == *name)
    }
}

impl SampleColumn {
    fn new(name: Name, values: Vec<Option<Value>>) -> Self {
        let (column, ranks) = SampleColumn::unpacked(name, values);
        SampleColumn { ranks: pack(&ranks).into(), ..column }
    }

    /// The column without its ranks, and the ranks beside it.
    pub(crate) fn unpacked(name: Name, mut values: Vec<Option<Value>>) -> (Self, Vec<u32>) {
        for value in values.iter_mut().flatten() {
            if let Value::Text(text) = value {
                text.truncate(text.char_indices().nth(TEXT_CHARS).map_or(text.len(), |(at, _)| at));
            }
        }
        let present = values.iter().enumerate().filter_map(|(row, v)| Some((v.as_ref()?, row)));
        let mut sorted: Vec<_> = present.collect();
        sorted.sort_unstable();

        let groups: Vec<_> = sorted.chunk_by(|a, b| a.0 == b.0).collect();
        let mut ranks = vec![0; values.len()];
        let (mut quantiles, mut quantile_ranks) = (Vec::new(), Vec::new());
        let step = sorted.len().div_ceil(QUANTILES);
        let mut rows_since_quantile = 0;
        for (rank, group) in (1..).zip(&groups) {
            group.iter().for_each(|(_, row)| ranks[*row] = rank);
            rows_since_quantile += group.len();
            let is_end = rank == 1 || rank as usize == groups.len();
            if is_end || groups.len() <= QUANTILES || rows_since_quantile >= step {
                quantiles.push(group[0].0.clone());
                quantile_ranks.push(rank);
                rows_since_quantile = 0;
            }
        }
        (SampleColumn { name, quantiles, quantile_ranks, ranks: "".into() }, ranks)
    }

    /// Each row's rank among the distinct values, from 1; 0 is null. `None` if they are damaged.
    pub fn ranks(&self, rows: u32) -> Option<Vec<u32>> {
        let rows = rows as usize;
        let deflated = STANDARD.decode(self.ranks.as_bytes()).ok()?;
        let mut planes = Vec::with_capacity(4 * rows);
        let inflated = flate2::read::ZlibDecoder::new(deflated.as_slice());
        inflated.take(4 * rows as u64 + 1).read_to_end(&mut planes).ok()?;
        if planes.len() != 4 * rows {
            return None;
        }
        let rank = |row| u32::from_le_bytes([0, 1, 2, 3].map(|plane| planes[plane * rows + row]));
        let ranks: Vec<u32> = (0..rows).map(rank).collect();
        let greatest = self.quantile_ranks.last().copied().unwrap_or(0);
        (ranks.iter().max().copied().unwrap_or(0) == greatest).then_some(ranks)
    }
}

fn pack(ranks: &[u32]) -> String {
    let planes = (0..4).flat_map(|plane| ranks.iter().map(move |rank| rank.to_le_bytes()[plane]));
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::new(3));
    // Writing to memory cannot fail.
    let written = encoder.write_all(&planes.collect::<Vec<u8>>()).and_then(|()| encoder.finish());
    STANDARD.encode(written.unwrap_or_default())
}

/// Makes a [`Sample`] from fetched rows, however they were fetched.
pub struct SampleBuilder {
    /// Fetched rows are shuffled, so that any first part of a sample is a fair sample too.
    order: Vec<u32>,
    columns: Vec<SampleColumn>,
}

impl SampleBuilder {
    pub fn new(rows: usize) -> Self {
        let mut order: Vec<u32> = (0..rows as u32).collect();
        let mut random = fastrand::Rng::with_seed(1);
        for last in (1..rows).rev() {
            order.swap(last, random.u32(..=last as u32) as usize);
        }
        SampleBuilder { order, columns: Vec::new() }
    }

    /// Adds a column with one entry for each row, `None` being null.
    pub fn add(&mut self, name: Name, mut values: Vec<Option<Value>>) {
        let shuffled = self.order.iter().map(|row| values.get_mut(*row as usize)?.take());
        self.columns.push(SampleColumn::new(name, shuffled.collect()));
    }

    pub fn finish(self) -> Sample {
        Sample { rows: self.order.len() as u32, columns: self.columns }
    }
}
