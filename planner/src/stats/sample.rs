//! A row sample that stays small: each column holds ranks, and values only at quantiles.

use serde::{Deserialize, Serialize};

use super::packing::Packed;
use crate::{Name, Value};

/// Twice Delta's 1,000 range ids, so that each of those is resolved.
const QUANTILES: usize = 2048;
/// Twice the 32 characters that Delta's bounds keep.
const TEXT_CHARS: usize = 64;
/// Past this a statistics file is refused.
pub(super) const MAX_ROWS: u32 = 2_000_000;

/// How many rows to sample from a table of so many files, when it is one of a few.
pub fn sample_rows_for(file_count: u64) -> usize {
    sample_rows_among(1, file_count)
}

/// 32 rows a file, within limits. Where tables are few each gets more, which serves a plan for
/// many more files than the table has today.
pub fn sample_rows_among(tables: usize, file_count: u64) -> usize {
    let least = (1_000_000 / tables.max(1) as u64).clamp(8192, 65_536);
    file_count.saturating_mul(32).clamp(least, 262_144) as usize
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub rows: u32,
    pub columns: Vec<SampleColumn>,
}

/// Stays packed in memory too, since a plan works on one table at a time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SampleColumn {
    pub name: Name,
    quantiles: Packed,
    ranks: Packed,
}

/// A sampled column, unpacked.
#[derive(Clone, Debug, PartialEq)]
pub struct Ranked {
    /// Each row's rank among the distinct values, from 1; 0 is null.
    pub ranks: Vec<u32>,
    /// Ascending, from the least value to the greatest.
    pub quantiles: Vec<Value>,
    /// The rank of each quantile.
    pub quantile_ranks: Vec<u32>,
}

impl Sample {
    pub fn column(&self, name: &Name) -> Option<&SampleColumn> {
        self.columns.iter().find(|column| column.name == *name)
    }
}

impl SampleColumn {
    /// `None` if it is damaged.
    pub fn unpack(&self, rows: u32) -> Option<Ranked> {
        let ranks = self.ranks.to_ranks(rows as usize)?;
        let (quantile_ranks, quantiles) = self.quantiles.to_quantiles()?;
        let greatest = quantile_ranks.last().copied().unwrap_or(0);
        let is_sound = quantiles.len() == quantile_ranks.len()
            && quantiles.is_sorted()
            && quantile_ranks.is_sorted_by(|a, b| a < b)
            && quantile_ranks.first().is_none_or(|first| *first == 1)
            && greatest <= rows
            && quantiles.len() <= 2 * QUANTILES
            && ranks.iter().max().copied().unwrap_or(0) == greatest;
        is_sound.then_some(Ranked { ranks, quantiles, quantile_ranks })
    }
}

impl Ranked {
    pub(crate) fn new(mut values: Vec<Option<Value>>) -> Self {
        for value in values.iter_mut().flatten() {
            if let Value::Text(text) = value {
                text.truncate(text.char_indices().nth(TEXT_CHARS).map_or(text.len(), |(at, _)| at));
            }
        }
        let present = values.iter().enumerate().filter_map(|(row, v)| Some((v.as_ref()?, row)));
        let mut sorted: Vec<_> = present.collect();
        sorted.sort_unstable_by(|a, b| a.0.cmp(b.0));

        let groups: Vec<_> = sorted.chunk_by(|a, b| a.0 == b.0).collect();
        let mut ranked = Ranked {
            ranks: vec![0; values.len()],
            quantiles: Vec::new(),
            quantile_ranks: Vec::new(),
        };
        let step = sorted.len().div_ceil(QUANTILES).max(16);
        let mut rows_since_quantile = 0;
        for (rank, group) in (1..).zip(&groups) {
            group.iter().for_each(|(_, row)| ranked.ranks[*row] = rank);
            rows_since_quantile += group.len();
            let is_end = rank == 1 || rank as usize == groups.len();
            if is_end || groups.len() <= QUANTILES || rows_since_quantile >= step {
                ranked.quantiles.push(group[0].0.clone());
                ranked.quantile_ranks.push(rank);
                rows_since_quantile = 0;
            }
        }
        ranked
    }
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
        let ranked = Ranked::new(shuffled.collect());
        let quantiles = Packed::quantiles(&ranked.quantile_ranks, ranked.quantiles);
        self.columns.push(SampleColumn { name, quantiles, ranks: Packed::ranks(&ranked.ranks) });
    }

    pub fn finish(self) -> Sample {
        Sample { rows: self.order.len() as u32, columns: self.columns }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn column() -> impl Strategy<Value = Vec<Option<Value>>> {
        let of =
            |value: BoxedStrategy<Value>| prop::collection::vec(prop::option::of(value), 0..40);
        prop_oneof![
            of(any::<i128>().prop_map(Value::Integer).boxed()),
            of(prop::num::f64::ANY.prop_map(Value::float).boxed()),
            of(".{0,8}".prop_map(Value::Text).boxed()),
        ]
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(100))]
        #[test]
        fn a_small_sample_keeps_every_value(mut values in column()) {
            let mut builder = SampleBuilder::new(values.len());
            builder.add("c".into(), values.clone());
            let ranked = builder.finish().columns[0].unpack(values.len() as u32).unwrap();
            let value = |rank: &u32| Some(ranked.quantiles[rank.checked_sub(1)? as usize].clone());
            let mut kept: Vec<_> = ranked.ranks.iter().map(value).collect();
            kept.sort();
            values.sort();
            prop_assert_eq!(kept, values);
        }
    }
}
