//! What a layout is worth: savings over the horizon, less the rewrite, storage and upkeep.

use super::PricedLayout;
use crate::candidates::{Candidate, open_bytes};
use crate::engine::{Move, Writer};
use crate::replay::Cost;
use crate::settings::WINDOW_DAYS;
use crate::stats::{Format, Level, Table};
use crate::units::GB;
use crate::{Engine, Layout, LayoutKind, Settings};

/// The schedules of OPTIMIZE to choose from.
const MAINTENANCE_DAYS: [u32; 3] = [1, 7, 30];
/// OPTIMIZE rewrites a cube until it has reached 100 GB, so half of that on average.
const OPEN_CUBE_BYTES: f64 = (50 * GB) as f64;

pub struct Economics<'a> {
    pub table: &'a Table,
    pub settings: &'a Settings,
    pub level: Level,
    pub log_days: f64,
    pub before: &'a Cost,
}

impl Economics<'_> {
    pub fn price(&self, Candidate { layout, cost }: &Candidate) -> PricedLayout {
        let settings = self.settings;
        let open = open_bytes(settings);
        let saving = (self.before.total(open) - cost.total(open)) * WINDOW_DAYS / self.log_days;
        let writer = Writer::of(settings.engine, self.table);
        let rewrite = cost.written_bytes * f64::from(writer.passes(layout));
        let growth = (cost.stored_bytes - self.before.stored_bytes).max(0.0);

        // A table that is ordered today already pays for that.
        let net = |days: u32| {
            let upkeep =
                (self.upkeep(layout, days) - self.upkeep(&self.table.layout, days)).max(0.0);
            (
                saving
                    - saving.max(0.0) * self.disordered_share(layout, days)
                    - upkeep * settings.rewrite_price,
                days,
            )
        };
        let (gain, days) = MAINTENANCE_DAYS
            .map(net)
            .into_iter()
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .unwrap_or_default();
        let outlay = rewrite * settings.rewrite_price + growth * settings.storage_price;
        let is_maintained = self.upkeep(layout, days) > 0.0;
        PricedLayout {
            layout: layout.clone(),
            scan_bytes: cost.scan_bytes().round() as u64,
            scan_bytes_range: self.range(cost).map(|bytes| bytes.round() as u64),
            rewrite_bytes: rewrite.round() as u64,
            storage_bytes: growth as u64,
            upkeep_bytes: self.upkeep(layout, days) as u64,
            maintenance_days: is_maintained.then_some(days),
            npv_bytes: (gain * settings.annuity() - outlay) as i64,
            payback_days: (gain > 0.0).then(|| outlay / gain * WINDOW_DAYS),
            files: cost.files.round() as u64,
            replaces_table: writer.move_to(layout) == Move::Replace,
            ruled_out: None,
        }
    }

    /// The error of replay itself and, without a sample, the part of the gain that skew and
    /// correlation may take back.
    fn range(&self, cost: &Cost) -> [f64; 2] {
        let (error, doubt) = match self.level {
            Level::Sample if cost.is_extrapolated => (0.15, 0.0),
            Level::Sample => (0.10, 0.0),
            Level::Files => (0.25, 0.10),
            Level::Summary => (0.40, 0.25),
        };
        let after = cost.scan_bytes();
        [
            after * (1.0 - error),
            after * (1.0 + error) + doubt * (self.before.scan_bytes() - after).max(0.0),
        ]
    }

    /// Bytes that arrive out of order each day.
    fn daily_bytes(&self) -> f64 {
        self.table.writes.appended_bytes_per_day as f64
            + self.table.writes.merged_bytes_per_day as f64
    }

    /// Bytes rewritten in a window when OPTIMIZE runs every `days`.
    fn upkeep(&self, layout: &Layout, days: u32) -> f64 {
        if matches!(layout.kind, LayoutKind::None | LayoutKind::Partition) {
            return 0.0;
        }
        let (bytes, writes) = (self.table.bytes as f64, &self.table.writes);
        let arrived = (self.daily_bytes() * f64::from(days)).min(bytes);
        let touches_few_partitions =
            !layout.partitions.is_empty() && writes.merged_bytes_per_day == 0;
        let each_run = match (self.table.format, layout.kind, self.settings.engine) {
            _ if arrived == 0.0 => 0.0,
            (Format::Iceberg, ..)
            | (_, LayoutKind::Compact | LayoutKind::Fitted, _)
            | (_, _, Engine::Duckdb) => arrived,
            (_, LayoutKind::Liquid, Engine::Databricks) => 2.0 * arrived,
            (_, LayoutKind::Liquid, _) if bytes > 2.0 * OPEN_CUBE_BYTES => {
                OPEN_CUBE_BYTES + arrived
            }
            _ if touches_few_partitions => 2.0 * arrived,
            _ => bytes,
        };
        (each_run.min(bytes) / f64::from(days) + bytes * writes.rebuilds_per_day) * WINDOW_DAYS
    }

    /// The mean share of the table that has arrived since the last OPTIMIZE, and so saves nothing.
    fn disordered_share(&self, layout: &Layout, days: u32) -> f64 {
        match layout.kind {
            LayoutKind::Partition => 0.0,
            _ => (self.daily_bytes() * f64::from(days) / 2.0 / self.table.bytes.max(1) as f64)
                .min(1.0),
        }
    }
}
