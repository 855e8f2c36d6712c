//! A candidate's full price.

use super::arrange::Arrangement;
use super::cost::Cost;
use super::real::compaction_groups;
use super::simulate::Built;
use super::table::{DEFAULT_FILE_BYTES, Replay};
use crate::engine::{Cut, Test};
use crate::placement::RANGE_IDS;
use crate::{Layout, LayoutKind};

/// Where the sample cannot build every file, the trend is taken from this many times fewer.
const TREND_STEP: f64 = 4.0;
/// Rows from which the share of matching rows is taken.
const MATCHING_ROWS: usize = 4096;

impl Replay<'_> {
    /// The price on the whole sample and the whole log.
    pub fn price(&self, layout: &Layout) -> Cost {
        if let Some(cost) = self.compacted(layout) {
            return cost;
        }
        let (Some((column, cut)), Some(real)) = (self.partition_floor(layout), &self.real) else {
            return Cost {
                written_bytes: self.table.bytes as f64,
                ..self.rewritten(layout, &Test::ALWAYS)
            };
        };
        let recent = Test::Overlaps { column, low: Some(cut.clone()), high: None };
        let older = Test::any([
            Test::Overlaps { column, low: None, high: Some(cut) },
            Test::HasNull(column),
        ]);
        let mut cost = self.rewritten(layout, &self.place(&recent, &layout.partitions));
        let (today, test) = self.current_files();
        let left = self.cost(&today.only(&real.place(&older)), self.every_probe(), test);
        cost.written_bytes = (self.table.bytes as f64 - left.stored_bytes).max(0.0);
        cost.add(&left);
        cost
    }

    /// The price of the layout's files that pass `scope`.
    fn rewritten(&self, layout: &Layout, scope: &Test<u32>) -> Cost {
        let context = self.context(layout);
        let arrangement =
            Arrangement::new(&self.rows, layout, &context.partitioning, self.rows.count);
        let simulation = self.simulation(layout, &arrangement);
        let price = |built: Built| {
            let built = if scope.is_always() { built } else { built.only(scope) };
            self.cost(&built, self.every_probe(), |probe| self.placed(&context, probe))
        };
        let cutting = self.cut(layout, &arrangement, 1.0);
        let built = simulation.build(&cutting);
        let shares = built.shares.clone();
        let mut cost = price(built);

        let finer = self.resolvable_files(layout, &arrangement, cutting.distinct_files)
            / cutting.resolved_files();
        let coarser = self.cut(layout, &arrangement, TREND_STEP);
        let step = cutting.resolved_files() / coarser.resolved_files();
        if finer > 1.05 && step > 1.5 {
            let coarser = price(Built { shares: shares.clone(), ..simulation.build(&coarser) });
            let files = self.rows.as_files(&self.filtered, self.rows.count.min(MATCHING_ROWS));
            cost.extrapolate(
                &coarser,
                &price(Built { files, shares, files_each: 0.0 }),
                step,
                finer,
            );
        }
        cost
    }

    /// Files that share one range id of a single key overlap, so more of them skip no more.
    fn resolvable_files(&self, layout: &Layout, arrangement: &Arrangement, files: f64) -> f64 {
        match layout.keys() {
            [_] if layout.kind != LayoutKind::Sort => {
                let ids = (RANGE_IDS * arrangement.partitions.len()) as f64;
                files.min(4.0 * ids)
            }
            _ => files,
        }
    }

    fn partition_floor(&self, layout: &Layout) -> Option<(usize, Cut)> {
        let column = self.rows.index(&layout.partitions.first()?.column)?;
        let value =
            self.table.columns[column].column_type.parse(layout.from_partition.as_ref()?)?;
        Some((column, Cut::before(value)))
    }

    /// Compaction merges today's files, so it is priced on those.
    fn compacted(&self, layout: &Layout) -> Option<Cost> {
        let listed = self.table.files.as_ref().filter(|_| layout.kind == LayoutKind::Compact)?;
        let groups =
            compaction_groups(self.table, listed, layout.file_bytes.unwrap_or(DEFAULT_FILE_BYTES));
        let (built, test) = self.current_files();
        let merged = Built { files: built.files.merged(&groups), ..built };
        let rewritten = groups.iter().zip(&merged.files.bytes).filter(|(group, _)| group.len() > 1);
        let written_bytes =
            rewritten.map(|(_, bytes)| *bytes as f64).sum::<f64>() * merged.files_each;
        Some(Cost { written_bytes, ..self.cost(&merged, self.every_probe(), test) })
    }
}
