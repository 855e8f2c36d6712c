//! Grows a tree from the top, sharing a number of files out between the sides of each cut.

use super::region::{Region, Row};
use super::{Demand, Point};
use crate::placement::MAX_DEPTH;

/// Rows that the greedy rule looks at to choose a cut.
const GLANCE_ROWS: usize = 96;
/// Rows from which a cut's place is taken.
const QUANTILE_ROWS: usize = 1024;
/// No file gets fewer sampled rows.
pub const MIN_ROWS: usize = 6;
/// The shares of a node's files that looking ahead tries to put below a cut.
const SHARES: [f32; 7] = [0.5, 0.33, 0.67, 0.4, 0.6, 0.22, 0.78];
/// Nodes with more files than this try only the first share.
const MANY_FILES: usize = 256;

#[derive(Clone)]
pub struct Tree {
    /// In preorder.
    pub nodes: Vec<Node>,
    /// Sampled rows read by the mean query.
    pub cost: f32,
}

#[derive(Clone, Copy)]
pub enum Node {
    /// With the share of queries that read it.
    File(f32),
    /// The rows below `bin` go to the next node, and the rest to the node `skip` further on.
    Cut { column: usize, bin: i16, skip: usize },
}

impl Tree {
    /// The number of the point's file, and the share of queries that read it.
    pub(super) fn leaf(&self, point: &Point) -> (usize, f32) {
        let (mut at, mut files_before) = (0, 0);
        loop {
            match self.nodes[at] {
                Node::File(chance) => return (files_before, chance),
                Node::Cut { column, bin, .. } if point[column] < bin => at += 1,
                Node::Cut { skip, .. } => (at, files_before) = (at + skip, files_before + skip / 2),
            }
        }
    }

    fn joined(choice: Choice, below: Tree, rest: Tree) -> Tree {
        let cut = Node::Cut { column: choice.column, bin: choice.bin, skip: below.nodes.len() + 1 };
        Tree {
            nodes: [&[cut][..], &below.nodes, &rest.nodes].concat(),
            cost: below.cost + rest.cost,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Choice {
    column: usize,
    bin: i16,
}

/// One side of a cut.
struct Side<'a> {
    rows: &'a mut [Row],
    region: Region,
    files: usize,
}

pub struct Grower<'a> {
    pub demand: &'a Demand,
    pub columns: usize,
}

impl Grower<'_> {
    /// Takes at each node the cut that saves the most for the bits that it spends.
    pub fn grow(&self, rows: &mut [Row], region: Region, files: usize, depth: usize) -> Tree {
        let region = region.tightened(&Region::around(rows), rows.len());
        let choice =
            (files > 1 && depth < MAX_DEPTH).then(|| self.greedy(rows, region, files)).flatten();
        let grown = choice.and_then(|choice| self.grow_under(choice, rows, region, files, depth));
        grown.map(|(choice, below, rest)| Tree::joined(choice, below, rest)).unwrap_or_else(|| {
            let chance = self.demand.chance(&region);
            Tree { nodes: vec![Node::File(chance)], cost: chance * rows.len() as f32 }
        })
    }

    /// Tries other cuts at the top of `known`, each grown to the end, then does so below the best.
    pub fn improve(
        &self,
        rows: &mut [Row],
        region: Region,
        files: usize,
        depth: usize,
        known: Tree,
    ) -> Tree {
        let Node::Cut { column, bin, .. } = known.nodes[0] else { return known };
        let region = region.tightened(&Region::around(rows), rows.len());
        let mut choices = vec![Choice { column, bin }];
        for column in 0..self.columns {
            let sorted = sorted_by(&rows[..rows.len().min(4 * QUANTILE_ROWS)], column);
            let shares = &SHARES[..if files > MANY_FILES { 1 } else { SHARES.len() }];
            let bins =
                shares.iter().filter_map(|share| cut_at(&sorted, whole_files(*share, files)));
            for choice in bins.chain(self.edges(region, column)).map(|bin| Choice { column, bin }) {
                choices.extend((!choices.contains(&choice)).then_some(choice));
            }
        }
        let grown = choices
            .into_iter()
            .filter_map(|choice| self.grow_under(choice, &mut rows.to_vec(), region, files, depth));
        let Some((choice, below, rest)) =
            grown.min_by(|a, b| (a.1.cost + a.2.cost).total_cmp(&(b.1.cost + b.2.cost)))
        else {
            return known;
        };
        let Some([lower, upper]) = divide(choice, rows, region, files) else { return known };
        let improve =
            |side: Side, tree| self.improve(side.rows, side.region, side.files, depth + 1, tree);
        Tree::joined(choice, improve(lower, below), improve(upper, rest))
    }

    fn grow_under(
        &self,
        choice: Choice,
        rows: &mut [Row],
        region: Region,
        files: usize,
        depth: usize,
    ) -> Option<(Choice, Tree, Tree)> {
        let sides = divide(choice, rows, region, files)?;
        let [below, rest] =
            sides.map(|side| self.grow(side.rows, side.region, side.files, depth + 1));
        Some((choice, below, rest))
    }

    fn greedy(&self, rows: &[Row], region: Region, files: usize) -> Option<Choice> {
        let glance = &rows[..rows.len().min(GLANCE_ROWS)];
        let (whole, half) = (self.demand.chance(&region), whole_files(0.5, files));
        let mut best: Option<(f32, Choice, bool)> = None;
        for column in (0..self.columns).filter(|column| region.low[*column] < region.high[*column])
        {
            let middle = cut_at(&sorted_by(glance, column), half).map(|bin| (bin, true));
            for (bin, is_middle) in
                middle.into_iter().chain(self.edges(region, column).map(|bin| (bin, false)))
            {
                let choice = Choice { column, bin };
                let Some(rate) = self.saving_rate(choice, glance, region, whole, files) else {
                    continue;
                };
                if best.is_none_or(|(most, ..)| rate > most) {
                    best = Some((rate, choice, is_middle));
                }
            }
        }
        let (_, choice, is_middle) = best?;
        let placed = is_middle.then(|| {
            cut_at(&sorted_by(&rows[..rows.len().min(QUANTILE_ROWS)], choice.column), half)
        });
        Some(Choice { bin: placed.flatten().unwrap_or(choice.bin), ..choice })
    }

    /// The chance of a read that a cut saves, for each bit of the file budget that it spends.
    fn saving_rate(
        &self,
        Choice { column, bin }: Choice,
        rows: &[Row],
        region: Region,
        whole: f32,
        files: usize,
    ) -> Option<f32> {
        let (mut seen, mut counts) = ([Region::EMPTY; 2], [0, 0]);
        for row in rows {
            let side = usize::from(row.point[column] >= bin);
            seen[side] = seen[side].with(&row.point);
            counts[side] += 1;
        }
        if counts.contains(&0) {
            return None;
        }
        let (below, rest) = region.cut(column, bin);
        let (mut after, mut bits) = (0.0, 0.0);
        let files_below = whole_files(counts[0] as f32 / rows.len() as f32, files);
        for (side, part, file_share) in [(0, below, files_below), (1, rest, 1.0 - files_below)] {
            let share = counts[side] as f32 / rows.len() as f32;
            after += share * self.demand.chance(&part.tightened(&seen[side], counts[side]));
            bits -= share * libm::log2f(file_share);
        }
        Some((whole - after) / bits)
    }

    fn edges(&self, region: Region, column: usize) -> impl Iterator<Item = i16> {
        let inside = region.low[column] + 1..=region.high[column];
        self.demand.edges[column].iter().copied().filter(move |bin| inside.contains(bin))
    }
}

/// The nearest share that gives each side a whole number of files.
fn whole_files(share: f32, files: usize) -> f32 {
    (share * files as f32).round().clamp(1.0, files as f32 - 1.0) / files as f32
}

/// Each row's bin and weight, packed so that they sort quickly by bin.
fn sorted_by(rows: &[Row], column: usize) -> Vec<u32> {
    let mut packed: Vec<_> = rows
        .iter()
        .map(|row| (row.point[column] as u32) << 16 | (row.weight * 256.0) as u32)
        .collect();
    packed.sort_unstable();
    packed
}

/// The bin that comes nearest to having `share` of the weight below it.
fn cut_at(sorted: &[u32], share: f32) -> Option<i16> {
    let wanted = (share * sorted.iter().map(|packed| packed & 0xffff).sum::<u32>() as f32) as u32;
    let (mut below, mut best) = (0, None);
    for pair in sorted.windows(2) {
        below += pair[0] & 0xffff;
        let (previous, bin) = (pair[0] >> 16, pair[1] >> 16);
        if bin > previous {
            if best.is_some_and(|(miss, _)| miss < wanted.abs_diff(below)) {
                break;
            }
            best = Some((wanted.abs_diff(below), (previous + 1).midpoint(bin) as i16));
        }
    }
    best.map(|(_, bin)| bin)
}

/// Parts the rows, keeping their random order, and shares the files out by weight.
fn divide(
    Choice { column, bin }: Choice,
    rows: &mut [Row],
    region: Region,
    files: usize,
) -> Option<[Side<'_>; 2]> {
    let (mut rest, mut count, mut weights) = (Vec::with_capacity(rows.len()), 0, [0.0f32; 2]);
    rest.extend_from_slice(rows);
    let mut rest_count = 0;
    for index in 0..rows.len() {
        // Writing to both sides avoids a branch that could not be predicted.
        let row = rows[index];
        let is_below = row.point[column] < bin;
        (rows[count], rest[rest_count]) = (row, row);
        (count, rest_count) = (count + usize::from(is_below), rest_count + usize::from(!is_below));
        weights[usize::from(is_below)] += row.weight;
    }
    rows[count..].copy_from_slice(&rest[..rest_count]);
    if count.min(rest_count) < MIN_ROWS {
        return None;
    }
    let files_below = (whole_files(weights[1] / (weights[0] + weights[1]), files) * files as f32)
        .round() as usize;
    let ((below, rest), (lower, upper)) = (rows.split_at_mut(count), region.cut(column, bin));
    Some([
        Side { rows: below, region: lower, files: files_below },
        Side { rows: rest, region: upper, files: files - files_below },
    ])
}
