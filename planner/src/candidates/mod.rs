//! Which layouts are worth pricing for a table.
//!
//! 1. Under today's partitions, and under none, the best keys of each order the engine can build.
//! 2. The best new partitions, alone and with keys inside them.
//! 3. Today's partitions with only the recent ones rewritten.
//! 4. Plain compaction.
//! 5. Where asked for, a tree of cuts with as many files as the best of the above.

mod file_sizes;
mod keys;
mod partitions;

pub use file_sizes::{file_sizes, open_bytes};
pub use keys::Effort;

use crate::engine::{Move, Writer, statistics_after_rewrite};
use crate::layout::PartitionField;
use crate::placement::{MAX_LEAVES, file_count};
use crate::plan::PlanError;
use crate::replay::{Cost, Replay, Shortlist};
use crate::stats::Format;
use crate::{Layout, LayoutKind};

/// The shares of a partitioned table's rows, the latest, that may be rewritten alone.
const RECENT_SHARES: [f64; 2] = [0.1, 0.33];

pub struct Candidate {
    pub layout: Layout,
    pub cost: Cost,
}

struct Search<'r, 'a> {
    replay: &'r Replay<'a>,
    writer: Writer<'a>,
    effort: Effort,
    shortlist: Shortlist,
    sizes: Vec<u64>,
    open_bytes: f64,
}

pub fn candidates(replay: &Replay, effort: Effort) -> Vec<Candidate> {
    let (table, settings) = (replay.table, replay.settings);
    let sizes = file_sizes(table, settings);
    let search = Search {
        replay,
        writer: Writer::of(settings.engine, table),
        effort,
        shortlist: effort.shortlist(replay, table.bytes / sizes[0]),
        open_bytes: open_bytes(settings),
        sizes,
    };
    let today = &table.layout.partitions;
    let mut found = search.ordered(today, effort);
    found.extend(search.recent(found.first()));
    if !today.is_empty() {
        found.extend(search.ordered(&[], search.effort_for(&[])));
    }
    // New partitions replace a Delta table, which a first answer need not even show.
    let is_only_shown = table.format == Format::Delta && !settings.may_replace(&table.name);
    let partitions = (!settings.quick || !is_only_shown).then(|| search.best_partitions());
    if let Some(fields) = partitions.flatten().filter(|fields| fields != today) {
        found.extend(search.ordered(&fields, search.effort_for(&fields)));
        found.push(search.at_best_size(
            search.priced(search.complete(Layout::partitioned(fields), search.sizes[0])),
        ));
    }
    if settings.fitted {
        search.rank(&mut found);
        found.extend(search.fitted(found.iter().find(|best| !best.layout.keys().is_empty())));
    }
    let compact = Layout {
        partitions: today.clone(),
        file_bytes: Some(search.sizes[0]),
        ..Layout::new(LayoutKind::Compact, [""; 0])
    };
    if table.files.is_some() || table.file_count.is_some() {
        found.push(search.at_best_size(search.priced(compact)));
    }
    found.retain(|candidate| is_cut(&candidate.layout, &candidate.cost));
    found.retain(|candidate| {
        !matches!(search.writer.move_to(&candidate.layout), Move::Impossible(_))
    });
    found
}

/// Makes a layout that a person wrote ready to price: its columns spelled as the table's, and its
/// kind, partitions, file size and statistics columns filled in where it leaves them open.
pub fn settle(replay: &Replay, written: &Layout) -> Result<Layout, PlanError> {
    let table = replay.table;
    let mut layout = written.clone();
    let partitions = layout.partitions.iter_mut().map(|field| &mut field.column);
    for name in layout.columns.iter_mut().chain(partitions) {
        let unknown =
            || PlanError::UnknownColumn { table: table.name.clone(), column: name.clone() };
        *name = table.column(name).ok_or_else(unknown)?.name.clone();
    }
    if layout.partitions.is_empty() && layout.kind != LayoutKind::Liquid {
        layout.partitions.clone_from(&table.layout.partitions);
    }
    if layout.kind == LayoutKind::None && !layout.columns.is_empty() {
        let usual =
            Writer::of(replay.settings.engine, table).orders(&layout.partitions).first().copied();
        layout.kind = usual.unwrap_or(if table.format == Format::Delta {
            LayoutKind::Zorder
        } else {
            LayoutKind::Sort
        });
    }
    if layout.kind == LayoutKind::Fitted && layout.cuts.is_none() {
        let why = "cuts are fitted to the log, and cannot be pinned; use --fitted";
        return Err(PlanError::Unwritable {
            table: table.name.clone(),
            layout: layout.to_string(),
            why,
        });
    }
    if !layout.is_well_formed() {
        return Err(PlanError::Unwritable {
            table: table.name.clone(),
            layout: layout.to_string(),
            why: "a table has at most four keys",
        });
    }
    if layout.statistics_columns.is_none()
        && layout.kind != LayoutKind::Compact
        && layout.from_partition.is_none()
    {
        layout.statistics_columns = statistics_after_rewrite(table, &layout, &replay.filtered);
    }
    if layout.file_bytes.is_none() {
        let sizes = file_sizes(table, replay.settings);
        layout.file_bytes = Some(sizes[0]);
        if sizes.len() > 1 {
            layout =
                at_best_size(replay, &sizes, Candidate { cost: replay.price(&layout), layout })
                    .layout;
        }
    }
    Ok(layout)
}

/// Keys mean nothing in a single file, however well it compresses.
fn is_cut(layout: &Layout, cost: &Cost) -> bool {
    layout.keys().is_empty() || cost.files >= 2.0
}

/// Doubles the file size for as long as that helps.
fn at_best_size(replay: &Replay, sizes: &[u64], mut best: Candidate) -> Candidate {
    let open = open_bytes(replay.settings);
    for size in &sizes[1..] {
        let layout = Layout { file_bytes: Some(*size), ..best.layout.clone() };
        let cost = replay.price(&layout);
        if cost.total(open) > 1.001 * best.cost.total(open) || !is_cut(&layout, &cost) {
            break;
        }
        best = Candidate { layout, cost };
    }
    best
}

impl Search<'_, '_> {
    /// The best layouts of each order under these partitions, best first.
    fn ordered(&self, partitions: &[PartitionField], effort: Effort) -> Vec<Candidate> {
        let kinds = self.writer.orders(partitions).into_iter();
        let mut found: Vec<_> =
            kinds.flat_map(|kind| self.of_kind(kind, partitions, effort)).collect();
        self.rank(&mut found);
        found
    }

    /// The best keys depend on the file size, and the best size on the keys.
    fn of_kind(
        &self,
        kind: LayoutKind,
        partitions: &[PartitionField],
        effort: Effort,
    ) -> Vec<Candidate> {
        let search_at = |size: u64| {
            let base = self.complete(
                Layout { kind, partitions: partitions.to_vec(), ..Layout::default() },
                size,
            );
            let mut found: Vec<_> = self
                .best_keys(&base, effort)
                .into_iter()
                .map(|layout| self.priced(layout))
                .collect();
            self.rank(&mut found);
            found
        };
        let mut found = search_at(self.sizes[0]);
        let Some(best) = found.first().filter(|_| self.sizes.len() > 1) else { return found };
        let resized =
            self.at_best_size(Candidate { layout: best.layout.clone(), cost: best.cost.clone() });
        if let Some(size) = resized.layout.file_bytes.filter(|size| *size >= 4 * self.sizes[0]) {
            found.extend(search_at(size));
        }
        found.push(resized);
        found
    }

    /// A move that the user has not allowed is only shown, and so is searched less.
    fn effort_for(&self, partitions: &[PartitionField]) -> Effort {
        let replaces =
            self.writer.move_to(&Layout::partitioned(partitions.to_vec())) == Move::Replace;
        if replaces && !self.replay.settings.may_replace(&self.replay.table.name) {
            Effort::Quick
        } else {
            self.effort
        }
    }

    fn recent(&self, best: Option<&Candidate>) -> Vec<Candidate> {
        let table = self.replay.table;
        let first_field = table.layout.partitions.first().filter(|_| table.files.is_some());
        let Some((best, field)) = best.zip(first_field) else { return Vec::new() };
        let column = table.columns.iter().position(|column| column.name == field.column);
        let column = column.filter(|column| self.replay.filtered.contains(column));
        // Files that are left would lack any statistics that the rewrite adds.
        let layout = Layout { statistics_columns: None, ..best.layout.clone() };
        let floors = RECENT_SHARES
            .iter()
            .filter_map(|share| partitions::floor(self.replay, column?, field, 1.0 - share));
        let mut floors: Vec<_> = floors.collect();
        floors.dedup();
        floors
            .into_iter()
            .map(|floor| self.priced(Layout { from_partition: Some(floor), ..layout.clone() }))
            .collect()
    }

    fn fitted(&self, best: Option<&Candidate>) -> Option<Candidate> {
        let table = self.replay.table;
        let least = best.and_then(|best| best.layout.file_bytes).unwrap_or(0);
        let fits = |size: &&u64| {
            **size >= least
                && file_count(table.bytes, **size)
                    <= self.replay.most_fitted_files().min(MAX_LEAVES) as u64
        };
        let size = *self.sizes.iter().find(fits)?;
        let base = self.complete(Layout { kind: LayoutKind::Fitted, ..Layout::default() }, size);
        (self.writer.move_to(&base) == Move::InPlace).then_some(())?;
        let layout = self.replay.fitted(
            &base,
            file_count(table.bytes, size) as usize,
            self.effort == Effort::Thorough,
        )?;
        // The tree has seen the earlier queries, so only the latest can show that it is better.
        let fitted = self.priced(layout);
        best.is_none_or(|best| fitted.cost.held_out_bytes() < best.cost.held_out_bytes())
            .then_some(fitted)
    }

    fn at_best_size(&self, smallest: Candidate) -> Candidate {
        at_best_size(self.replay, &self.sizes, smallest)
    }

    fn complete(&self, layout: Layout, file_bytes: u64) -> Layout {
        let statistics_columns =
            statistics_after_rewrite(self.replay.table, &layout, &self.replay.filtered);
        Layout { file_bytes: Some(file_bytes), statistics_columns, ..layout }
    }

    fn priced(&self, layout: Layout) -> Candidate {
        Candidate { cost: self.replay.price(&layout), layout }
    }

    fn estimate(&self, layout: &Layout) -> f64 {
        self.replay.estimate(layout, &self.shortlist).total(self.open_bytes)
    }

    fn rank(&self, found: &mut [Candidate]) {
        found.sort_by_cached_key(|candidate| candidate.cost.total(self.open_bytes) as u64);
    }
}
