//! Space-filling curves: one position from several coordinates.

use std::sync::LazyLock;

/// Orders points of up to four coordinates. The first coordinate is the most significant.
#[derive(Clone, Debug)]
pub struct Curve {
    dimensions: u32,
    bits: u32,
    /// For a Hilbert curve: by frame and cell, the cell's place and the frame inside it.
    steps: &'static [Step],
    /// Each byte with its bits `dimensions` apart.
    spread: [u64; 256],
}

#[derive(Clone, Copy, Debug)]
struct Step {
    digits: u16,
    frame: u16,
}

impl Curve {
    /// `dimensions * bits` is at most 64.
    pub fn z_order(dimensions: u32, bits: u32) -> Self {
        let spread = std::array::from_fn(|byte| {
            (0..8).map(|bit| (byte as u64 >> bit & 1) << (bit * dimensions)).sum()
        });
        Curve { dimensions, bits, steps: &[], spread }
    }

    /// In Delta's orientation. `bits` is even.
    pub fn hilbert(dimensions: u32, bits: u32) -> Self {
        static STEPS: LazyLock<[Vec<Step>; 3]> = LazyLock::new(|| [2, 3, 4].map(hilbert_steps));
        let steps = STEPS.get((dimensions as usize).wrapping_sub(2));
        Curve { steps: steps.map_or(&[], Vec::as_slice), ..Curve::z_order(dimensions, bits) }
    }

    /// One coordinate's bits, moved to their places among the others'.
    #[inline]
    pub fn interleave(&self, dimension: usize, coordinate: u16) -> u64 {
        let [low, high] = coordinate.to_le_bytes().map(|byte| self.spread[usize::from(byte)]);
        (high << (8 * self.dimensions) | low) << (self.dimensions - 1 - dimension as u32)
    }

    /// The position of the point whose interleaved coordinates are ORed into `interleaved`.
    #[inline]
    pub fn position(&self, interleaved: u64) -> u64 {
        if self.steps.is_empty() {
            return interleaved;
        }
        let width = self.dimensions * 2;
        let (mut position, mut frame) = (0, 0);
        for step in (0..self.bits / 2).rev() {
            let cells = (interleaved >> (step * width)) as usize & ((1 << width) - 1);
            let next = self.steps[frame << width | cells];
            position = position << width | u64::from(next.digits);
            frame = usize::from(next.frame);
        }
        position
    }

    pub fn position_of(&self, point: &[u16]) -> u64 {
        let bits = point.iter().enumerate().map(|(axis, value)| self.interleave(axis, *value));
        self.position(bits.sum())
    }
}

/// Two levels at a time, which halves the look-ups.
fn hilbert_steps(dimensions: u32) -> Vec<Step> {
    let step = |frame: u32, cells: u32| {
        let (outer, frame) = descend(dimensions, frame, cells >> dimensions);
        let (inner, frame) = descend(dimensions, frame, cells & ((1 << dimensions) - 1));
        Step { digits: (outer << dimensions | inner) as u16, frame: frame as u16 }
    };
    let frames = 0..dimensions << dimensions;
    frames
        .flat_map(|frame| (0..1 << (2 * dimensions)).map(move |cells| step(frame, cells)))
        .collect()
}

/// One level of the Hilbert curve. A frame is a turn of the axes (high bits) and a mirror (low).
fn descend(dimensions: u32, frame: u32, cell: u32) -> (u32, u32) {
    let mask = (1 << dimensions) - 1;
    let rotate_left = |bits: u32, by: u32| (bits << by | bits >> (dimensions - by)) & mask;
    let (turn, mirror) = (frame >> dimensions, frame & mask);

    // Cells are visited in Gray-code order.
    let gray = |n: u32| n ^ n >> 1;
    let seen = rotate_left(cell ^ mirror, turn);
    let digit = (0..=mask).find(|digit| gray(*digit) == seen).unwrap_or(0);

    // The corner where the curve enters the cell, and the axis along which it leaves.
    let (entry, axis) = match digit {
        0 => (0, 0),
        _ => (gray((digit - 1) & !1), ((digit - 1) | 1).trailing_ones() % dimensions),
    };
    let mirror = mirror ^ rotate_left(entry, dimensions - turn);
    let turn = (turn + dimensions - 1 - axis) % dimensions;
    (digit, turn << dimensions | mirror)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hilbert_curve_visits_every_cell_by_single_steps() {
        for dimensions in 1..=4 {
            let curve = Curve::hilbert(dimensions, 4);
            let point = |n: u32| (0..dimensions).map(move |axis| (n >> (4 * axis) & 15) as u16);
            let mut points: Vec<Vec<u16>> =
                (0..1 << (4 * dimensions)).map(|n| point(n).collect()).collect();
            points.sort_by_cached_key(|point| curve.position_of(point));
            for pair in points.windows(2) {
                let distance: u16 = pair[0].iter().zip(&pair[1]).map(|(a, b)| a.abs_diff(*b)).sum();
                assert_eq!(distance, 1, "{pair:?}");
            }
        }
    }

    #[test]
    fn z_order_interleaves_with_the_first_key_on_top() {
        assert_eq!(Curve::z_order(2, 10).position_of(&[0b11, 0b01]), 0b1011);
    }
}
