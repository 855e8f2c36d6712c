//! The bounds of a set of rows.

use super::{MAX_COLUMNS, Point};

/// Sampled rows this many mean gaps inside a bound, or more, show that the true bound is tighter.
const EVIDENCE_GAPS: i32 = 6;

#[derive(Clone, Copy)]
pub struct Row {
    pub point: Point,
    /// Files are shared out by weight.
    pub weight: f32,
}

/// The first and last bin of each column.
#[derive(Clone, Copy)]
pub struct Region {
    pub low: Point,
    pub high: Point,
}

impl Region {
    pub const EMPTY: Region = Region { low: [i16::MAX; MAX_COLUMNS], high: [0; MAX_COLUMNS] };

    pub fn whole(bins: &[usize]) -> Self {
        let high =
            std::array::from_fn(|column| bins.get(column).map_or(0, |count| *count as i16 - 1));
        Region { low: [0; MAX_COLUMNS], high }
    }

    pub fn around(rows: &[Row]) -> Self {
        rows.iter().fold(Region::EMPTY, |region, row| region.with(&row.point))
    }

    #[inline]
    pub fn with(self, point: &Point) -> Self {
        Region {
            low: std::array::from_fn(|column| self.low[column].min(point[column])),
            high: std::array::from_fn(|column| self.high[column].max(point[column])),
        }
    }

    /// The parts below `bin` and from it on.
    pub fn cut(self, column: usize, bin: i16) -> (Self, Self) {
        let (mut below, mut rest) = (self, self);
        (below.high[column], rest.low[column]) = (bin - 1, bin);
        (below, rest)
    }

    /// Pulls each bound in to `seen`, the bounds of `count` sampled rows, but only where chance
    /// cannot explain the gap. A cut thus narrows the columns that follow its own, and no others.
    #[inline]
    pub fn tightened(mut self, seen: &Region, count: usize) -> Self {
        let count = count as i32;
        for column in 0..MAX_COLUMNS {
            let (low, high) = (i32::from(seen.low[column]), i32::from(seen.high[column]));
            let width = high - low + 1;
            if (low - i32::from(self.low[column])) * count > EVIDENCE_GAPS * width {
                self.low[column] = (low - 3 * width / count) as i16;
            }
            if (i32::from(self.high[column]) - high) * count > EVIDENCE_GAPS * width {
                self.high[column] = (high + 3 * width / count) as i16;
            }
        }
        self
    }
}
