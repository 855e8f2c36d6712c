//! Counts each template's runs per day, and keeps a sample of them in bounded memory.
//!
//! Every distinct text is kept, with its count, until there are too many. From then on two runs
//! are folded into one: either survives, with a chance in proportion to its weight, and takes
//! the weight of both. Totals stay exact and every estimate stays unbiased. Templates are folded
//! the same way, rarest first, if even one run for each is too much.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeBounds;

use serde::{Deserialize, Serialize};

use crate::sql::Namespace;
use crate::sql::text::mix;
use crate::workload::{Logged, Mean};

/// The day of runs that have no time.
pub const UNDATED: i64 = i64::MIN;

/// Thinning starts past this many runs, beyond the one that each template has each day.
const MAX_EXTRA_RUNS: usize = 20_000;
const MAX_RUNS_PER_CELL: usize = 8_192;
/// Rare templates are folded past either of these.
const MAX_CELLS: usize = 100_000;
const MAX_TEXT_BYTES: usize = 32 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Days {
    pub days: BTreeMap<i64, Day>,
    runs_per_cell: usize,
    size: Size,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Size {
    cells: usize,
    runs: usize,
    bytes: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Day {
    /// By template.
    pub cells: BTreeMap<u64, Cell>,
    /// By reason.
    pub dropped: BTreeMap<String, Dropped>,
}

/// Runs that are counted and not kept.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Dropped {
    pub count: u64,
    pub example: String,
    /// Whether they had a scan to learn from, which a failed or cached run has not.
    pub is_loss: bool,
    pub bytes: f64,
}

/// One template's runs on one day.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cell {
    pub count: u64,
    pub duration_ms: Mean,
    pub logged: Logged,
    /// In order of their hashes, which is a random order.
    kept: Vec<Run>,
    /// The run that stands for the latest arrivals, until it weighs `stride`.
    open: Option<Run>,
    stride: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// Of the text and the namespace.
    pub hash: u64,
    pub weight: u64,
    pub text: String,
    /// The text is a Spark plan.
    pub is_plan: bool,
    pub namespace: Namespace,
    pub time: Option<i64>,
}

/// A run on its way in. Its text is copied only if it is kept.
pub struct Arrival<F> {
    pub day: i64,
    pub template: u64,
    pub hash: u64,
    pub weight: u64,
    pub duration_ms: Mean,
    pub logged: Logged,
    pub run: F,
}

/// Whether the second of two things survives their folding.
fn second_survives(seed: u64, first_weight: u64, second_weight: u64) -> bool {
    mix(mix(seed, first_weight), second_weight) % (first_weight + second_weight).max(1)
        < second_weight
}

impl Cell {
    /// Their weights add up to the count.
    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.kept.iter().chain(&self.open)
    }

    fn size(&self) -> Size {
        Size {
            cells: 1,
            runs: self.runs().count(),
            bytes: self.runs().map(|run| run.text.len()).sum(),
        }
    }

    /// Returns the bytes of a run that was added to those kept.
    fn add(&mut self, hash: u64, weight: u64, run: impl FnOnce() -> Run) -> Option<usize> {
        self.count += weight;
        if let Ok(at) = self.kept.binary_search_by_key(&hash, |run| run.hash) {
            self.kept[at].weight += weight;
            return None;
        }
        let open = self.open.take();
        let is_new = open.is_none();
        let run = match open {
            Some(open) if !second_survives(hash ^ self.count, open.weight, weight) => {
                Run { weight: open.weight + weight, ..open }
            }
            open => Run { weight: open.map_or(0, |open| open.weight) + weight, ..run() },
        };
        let bytes = run.text.len();
        if run.weight < self.stride {
            self.open = Some(run);
        } else {
            self.keep(run);
        }
        is_new.then_some(bytes)
    }

    fn keep(&mut self, run: Run) {
        match self.kept.binary_search_by_key(&run.hash, |kept| kept.hash) {
            Ok(at) => self.kept[at].weight += run.weight,
            Err(at) => self.kept.insert(at, run),
        }
    }

    fn thin_to(&mut self, most: usize) {
        while self.kept.len() + usize::from(self.open.is_some()) > most {
            self.stride = self.stride.max(1).saturating_mul(2);
            let runs: Vec<_> = self.kept.drain(..).chain(self.open.take()).collect();
            self.count = 0;
            for run in runs {
                if run.weight >= self.stride {
                    self.count += run.weight;
                    self.keep(run);
                } else {
                    self.add(run.hash, run.weight, || run);
                }
            }
        }
    }

    fn merge(&mut self, other: Cell) {
        self.duration_ms.add(other.duration_ms);
        self.logged.add(other.logged);
        self.stride = self.stride.max(other.stride);
        other
            .kept
            .into_iter()
            .chain(other.open)
            .for_each(|run| _ = self.add(run.hash, run.weight, || run));
    }
}

impl Day {
    pub fn drop_runs(&mut self, reason: &str, runs: Dropped) {
        let Some(known) = self.dropped.get_mut(reason) else {
            self.dropped.insert(reason.to_owned(), runs);
            return;
        };
        known.count += runs.count;
        known.bytes += runs.bytes;
    }

    /// Folds the rarer half of the templates in pairs. Each has one run by now.
    fn fold_rare_templates(&mut self) {
        let mut rare: Vec<_> =
            self.cells.iter().map(|(template, cell)| (cell.count, *template)).collect();
        rare.sort_unstable();
        rare.truncate((rare.len() / 2).max(2));
        for &[(first_count, first), (second_count, second)] in rare.as_chunks().0 {
            let (winner, loser) = match second_survives(first ^ second, first_count, second_count) {
                true => (second, first),
                false => (first, second),
            };
            self.cells.remove(&loser);
            if let Some(cell) = self.cells.get_mut(&winner) {
                cell.count = first_count + second_count;
                cell.kept
                    .iter_mut()
                    .chain(&mut cell.open)
                    .for_each(|run| run.weight = first_count + second_count);
            }
        }
    }
}

impl Default for Days {
    fn default() -> Self {
        Days { days: BTreeMap::new(), runs_per_cell: MAX_RUNS_PER_CELL, size: Size::default() }
    }
}

impl Days {
    pub fn day(&mut self, day: i64) -> &mut Day {
        self.days.entry(day).or_default()
    }

    pub fn add(&mut self, arrival: Arrival<impl FnOnce() -> Run>) {
        let cell =
            self.days.entry(arrival.day).or_default().cells.entry(arrival.template).or_default();
        self.size.cells += usize::from(cell.count == 0);
        cell.duration_ms.add(arrival.duration_ms);
        cell.logged.add(arrival.logged);
        let Some(bytes) = cell.add(arrival.hash, arrival.weight, arrival.run) else { return };
        self.size.runs += 1;
        self.size.bytes += bytes;
        if cell.kept.len() + usize::from(cell.open.is_some()) > self.runs_per_cell {
            let before = cell.size();
            cell.thin_to(self.runs_per_cell);
            self.size.replace(before, cell.size());
        }
        self.fit();
    }

    pub fn merge(&mut self, other: Days) {
        if self.days.is_empty() {
            *self = other;
            return;
        }
        other.days.into_iter().for_each(|(date, day)| self.add_day(date, day));
        self.fit();
    }

    fn add_day(&mut self, date: i64, day: Day) {
        let own = self.days.entry(date).or_default();
        day.dropped.into_iter().for_each(|(reason, runs)| own.drop_runs(&reason, runs));
        for (template, cell) in day.cells {
            let own = own.cells.entry(template).or_default();
            let before = if own.count == 0 { Size::default() } else { own.size() };
            own.merge(cell);
            own.thin_to(self.runs_per_cell);
            self.size.replace(before, own.size());
        }
    }

    pub fn between(&self, range: impl RangeBounds<i64>) -> Days {
        let chosen = self.days.iter().filter(|(date, _)| **date != UNDATED && range.contains(date));
        let mut days = Days {
            days: chosen.map(|(date, day)| (*date, day.clone())).collect(),
            ..Days::default()
        };
        days.measure();
        days
    }

    /// About `runs` runs. Where one for each template and day is too many, days are joined, down
    /// to the first and the last.
    pub fn thinned(&self, runs: usize) -> Days {
        let templates: BTreeSet<_> = self.days.values().flat_map(|day| day.cells.keys()).collect();
        let per_template = runs / templates.len().max(1);
        let dates: Vec<i64> = self.days.range(UNDATED + 1..).map(|(date, _)| *date).collect();
        let kept = per_template.max(2).min(dates.len());
        let joined = |date: i64| match dates.binary_search(&date) {
            Ok(at) if kept > 1 => dates[at * kept / dates.len() * (dates.len() - 1) / (kept - 1)],
            _ => date,
        };
        let mut days =
            Days { runs_per_cell: (per_template / kept.max(1)).max(1), ..Days::default() };
        self.days.iter().for_each(|(date, day)| days.add_day(joined(*date), day.clone()));
        days
    }

    pub fn dates(&self) -> Option<(i64, i64)> {
        let mut dates = self.days.range(UNDATED + 1..).map(|(date, _)| *date);
        dates.next().map(|first| (first, dates.next_back().unwrap_or(first)))
    }

    pub fn total(&self) -> u64 {
        let dropped =
            self.days.values().flat_map(|day| day.dropped.values()).map(|runs| runs.count);
        self.cells().map(|cell| cell.count).chain(dropped).sum()
    }

    pub fn cells(&self) -> impl Iterator<Item = &Cell> {
        self.days.values().flat_map(|day| day.cells.values())
    }

    fn measure(&mut self) {
        let mut size = Size::default();
        self.cells().for_each(|cell| size.replace(Size::default(), cell.size()));
        self.size = size;
    }

    /// Thins to a tenth under the limits, so that the next arrival does not start it again.
    fn fit(&mut self) {
        if !self.size.exceeds(10) {
            return;
        }
        self.measure();
        while self.size.exceeds(9) {
            let before = self.size;
            if before.runs > before.cells && before.cells <= MAX_CELLS * 9 / 10 {
                let largest = self.cells().map(|cell| cell.runs().count()).max().unwrap_or(1);
                self.runs_per_cell = (largest * 3 / 4).max(1);
            } else {
                self.runs_per_cell = 1;
            }
            for day in self.days.values_mut() {
                day.cells.values_mut().for_each(|cell| cell.thin_to(self.runs_per_cell));
                if before.runs == before.cells {
                    day.fold_rare_templates();
                }
            }
            self.measure();
            if self.size == before {
                // Only one template a day is left.
                self.size = Size::default();
            }
        }
    }
}

impl Size {
    fn replace(&mut self, old: Size, new: Size) {
        self.cells = (self.cells + new.cells).saturating_sub(old.cells);
        self.runs = (self.runs + new.runs).saturating_sub(old.runs);
        self.bytes = (self.bytes + new.bytes).saturating_sub(old.bytes);
    }

    /// Whether it is past so many tenths of any limit.
    fn exceeds(self, tenths: usize) -> bool {
        self.runs.saturating_sub(self.cells) > MAX_EXTRA_RUNS / 10 * tenths
            || self.cells > MAX_CELLS / 10 * tenths
            || self.bytes > MAX_TEXT_BYTES / 10 * tenths
    }
}
