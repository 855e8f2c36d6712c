//! Parses a log's sample against the statistics.

use std::collections::BTreeMap;

use super::intake::{UNFINISHED, excerpt};
use super::sample::{Cell, Run, UNDATED};
use super::spark::Execution;
use super::{Defaults, Log};
use crate::settings::WINDOW_DAYS;
use crate::sql::overwrite::{self, Reach};
use crate::sql::{self, Catalog, Context, Namespace, SqlError, Understood};
use crate::workload::{Coverage, Day, Overwrites, Query, Skipped, Template};
use crate::{Name, Statistics, Workload};

/// Longer text is cut where a template shows it.
const SHOWN_BYTES: usize = 20_000;

struct Resolver<'a> {
    catalog: &'a Catalog<'a>,
    defaults: &'a Defaults,
    templates: BTreeMap<u64, Template>,
    skipped: Tallies,
    partial: Tallies,
    coverage: Coverage,
    overwrites: BTreeMap<Name, Overwrites>,
    log_days: f64,
}

/// A count and an example for each reason.
#[derive(Default)]
struct Tallies(BTreeMap<String, (u64, String)>);

impl Log {
    /// Traces the sampled queries to the tables and columns of `statistics`, which may be empty.
    pub fn resolve(&self, statistics: &Statistics, defaults: &Defaults) -> Workload {
        let views = statistics.views.iter().chain(self.views.values());
        let catalog = Catalog::new(&statistics.tables, views, defaults.schema.as_deref());
        let workload = self.resolve_in(&catalog, defaults);
        if catalog.settle_claims() { self.resolve_in(&catalog, defaults) } else { workload }
    }

    fn resolve_in<'a>(&self, catalog: &'a Catalog<'a>, defaults: &'a Defaults) -> Workload {
        let (templates, skipped, partial, coverage, overwrites) = Default::default();
        let log_days = self.dates().map_or(WINDOW_DAYS, |(first, last)| (last - first + 1) as f64);
        let mut resolver = Resolver {
            catalog,
            defaults,
            templates,
            skipped,
            partial,
            coverage,
            overwrites,
            log_days,
        };
        for (date, day) in &self.days.days {
            for (reason, runs) in &day.dropped {
                resolver.skip(reason, runs.count, runs.is_loss.then_some(runs.bytes), || {
                    runs.example.clone()
                });
            }
            for (template, cell) in &day.cells {
                resolver.cell(*template, Some(*date).filter(|date| *date != UNDATED), cell);
            }
        }
        for (_, about) in self.executions.values().filter_map(Execution::started) {
            resolver.skip(UNFINISHED, 1, None, || about.to_owned());
        }
        resolver.finish()
    }
}

impl Resolver<'_> {
    /// `lost_bytes` is `None` for runs that had nothing to teach.
    fn skip(
        &mut self,
        reason: &str,
        count: u64,
        lost_bytes: Option<f64>,
        example: impl FnOnce() -> String,
    ) {
        self.skipped.add(reason, count, example);
        self.coverage.total += count;
        match lost_bytes {
            Some(bytes) => {
                self.coverage.logged_bytes = self.coverage.logged_bytes.saturating_add(bytes as u64)
            }
            None => self.coverage.left_out += count,
        }
    }

    fn namespace(&self, run: &Run) -> Namespace {
        Namespace {
            catalog: run.namespace.catalog.clone().or_else(|| self.defaults.catalog.clone()),
            schema: run.namespace.schema.clone().or_else(|| self.defaults.schema.clone()),
        }
    }

    /// A statement overwrites its target whether or not its query is understood.
    fn note_overwrite(&mut self, run: &Run) {
        let Some((name, reach)) = overwrite::target(&run.text) else { return };
        for table in self.catalog.tables_meant(&name, &self.namespace(run)) {
            let new = || Overwrites { table: table.clone(), ..Overwrites::default() };
            let known = self.overwrites.entry(table.clone()).or_insert_with(new);
            known.by_keys |= reach == Reach::ByKeys;
            known.by_session |= reach == Reach::BySession;
            if reach != Reach::ByKeys {
                known.per_day += run.weight as f64 / self.log_days;
            }
        }
    }

    fn understand(&self, run: &Run) -> Result<Understood, SqlError> {
        let context = Context { catalog: self.catalog, now: run.time.or(self.defaults.now) };
        match run.is_plan {
            true => sql::spark::understand(&run.text, context),
            false => sql::understand(&run.text, &self.namespace(run), context),
        }
    }

    fn cell(&mut self, id: u64, date: Option<i64>, cell: &Cell) {
        let mut day = Day {
            date,
            duration_ms: cell.duration_ms.get(),
            logged: cell.logged,
            ..Day::default()
        };
        let bytes_of = |count: u64| cell.logged.bytes().unwrap_or(0.0) * count as f64;
        let mut runs: Vec<_> = cell.runs().collect();
        runs.sort_by_key(|run| run.time);
        let mut shown = None;
        for run in runs {
            if !run.is_plan {
                self.note_overwrite(run);
            }
            match self.understand(run) {
                Ok(Understood { query, untraced }) => {
                    untraced
                        .iter()
                        .for_each(|why| self.partial.add(why, run.weight, || excerpt(&run.text)));
                    day.count += run.weight;
                    day.samples.push(Query { weight: run.weight as f64, ..query });
                    shown.get_or_insert(run);
                }
                Err(error) => {
                    let lost_bytes = (!matches!(error, SqlError::NoTable | SqlError::OnlyStream))
                        .then(|| bytes_of(run.weight));
                    self.skip(&error.to_string(), run.weight, lost_bytes, || match &error {
                        SqlError::Syntax(why) => {
                            format!("{} -- {}", excerpt(&run.text), excerpt(why))
                        }
                        _ => excerpt(&run.text),
                    });
                }
            }
        }
        let Some(shown) = shown else { return };
        self.coverage.total += day.count;
        self.coverage.understood += day.count;
        self.coverage.understood_bytes =
            self.coverage.understood_bytes.saturating_add(bytes_of(day.count) as u64);
        let template = self.templates.entry(id).or_insert_with(|| {
            let mut sql =
                if shown.is_plan { day.samples[0].to_string() } else { shown.text.clone() };
            sql.truncate(sql.floor_char_boundary(SHOWN_BYTES));
            Template { id: format!("{id:016x}"), sql, days: Vec::new() }
        });
        template.days.push(day);
    }

    fn finish(self) -> Workload {
        let mut templates: Vec<_> = self.templates.into_values().collect();
        templates.sort_by_cached_key(|template| std::cmp::Reverse(template.count()));
        let logged_bytes =
            self.coverage.logged_bytes.saturating_add(self.coverage.understood_bytes);
        let (skipped, partial) = (self.skipped.into_list(), self.partial.into_list());
        Workload {
            templates,
            coverage: Coverage { skipped, partial, logged_bytes, ..self.coverage },
            overwrites: self.overwrites.into_values().collect(),
        }
    }
}

impl Tallies {
    /// Reasons name tables and columns, so there could be one for every query.
    const MAX_REASONS: usize = 100;

    fn add(&mut self, reason: &str, count: u64, example: impl FnOnce() -> String) {
        let is_listed = self.0.len() < Self::MAX_REASONS
            || !reason.contains('`')
            || self.0.contains_key(reason);
        let reason = if is_listed { reason } else { "other names that are ambiguous or unknown" };
        self.0.entry(reason.to_owned()).or_insert_with(|| (0, example())).0 += count;
    }

    fn into_list(self) -> Vec<Skipped> {
        let mut list: Vec<_> = self
            .0
            .into_iter()
            .map(|(reason, (count, example))| Skipped { reason, count, example })
            .collect();
        list.sort_by_key(|skipped| std::cmp::Reverse(skipped.count));
        list
    }
}
