//! One sampled column as a line on which every row takes the same room.
//!
//! On that line any column is uniform, so that one rule widens every sampled bound. A literal is
//! placed by rank, and so hits a file even when the sample lacks it.

use std::cell::OnceCell;

use super::scale;
use crate::Value;
use crate::engine::Cut;
use crate::placement::{RANGE_IDS, RangeIds};
use crate::stats::{Column, Ranked};

/// Places that one row takes. One row's room is left at each end for values that the sample missed.
pub const ROW: u32 = 64;

pub struct Axis {
    /// Each row's rank, from 1; 0 is null.
    pub ranks: Vec<u32>,
    /// `edges[rank - 1]..edges[rank]` are the places of that rank's rows.
    edges: Vec<u32>,
    quantiles: Vec<Value>,
    quantile_ranks: Vec<u32>,
    /// The whole table's bounds, where known.
    min: Option<Value>,
    max: Option<Value>,
    range_ids: OnceCell<Vec<u16>>,
    share_with_own_id: OnceCell<f64>,
    raw_bits: OnceCell<Vec<u64>>,
}

impl Axis {
    pub fn new(column: &Column, Ranked { ranks, quantiles, quantile_ranks }: Ranked) -> Self {
        let mut edges = vec![0; quantile_ranks.last().map_or(0, |rank| *rank as usize) + 1];
        ranks.iter().for_each(|rank| edges[*rank as usize] += ROW);
        edges[0] = ROW;
        for rank in 1..edges.len() {
            edges[rank] += edges[rank - 1];
        }
        Axis {
            ranks,
            edges,
            quantiles,
            quantile_ranks,
            min: column.min.clone(),
            max: column.max.clone(),
            range_ids: OnceCell::new(),
            share_with_own_id: OnceCell::new(),
            raw_bits: OnceCell::new(),
        }
    }

    /// Distinct values in the sample.
    pub fn distinct(&self) -> u32 {
        self.edges.len() as u32 - 1
    }

    pub fn non_null_rows(&self) -> u32 {
        self.end() / ROW - 2
    }

    /// Places run from 1 up to this.
    pub fn end(&self) -> u32 {
        self.edges[self.edges.len() - 1] + ROW
    }

    /// The first and last place of a rank's rows.
    #[inline]
    pub fn extent(&self, rank: u32) -> (u32, u32) {
        (self.edges[rank as usize - 1], self.edges[rank as usize].max(1) - 1)
    }

    #[inline]
    pub fn middle(&self, rank: u32) -> u32 {
        self.edges[rank as usize - 1].midpoint(self.edges[rank as usize])
    }

    /// The first place above the cut.
    pub fn place(&self, cut: &Cut) -> u32 {
        let below = self.quantiles.partition_point(|quantile| cut.is_above(quantile));
        if below == 0 {
            let has_values_below = self.min.as_ref().is_some_and(|min| cut.is_above(min));
            return if has_values_below { ROW / 2 } else { 0 };
        }
        let start = self.edges[self.quantile_ranks[below - 1] as usize];
        let Some(next) = self.quantiles.get(below) else {
            let has_values_above = self.max.as_ref().is_some_and(|max| !cut.is_above(max));
            return if has_values_above { start + ROW / 2 } else { self.end() + 1 };
        };
        let room = self.edges[self.quantile_ranks[below] as usize - 1] - start;
        let previous = Cut::after(self.quantiles[below - 1].clone()).value;
        start + (f64::from(room) * scale::fraction(&previous, next, &cut.value)) as u32
    }

    /// A rank's value: exact at a quantile, and interpolated between two.
    pub fn value(&self, rank: u32) -> Value {
        let above = self.quantile_ranks.partition_point(|known| *known < rank);
        let (high_rank, high) = (self.quantile_ranks[above], &self.quantiles[above]);
        if high_rank == rank {
            return high.clone();
        }
        let low_rank = self.quantile_ranks[above - 1];
        let fraction = (f64::from(rank - low_rank) + 0.5) / f64::from(high_rank - low_rank + 1);
        scale::between(&self.quantiles[above - 1], high, fraction)
    }

    /// The value that this share of the non-null rows lie below.
    pub fn quantile(&self, share: f64) -> Option<Value> {
        let place = ROW + (f64::from(self.non_null_rows() * ROW) * share) as u32;
        let rank = self.edges.partition_point(|edge| *edge <= place) as u32;
        (self.distinct() > 0).then(|| self.value(rank.clamp(1, self.distinct())))
    }

    /// A bin runs from one quantile up to the next, after bin 0 for nulls.
    pub fn bins(&self) -> usize {
        self.quantiles.len() + 1
    }

    pub fn bin_of_rank(&self, rank: u32) -> i16 {
        self.quantile_ranks.partition_point(|first| *first <= rank) as i16
    }

    pub fn bin_at(&self, place: u32) -> i16 {
        self.bin_of_rank(self.edges.partition_point(|edge| *edge <= place).max(1) as u32)
    }

    pub fn first_of_bin(&self, bin: i16) -> &Value {
        &self.quantiles[bin as usize - 1]
    }

    /// Each rank's value as `bits` encodes it, after a 0 for null.
    pub fn raw_bits(&self, bits: impl Fn(&Value) -> u64) -> &[u64] {
        let encode = |rank| if rank == 0 { 0 } else { bits(&self.value(rank)) };
        self.raw_bits.get_or_init(|| (0..=self.distinct()).map(encode).collect())
    }

    /// The share of rows whose value is common enough to fill half a range id.
    pub fn share_with_own_id(&self) -> f64 {
        *self.share_with_own_id.get_or_init(|| {
            let least = self.end() / (2 * RANGE_IDS as u32);
            let rooms = self.edges.windows(2).map(|pair| pair[1] - pair[0]);
            f64::from(rooms.filter(|room| *room >= least).sum::<u32>()) / f64::from(self.end())
        })
    }

    /// Each row's range id.
    pub fn range_ids(&self) -> &[u16] {
        self.range_ids.get_or_init(|| {
            let rows_of =
                |rank: u32| (self.edges[rank as usize] - self.edges[rank as usize - 1]) / ROW;
            let ranks = 1..=self.distinct();
            let sorted: Vec<u32> =
                ranks.flat_map(|rank| std::iter::repeat_n(rank, rows_of(rank) as usize)).collect();
            let ids = RangeIds::fit(&sorted);
            let by_rank: Vec<u16> = (0..=self.distinct()).map(|rank| ids.id(&rank)).collect();
            self.ranks.iter().map(|rank| by_rank[*rank as usize]).collect()
        })
    }
}
