//! Replay's figures for people: what today's files scan, and what a layout would change.

use serde::{Deserialize, Serialize};

use super::simulate::Built;
use super::table::{Replay, replays};
use crate::candidates::settle;
use crate::engine::{Cut, Test};
use crate::plan::PlanError;
use crate::{Layout, Name, Settings, Statistics, Workload};

/// A picture shows at most this many files, evenly picked.
const PICTURE_FILES: usize = 256;
/// Files are marked for this many templates, the costliest.
const PICTURE_TEMPLATES: usize = 50;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measured {
    pub name: Name,
    pub scan_bytes: u64,
    pub templates: Vec<TemplateCost>,
}

/// Totals over a template's runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TemplateCost {
    pub id: String,
    pub scan_bytes: u64,
    pub files: u64,
}

/// What the log scans of each table as its files are now.
pub fn measure(workload: &Workload, statistics: &Statistics, settings: &Settings) -> Vec<Measured> {
    let measured = replays(workload, statistics, settings).map(|(table, replay)| {
        let cost = replay().current();
        let templates = cost.templates.iter().map(|hits| TemplateCost {
            id: workload.templates[hits.template].id.clone(),
            scan_bytes: hits.all.bytes.round() as u64,
            files: hits.all.files.round() as u64,
        });
        Measured {
            name: table.name.clone(),
            scan_bytes: cost.scan_bytes().round() as u64,
            templates: templates.collect(),
        }
    });
    measured.collect()
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Explanation {
    /// As priced, with its kind and file size filled in.
    pub layout: Layout,
    pub scan_bytes_before: u64,
    pub scan_bytes_after: u64,
    /// The costliest first.
    pub templates: Vec<TemplateChange>,
    /// The filtered columns, the most used first.
    pub columns: Vec<Name>,
    pub before: FilePicture,
    pub after: FilePicture,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TemplateChange {
    pub id: String,
    pub sql: String,
    pub runs: u64,
    pub scan_bytes_before: u64,
    pub scan_bytes_after: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FilePicture {
    /// The table's files, of which the picture may show a part.
    pub files: u64,
    /// By file and then by [`Explanation::columns`]: the bounds, as the share of the column's rows
    /// that lie below each. `None` where the file holds only nulls.
    pub ranges: Vec<Vec<Option<[f32; 2]>>>,
    /// For the first of [`Explanation::templates`], which files its earliest query reads.
    pub read: Vec<Vec<bool>>,
}

/// Prices one layout of one table, whether or not the engine can write it.
pub fn explain(
    workload: &Workload,
    statistics: &Statistics,
    settings: &Settings,
    table: &Name,
    layout: &Layout,
) -> Result<Explanation, PlanError> {
    let found = replays(workload, statistics, settings).find(|(known, _)| known.name == *table);
    let replay = found.ok_or_else(|| PlanError::UnknownTable(table.clone()))?.1();
    let is_today = *layout == replay.table.layout;
    let layout = if is_today { layout.clone() } else { settle(&replay, layout)? };
    let before = replay.current();
    let after = if is_today { before.clone() } else { replay.price(&layout) };

    let mut pairs: Vec<_> = before.templates.iter().zip(&after.templates).collect();
    pairs.sort_by(|a, b| b.0.all.bytes.total_cmp(&a.0.all.bytes));
    let first_probe =
        |template: usize| replay.probes.list.partition_point(|probe| probe.template < template);
    let probes: Vec<_> =
        pairs.iter().take(PICTURE_TEMPLATES).map(|(hits, _)| first_probe(hits.template)).collect();
    let mut columns = replay.columns_by_use(&layout);
    columns.extend(
        replay
            .filtered
            .iter()
            .filter(|column| !columns.contains(column))
            .copied()
            .collect::<Vec<_>>(),
    );

    let painter = Painter { replay: &replay, columns: &columns, probes: &probes };
    let today = painter.paint(replay.current_files(), replay.real.is_some());
    let templates = pairs.iter().map(|(before, after)| {
        let template = &workload.templates[before.template];
        TemplateChange {
            id: template.id.clone(),
            sql: template.sql.clone(),
            runs: template.count(),
            scan_bytes_before: before.all.bytes.round() as u64,
            scan_bytes_after: after.all.bytes.round() as u64,
        }
    });
    Ok(Explanation {
        scan_bytes_before: before.scan_bytes().round() as u64,
        scan_bytes_after: after.scan_bytes().round() as u64,
        templates: templates.collect(),
        columns: columns.iter().map(|column| replay.table.columns[*column].name.clone()).collect(),
        after: if is_today {
            today.clone()
        } else {
            painter.paint(replay.candidate_files(&layout), false)
        },
        before: today,
        layout,
    })
}

struct Painter<'r, 'a> {
    replay: &'r Replay<'a>,
    columns: &'r [usize],
    probes: &'r [usize],
}

impl Painter<'_, '_> {
    fn paint(
        &self,
        (built, test): (Built, impl Fn(usize) -> Test<u32>),
        is_real: bool,
    ) -> FilePicture {
        let count = built.files.count();
        let shown = || (0..count).step_by(count.div_ceil(PICTURE_FILES).max(1));
        let range = |file: usize, column: usize| {
            let Some(bounds) = built.files.bounds(column) else { return Some([0.0, 1.0]) };
            let (low, high) = (bounds.low[file], bounds.high[file]);
            let axis = self.replay.rows.axis(column);
            let places = match self.replay.real.as_ref().filter(|_| is_real) {
                Some(real) => [
                    real.value(column, low).map_or(0, |min| axis.place(&Cut::before(min.clone()))),
                    real.value(column, high)
                        .map_or(u32::MAX, |max| axis.place(&Cut::after(max.clone()))),
                ],
                None => [low, high],
            };
            (low <= high).then(|| places.map(|place| (place as f32 / axis.end() as f32).min(1.0)))
        };
        let read = self.probes.iter().map(|probe| built.files.read(&test(*probe)));
        FilePicture {
            files: (count as f64 * built.files_each).round() as u64,
            ranges: shown()
                .map(|file| self.columns.iter().map(|column| range(file, *column)).collect())
                .collect(),
            read: read.map(|read| shown().map(|file| read[file]).collect()).collect(),
        }
    }
}
