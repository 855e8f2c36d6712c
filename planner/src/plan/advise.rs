//! One table's options, and why it is kept when none is chosen.

use super::economics::Economics;
use super::{Action, KeepReason, PlanError, PricedLayout, TablePlan};
use crate::candidates::{Candidate, Effort, candidates, file_sizes, open_bytes, settle};
use crate::engine::{Move, Writer};
use crate::replay::{Cost, Replay};
use crate::stats::{Level, Table};
use crate::{Layout, LayoutKind, Workload};

/// Options that a plan keeps for a table, runners-up included.
const OPTIONS: usize = 6;
/// Files that scan at most this many times what their own keys would are still in that order.
const IN_ORDER: f64 = 1.2;
/// Other keys must then beat a replay of those keys by this factor.
const CLEARLY_BETTER: f64 = 0.92;

pub struct Adviser<'r, 'a> {
    replay: &'r Replay<'a>,
    /// The table's outline, with the writes that the log shows.
    outline: Table,
    before: Cost,
    level: Level,
    log_days: f64,
}

impl<'r, 'a> Adviser<'r, 'a> {
    pub fn new(replay: &'r Replay<'a>, workload: &Workload, log_days: f64) -> Self {
        let level = match replay.table.level() {
            Level::Sample if !replay.is_sampled() && replay.table.files.is_some() => Level::Files,
            Level::Sample if !replay.is_sampled() => Level::Summary,
            level => level,
        };
        let outline = workload.outline(replay.table);
        Adviser { replay, outline, before: replay.current(), level, log_days }
    }

    pub fn keep(&self, keep: KeepReason, options: Vec<PricedLayout>) -> TablePlan {
        let table = self.replay.table;
        let scan_bytes = self.before.scan_bytes().round() as u64;
        TablePlan {
            name: table.name.clone(),
            action: Action::Keep,
            reason: String::new(),
            layout: table.layout.clone(),
            rewrite_bytes: 0,
            scan_bytes_after: scan_bytes,
            scan_bytes_before: scan_bytes,
            level: self.level,
            chosen: None,
            options,
            keep,
            unconfirmed: None,
            table: self.outline.clone(),
        }
    }

    /// Prices a layout that came from elsewhere, and rules it out only if it is unsafe or cannot
    /// be written.
    pub fn given(&self, layout: &Layout) -> Result<PricedLayout, PlanError> {
        let layout = settle(self.replay, layout)?;
        let priced =
            self.economics().price(&Candidate { cost: self.replay.price(&layout), layout });
        Ok(PricedLayout { ruled_out: self.obstacle(&priced.layout), ..priced })
    }

    pub fn pinned(&self, layout: Option<&Layout>) -> Result<TablePlan, PlanError> {
        let Some(written) = layout else { return Ok(self.keep(KeepReason::Pinned, Vec::new())) };
        let option = self.given(written)?;
        let (table, layout) = (self.replay.table.name.clone(), option.layout.to_string());
        let why = match (self.writer().move_to(&option.layout), option.ruled_out) {
            (_, None)
                if self.is_in_order()
                    && is_same_order(&option.layout, &self.replay.table.layout) =>
            {
                return self.pinned(None);
            }
            (_, None) => return Ok(self.keep(KeepReason::Pinned, vec![option])),
            (Move::Impossible(why), _) => why,
            (_, Some(KeepReason::NeedsReplace)) => {
                return Err(PlanError::NeedsReplace { table, layout });
            }
            _ => "its keys decide what its dynamic overwrites replace",
        };
        Err(PlanError::Unwritable { table, layout, why })
    }

    pub fn search(&self, effort: Effort) -> TablePlan {
        let (table, settings) = (self.replay.table, self.replay.settings);
        if !self.replay.is_queried() {
            return self.keep(KeepReason::NotQueried, Vec::new());
        }
        if table.bytes == 0 {
            let is_empty = table.files.is_some() || table.file_count == Some(0);
            return self.keep(
                if is_empty { KeepReason::TooSmall } else { KeepReason::SizeUnknown },
                Vec::new(),
            );
        }
        let is_small = table.bytes / file_sizes(table, settings)[0] < 2;
        if is_small && self.before.files <= 2.0 {
            return self.keep(KeepReason::TooSmall, Vec::new());
        }
        let found = candidates(self.replay, effort);
        let own_keys = self.own_keys().filter(|_| self.is_in_order());
        let judge = |candidate: &Candidate| {
            let priced = self.economics().price(candidate);
            let ruled_out = self
                .doubt(candidate, &priced, own_keys.as_ref())
                .or_else(|| self.obstacle(&priced.layout));
            PricedLayout { ruled_out, ..priced }
        };
        let mut options: Vec<_> = found.iter().map(judge).collect();
        options.retain(|option| option.ruled_out != Some(KeepReason::AlreadyGood));
        options.sort_by_key(|option| std::cmp::Reverse(option.npv_bytes));

        let reorders = found.iter().any(|candidate| candidate.layout.kind != LayoutKind::Compact);
        let keep = match options.first() {
            _ if options.iter().any(|option| option.ruled_out.is_none()) => KeepReason::OverBudget,
            _ if is_small => KeepReason::TooSmall,
            Some(PricedLayout { ruled_out: Some(reason), .. }) => *reason,
            _ if reorders => KeepReason::AlreadyGood,
            _ if self.replay.filtered.is_empty()
                || !self.writer().orders(&table.layout.partitions).is_empty() =>
            {
                KeepReason::NoUsableFilter
            }
            _ => KeepReason::EngineCannotWrite,
        };
        self.keep(keep, shortened(options))
    }

    /// Why a candidate's gain is not worth acting on.
    fn doubt(
        &self,
        candidate: &Candidate,
        priced: &PricedLayout,
        own_keys: Option<&Cost>,
    ) -> Option<KeepReason> {
        let (before, after) = (&self.before, &candidate.cost);
        let open = open_bytes(self.replay.settings);
        let uncertain = priced.scan_bytes_range[1] as f64 - after.scan_bytes();
        // Fewer opens never make up for more bytes: bytes are what the plan promises.
        if after.total(open) >= 0.99 * before.total(open)
            || after.scan_bytes() > 1.001 * before.scan_bytes()
        {
            Some(KeepReason::AlreadyGood)
        } else if after.total(open) + uncertain >= before.total(open)
            || own_keys.is_some_and(|own| after.total(open) > CLEARLY_BETTER * own.total(open))
        {
            Some(KeepReason::WithinRange)
        } else if after.held_out_bytes() > 1.001 * before.held_out_bytes() {
            Some(KeepReason::NotConfirmed)
        } else {
            (priced.npv_bytes <= 0).then_some(KeepReason::SlowPayback)
        }
    }

    /// Why a layout may not enter a plan, whatever it gains.
    fn obstacle(&self, layout: &Layout) -> Option<KeepReason> {
        let table = &self.outline;
        match self.writer().move_to(layout) {
            Move::Impossible(_) => Some(KeepReason::EngineCannotWrite),
            _ if table.writes.dynamic_overwrite => Some(KeepReason::DynamicOverwrite),
            Move::Replace if !self.replay.settings.may_replace(&table.name) => {
                Some(KeepReason::NeedsReplace)
            }
            _ => None,
        }
    }

    /// The replayed cost of the keys that the table declares, at its present file size.
    fn own_keys(&self) -> Option<Cost> {
        let table = self.replay.table;
        let is_replayable =
            table.layout.is_well_formed() && table.layout.kind != LayoutKind::Fitted;
        let mean_file = (table.bytes as f64 / self.before.files.max(1.0)) as u64;
        let layout = Layout {
            file_bytes: Some(mean_file.max(1)),
            from_partition: None,
            ..table.layout.clone()
        };
        (is_replayable && !layout.keys().is_empty()).then(|| self.replay.price(&layout))
    }

    fn is_in_order(&self) -> bool {
        self.own_keys().is_none_or(|own| self.before.scan_bytes() <= IN_ORDER * own.scan_bytes())
    }

    fn writer(&self) -> Writer<'_> {
        Writer::of(self.replay.settings.engine, self.replay.table)
    }

    fn economics(&self) -> Economics<'_> {
        let Adviser { replay, level, log_days, .. } = *self;
        Economics {
            table: &self.outline,
            settings: replay.settings,
            level,
            log_days,
            before: &self.before,
        }
    }
}

fn is_same_order(a: &Layout, b: &Layout) -> bool {
    (a.keys(), &a.partitions) == (b.keys(), &b.partitions)
        && (a.kind == b.kind || a.keys().is_empty())
        && a.kind != LayoutKind::Compact
}

/// From options by falling value: those that some budget buys, the best of those ruled out, and
/// runners-up that differ in more than key order or file size.
fn shortened(options: Vec<PricedLayout>) -> Vec<PricedLayout> {
    let is_variant = |a: &Layout, b: &Layout| {
        let same_keys = a.columns.len() == b.columns.len()
            && a.columns.iter().all(|key| b.columns.contains(key));
        same_keys
            && (a.kind, &a.partitions, &a.from_partition)
                == (b.kind, &b.partitions, &b.from_partition)
    };
    let mut kept: Vec<(u8, PricedLayout)> = Vec::new();
    for option in options {
        let rivals = || {
            kept.iter()
                .map(|(_, better)| better)
                .filter(|better| better.ruled_out == option.ruled_out)
        };
        let is_cheaper = rivals().all(|better| better.rewrite_bytes > option.rewrite_bytes);
        let is_leaner = rivals().all(|better| better.storage_bytes > option.storage_bytes);
        let need = match option.ruled_out {
            None if is_cheaper => 0,
            _ if kept.is_empty() => 1,
            None if is_leaner => 2,
            _ if kept.iter().any(|(_, better)| is_variant(&better.layout, &option.layout)) => {
                continue;
            }
            _ => 3,
        };
        kept.push((need, option));
    }
    kept.sort_by_key(|(need, _)| *need);
    let mut options: Vec<_> = kept.into_iter().take(OPTIONS).map(|(_, option)| option).collect();
    options.sort_by_key(|option| (option.ruled_out.is_some(), std::cmp::Reverse(option.npv_bytes)));
    options
}
