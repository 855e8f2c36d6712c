//! One table's replay: its reads, priced against today's files or a candidate's.

use std::borrow::Borrow;
use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use super::arrange::{self, Arrangement};
use super::cost::{Cost, TemplateHits};
use super::demand::{Read, reads_by_table};
use super::file_set::Hit;
use super::partitioning::Partitioning;
use super::probes::{Probe, Probes};
use super::real::RealFiles;
use super::rows::Rows;
use super::simulate::{Built, Simulation};
use super::sizes::current_shares;
use crate::engine::{Cut, Reader, Skipping, Test, statistics_columns};
use crate::layout::PartitionField;
use crate::settings::Metric;
use crate::stats::Table;
use crate::units::GB;
use crate::{Layout, Settings, Statistics, Value, Workload};

/// The file size of a layout that names none: Delta's default.
pub(super) const DEFAULT_FILE_BYTES: u64 = GB;

/// Each table with its replay, made when asked for, so that one sample is unpacked at a time.
pub fn replays<'a>(
    workload: &'a Workload,
    statistics: &'a Statistics,
    settings: &'a Settings,
) -> impl Iterator<Item = (&'a Table, impl FnOnce() -> Replay<'a> + Send)> {
    let mut reads = reads_by_table(workload, settings);
    statistics.tables.iter().map(move |table| {
        let reads = reads.remove(&table.name).unwrap_or_default();
        (table, move || Replay::new(statistics, table, settings, &reads))
    })
}

pub struct Replay<'a> {
    pub table: &'a Table,
    pub settings: &'a Settings,
    pub(super) rows: Rows<'a>,
    pub(super) probes: Probes<'a>,
    /// The columns that some layout could skip files by.
    pub filtered: Vec<usize>,
    shares: Vec<f64>,
    pub(super) real: Option<RealFiles>,
    contexts: RefCell<Vec<Rc<Context<'a>>>>,
}

/// What layouts with the same partitions and statistics columns share.
pub(super) struct Context<'a> {
    partitions: Vec<PartitionField>,
    statistics: Vec<bool>,
    skipping: Skipping<'a>,
    pub partitioning: Partitioning,
    /// Each probe's test, placed on the sample.
    tests: Vec<OnceCell<Test<u32>>>,
}

impl<'a> Replay<'a> {
    fn new(
        statistics: &'a Statistics,
        table: &'a Table,
        settings: &'a Settings,
        reads: &[Read<'a>],
    ) -> Self {
        let by_row = Skipping::rows(table);
        let tests: Vec<_> = reads.iter().map(|read| by_row.test(&read.scan.predicate)).collect();
        let rows = Rows::new(table, &tests);
        let probes = Probes::new(statistics, &rows, reads);
        let runs = probes.runs_by_column(&by_row, table.columns.len());
        let filtered: Vec<usize> = (0..runs.len()).filter(|column| runs[*column] > 0.0).collect();
        let partitions =
            table.layout.partitions.iter().filter_map(|field| rows.index(&field.column));
        let bounded: Vec<usize> = partitions
            .filter(|column| !filtered.contains(column))
            .chain(filtered.clone())
            .collect();
        let real = table.files.as_ref().map(|files| RealFiles::new(table, files, &bounded));
        let shares = current_shares(table);
        Replay {
            table,
            settings,
            rows,
            probes,
            filtered,
            shares,
            real,
            contexts: RefCell::default(),
        }
    }

    pub fn is_queried(&self) -> bool {
        !self.probes.list.is_empty()
    }

    /// Whether every filtered column has real sampled values.
    pub fn is_sampled(&self) -> bool {
        self.filtered.iter().all(|column| self.rows.is_sampled(*column))
    }

    /// The columns that the engine would skip files by under `layout`, the most used first.
    pub fn columns_by_use(&self, layout: &Layout) -> Vec<usize> {
        let skipping = Skipping::new(self.settings.engine, self.table, layout);
        let runs = self.probes.runs_by_column(&skipping, self.table.columns.len());
        let mut used: Vec<_> =
            self.filtered.iter().copied().filter(|column| runs[*column] > 0.0).collect();
        used.sort_by(|a, b| runs[*b].total_cmp(&runs[*a]));
        used
    }

    /// The value that `share` of the column's rows lie below.
    pub fn quantile(&self, column: usize, share: f64) -> Option<Value> {
        self.rows.axis(column).quantile(share)
    }

    pub fn sampled_distinct(&self, column: usize) -> usize {
        self.rows.axis(column).distinct() as usize
    }

    pub fn partition_count(&self, fields: &[PartitionField]) -> usize {
        Partitioning::new(&self.rows, fields).count()
    }

    /// The template, weight and test of at most `limit` of the earlier reads.
    pub(super) fn earlier_reads(
        &self,
        layout: &Layout,
        limit: usize,
    ) -> Vec<(usize, f64, Test<u32>)> {
        let (context, shares) = (self.context(layout), self.read_shares(&self.shares));
        let read = |(index, weight): (usize, f64)| {
            let probe = &self.probes.list[index];
            (
                probe.template,
                weight * shares[probe.column_set],
                self.placed(&context, index).clone(),
            )
        };
        self.probes.earlier(limit).into_iter().map(read).collect()
    }

    /// What the table's files cost today.
    pub fn current(&self) -> Cost {
        let (built, test) = self.current_files();
        self.cost(&built, self.every_probe(), test)
    }

    /// Today's files and each probe's test on them. Where only a summary is known, the layout that
    /// the table declares is built as a candidate would be.
    pub(super) fn current_files(&self) -> (Built, Box<dyn Fn(usize) -> Test<u32> + '_>) {
        let Some(real) = &self.real else {
            let mean_file =
                self.table.file_count.and_then(|count| self.table.bytes.checked_div(count));
            let layout = Layout {
                file_bytes: mean_file.or(self.table.layout.file_bytes).or(self.settings.file_bytes),
                ..self.table.layout.clone()
            };
            let (built, test) = self.candidate_files(&layout);
            return (Built { shares: self.shares.clone(), ..built }, test);
        };
        let skipping = Skipping::new(self.settings.engine, self.table, &self.table.layout);
        let shares = self.shares.iter().map(|share| share * real.scale).collect();
        let built = Built { files: real.files.clone(), shares, files_each: real.scale };
        (built, Box::new(move |probe| real.place(&self.probes.list[probe].test(&skipping))))
    }

    pub(super) fn candidate_files(
        &self,
        layout: &Layout,
    ) -> (Built, Box<dyn Fn(usize) -> Test<u32> + '_>) {
        let context = self.context(layout);
        let arrangement =
            Arrangement::new(&self.rows, layout, &context.partitioning, self.rows.count);
        let built =
            self.simulation(layout, &arrangement).build(&self.cut(layout, &arrangement, 1.0));
        (built, Box::new(move |probe| self.placed(&context, probe).clone()))
    }

    pub(super) fn cut(
        &self,
        layout: &Layout,
        arrangement: &Arrangement,
        coarseness: f64,
    ) -> arrange::Cutting {
        let file_bytes =
            layout.file_bytes.or(self.settings.file_bytes).unwrap_or(DEFAULT_FILE_BYTES);
        arrangement.cut(&self.rows, layout, self.settings, file_bytes, coarseness)
    }

    pub(super) fn simulation<'s>(
        &'s self,
        layout: &'s Layout,
        arrangement: &'s Arrangement,
    ) -> Simulation<'s> {
        Simulation {
            rows: &self.rows,
            layout,
            arrangement,
            columns: &self.filtered,
            current_shares: &self.shares,
        }
    }

    pub(super) fn context(&self, layout: &Layout) -> Rc<Context<'a>> {
        let statistics = statistics_columns(self.table, layout);
        let mut contexts = self.contexts.borrow_mut();
        let is_same = |known: &&Rc<Context>| {
            known.partitions == layout.partitions && known.statistics == statistics
        };
        if let Some(known) = contexts.iter().find(is_same) {
            return Rc::clone(known);
        }
        let context = Rc::new(Context {
            partitions: layout.partitions.clone(),
            statistics,
            skipping: Skipping::new(self.settings.engine, self.table, layout),
            partitioning: Partitioning::new(&self.rows, &layout.partitions),
            tests: self.probes.list.iter().map(|_| OnceCell::new()).collect(),
        });
        contexts.truncate(3);
        contexts.insert(0, Rc::clone(&context));
        context
    }

    pub(super) fn placed<'c>(&self, context: &'c Context, probe: usize) -> &'c Test<u32> {
        context.tests[probe].get_or_init(|| {
            self.place(&self.probes.list[probe].test(&context.skipping), &context.partitions)
        })
    }

    /// Bounds keep only the start of a long string, so a longer literal stands for all that share it.
    pub(super) fn place(&self, test: &Test<Cut>, partitions: &[PartitionField]) -> Test<u32> {
        let kept = Reader::of(self.settings.engine, self.table.format).text_prefix;
        test.map(&|column, cut, is_upper| {
            let prefix = match &cut.value {
                Value::Text(text)
                    if partitions
                        .iter()
                        .all(|field| field.column != self.table.columns[column].name) =>
                {
                    text.char_indices().nth(kept).map(|(end, _)| &text[..end])
                }
                _ => None,
            };
            self.rows.axis(column).place(&match prefix {
                Some(prefix) if is_upper => Cut::after_prefix(prefix),
                Some(prefix) => Cut::before(Value::Text(prefix.to_owned())),
                None => cut.clone(),
            })
        })
    }

    /// The share of a file that each set of columns costs.
    fn read_shares(&self, shares: &[f64]) -> Vec<f64> {
        let share_of = |columns: &Vec<usize>| match self.settings.metric {
            Metric::Files => shares.iter().sum(),
            Metric::Columns => columns.iter().map(|column| shares[*column]).sum::<f64>(),
        };
        self.probes.column_sets.iter().map(share_of).collect()
    }

    pub(super) fn every_probe(&self) -> impl Iterator<Item = (usize, f64)> {
        self.probes.list.iter().map(|probe| probe.weight).enumerate()
    }

    pub(super) fn cost<T: Borrow<Test<u32>>>(
        &self,
        built: &Built,
        probes: impl Iterator<Item = (usize, f64)>,
        test: impl Fn(usize) -> T,
    ) -> Cost {
        let whole: f64 = built.shares.iter().sum();
        let shares = self.read_shares(&built.shares);
        let mut templates: Vec<TemplateHits> = Vec::new();
        for (index, weight) in probes {
            let Probe { template, is_held_out, column_set, .. } = self.probes.list[index];
            let Hit { bytes, files } = built.files.hit(test(index).borrow());
            let mut hits = templates
                .pop_if(|last| last.template == template)
                .unwrap_or(TemplateHits { template, ..TemplateHits::default() });
            let bytes = weight * bytes * shares[column_set];
            hits.all.bytes += bytes;
            hits.all.files += weight * files * built.files_each;
            hits.held_out_bytes += if is_held_out { bytes } else { 0.0 };
            templates.push(hits);
        }
        Cost {
            templates,
            files: built.files.count() as f64 * built.files_each,
            stored_bytes: built.files.bytes.iter().map(|bytes| *bytes as f64).sum::<f64>() * whole,
            ..Cost::default()
        }
    }
}
