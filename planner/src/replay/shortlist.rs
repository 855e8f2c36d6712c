//! Quick prices, on a part of the sample and of the earlier reads, for a search to compare.

use std::cell::OnceCell;

use super::arrange::Arrangement;
use super::cost::Cost;
use super::simulate::Simulation;
use super::table::Replay;
use crate::Layout;

/// To find the columns that follow a key, its rows are cut into this many parts.
const PARTS: usize = 16;
/// A column follows the key if a part spans less than this share of it.
const NARROWED: f64 = 0.9;

pub struct Shortlist {
    rows: usize,
    probes: Vec<(usize, f64)>,
    /// For each column, the filtered columns that ordering by it narrows.
    followers: Vec<OnceCell<Vec<usize>>>,
}

impl Replay<'_> {
    pub fn shortlist(&self, rows: usize, probes: usize) -> Shortlist {
        let followers = self.table.columns.iter().map(|_| OnceCell::new()).collect();
        Shortlist {
            rows: rows.min(self.rows.count),
            probes: self.probes.earlier(probes),
            followers,
        }
    }

    /// Good for comparing layouts of the same file size.
    pub fn estimate(&self, layout: &Layout, shortlist: &Shortlist) -> Cost {
        // Bounding columns is most of the work, and those that follow no key span everything.
        let fields = layout.partitions.iter().map(|field| &field.column);
        let keys = layout.keys().iter().chain(fields).filter_map(|name| self.rows.index(name));
        let followers = |key: usize| {
            shortlist.followers[key].get_or_init(|| self.followers(key, shortlist.rows))
        };
        let mut columns: Vec<usize> = keys.flat_map(followers).copied().collect();
        columns.sort_unstable();
        columns.dedup();

        let context = self.context(layout);
        let arrangement =
            Arrangement::new(&self.rows, layout, &context.partitioning, shortlist.rows);
        let simulation = Simulation { columns: &columns, ..self.simulation(layout, &arrangement) };
        let mut built = simulation.build(&self.cut(layout, &arrangement, 1.0));
        built.files.is_complete = true;
        self.cost(&built, shortlist.probes.iter().copied(), |probe| self.placed(&context, probe))
    }

    fn followers(&self, key: usize, rows: usize) -> Vec<usize> {
        let by = self.rows.axis(key);
        let part = |rank: u32| match rank {
            0 => PARTS,
            _ => (u64::from(by.middle(rank)) * PARTS as u64 / u64::from(by.end())) as usize,
        };
        let parts: Vec<usize> = by.ranks[..rows].iter().map(|rank| part(*rank)).collect();
        let follows = |column: &usize| {
            let axis = self.rows.axis(*column);
            let mut extents = [(u32::MAX, 0, 0u32); PARTS + 1];
            for (part, rank) in parts.iter().zip(&axis.ranks) {
                let (least, most, count) = extents[*part];
                extents[*part] = (least.min(*rank), most.max(*rank), count + 1);
            }
            let span = |least: u32, most: u32| {
                if most == 0 { 0 } else { axis.extent(most).1 - axis.extent(least.max(1)).0 }
            };
            let spans = extents
                .iter()
                .filter(|(.., count)| *count > 0)
                .map(|(least, most, count)| f64::from(span(*least, *most)) * f64::from(*count));
            *column == key || spans.sum::<f64>() < NARROWED * f64::from(axis.end()) * rows as f64
        };
        self.filtered.iter().copied().filter(follows).collect()
    }
}
