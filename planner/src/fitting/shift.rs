//! Moves a tree's cuts to where they cost least, and leaves its shape alone.
//!
//! Growing tries only a few places for each cut. This finds the ones between, such as the edge of
//! the few large values that a threshold query wants.

use fastrand::Rng;

use super::Demand;
use super::grow::{MIN_ROWS, Node, Tree};
use super::region::{Region, Row};

const SWEEPS: usize = 10;
/// The longest step, as a share of the room that a cut has to itself.
const STEP: f32 = 0.3;

pub fn shift_cuts(tree: &mut Tree, rows: &mut [Row], whole: Region, demand: &Demand) {
    let mut shifter = Shifter { demand, random: Rng::with_seed(1) };
    for _ in 0..SWEEPS {
        tree.cost = shifter.sweep(&mut tree.nodes, rows, whole);
    }
}

struct Shifter<'a> {
    demand: &'a Demand,
    random: Rng,
}

impl Shifter<'_> {
    /// Steps each cut up or down for as long as that helps, from the top. Returns the cost.
    fn sweep(&mut self, nodes: &mut [Node], rows: &mut [Row], region: Region) -> f32 {
        let mut least = self.cost(nodes, rows, region);
        let Node::Cut { column, bin: start, skip } = nodes[0] else { return least };
        let room =
            f32::from(region.high[column] - region.low[column]) / (nodes.len() as f32 / 2.0).sqrt();
        let step = (room * STEP * self.random.f32()).max(1.0) as i16;
        let mut bin = start;
        for step in [step, -step] {
            while bin == start || (bin - start).signum() == step.signum() {
                nodes[0] = Node::Cut { column, bin: bin + step, skip };
                let cost = self.cost(nodes, rows, region);
                if cost >= least {
                    break;
                }
                (least, bin) = (cost, bin + step);
            }
        }
        nodes[0] = Node::Cut { column, bin, skip };
        let ((below, rest), (lower, upper)) = (parted(rows, column, bin), region.cut(column, bin));
        self.sweep(&mut nodes[1..skip], below, lower) + self.sweep(&mut nodes[skip..], rest, upper)
    }

    /// Infinite if a file is left with too few rows.
    fn cost(&self, nodes: &[Node], rows: &mut [Row], region: Region) -> f32 {
        match nodes[0] {
            _ if rows.len() < MIN_ROWS => f32::INFINITY,
            Node::File(_) => {
                let bounds = region.tightened(&Region::around(rows), rows.len());
                self.demand.chance(&bounds) * rows.len() as f32
            }
            Node::Cut { column, bin, .. }
                if bin <= region.low[column] || bin > region.high[column] =>
            {
                f32::INFINITY
            }
            Node::Cut { column, bin, skip } => {
                let (below, rest) = parted(rows, column, bin);
                let (lower, upper) = region.cut(column, bin);
                self.cost(&nodes[1..skip], below, lower) + self.cost(&nodes[skip..], rest, upper)
            }
        }
    }
}

/// The rows below `bin` and the rest, in any order.
fn parted(rows: &mut [Row], column: usize, bin: i16) -> (&mut [Row], &mut [Row]) {
    let mut below = 0;
    for index in 0..rows.len() {
        // Swapping every row avoids a branch that could not be predicted.
        let is_below = rows[index].point[column] < bin;
        rows.swap(index, below);
        below += usize::from(is_below);
    }
    rows.split_at_mut(below)
}
