//! Checks predictions against what the engine itself measured.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::replay::measure;
use crate::settings::Metric;
use crate::units::{MB, format_bytes};
use crate::workload::{Logged, Template};
use crate::{Name, Plan, Settings, Statistics, Workload};

/// How far a prediction may be off, either way.
const TOLERANCE: f64 = 2.0;
/// A smaller difference is footers and rounding.
const NOISE_BYTES: f64 = MB as f64;

/// One template's mean run, predicted and logged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    pub id: String,
    pub sql: String,
    pub runs: u64,
    pub tables: Vec<Name>,
    pub predicted_bytes: u64,
    pub logged_bytes: Option<u64>,
    pub predicted_files: f64,
    pub logged_files: Option<f64>,
    /// They differ by no more than twofold.
    pub agrees: bool,
}

#[derive(Clone, Copy, Default)]
struct Prediction {
    bytes: f64,
    files: f64,
}

impl Template {
    /// Over all its days.
    pub fn logged(&self) -> Logged {
        let mut sum = Logged::default();
        self.days.iter().for_each(|day| sum.add(day.logged));
        sum
    }
}

/// Each template's total over all its tables.
fn predict(
    workload: &Workload,
    statistics: &Statistics,
    settings: &Settings,
    metric: Metric,
) -> BTreeMap<String, Prediction> {
    let settings = Settings { metric, weights: BTreeMap::new(), ..settings.clone() };
    let mut totals = BTreeMap::<_, Prediction>::new();
    for cost in
        measure(workload, statistics, &settings).into_iter().flat_map(|table| table.templates)
    {
        let total = totals.entry(cost.id).or_default();
        total.bytes += cost.scan_bytes as f64;
        total.files += cost.files as f64;
    }
    totals
}

/// Covers the templates that the log measured and whose tables all have a size.
pub fn compare(
    workload: &Workload,
    statistics: &Statistics,
    settings: &Settings,
) -> Vec<Comparison> {
    let predict_if = |metric, is_wanted: fn(Logged) -> bool| match statistics.bytes() > 0
        && workload.templates.iter().any(|t| is_wanted(t.logged()))
    {
        true => predict(workload, statistics, settings, metric),
        false => BTreeMap::new(),
    };
    let in_files = predict_if(Metric::Files, |logged| logged != Logged::default());
    let in_columns = predict_if(Metric::Columns, |logged| {
        logged.file_bytes.runs == 0 && logged.read_bytes.runs > 0
    });
    let sized: BTreeSet<_> =
        statistics.tables.iter().filter(|table| table.bytes > 0).map(|table| &table.name).collect();
    let comparisons = workload.templates.iter().filter_map(|template| {
        let (whole, logged, runs) =
            (in_files.get(&template.id)?, template.logged(), template.count());
        let tables: BTreeSet<_> =
            template.queries().flat_map(|query| &query.scans).map(|scan| &scan.table).collect();
        let (most, files) = (whole.bytes / runs as f64, whole.files / runs as f64);
        // An engine fetches anything from just the columns to, for small files, the whole file.
        let least = in_columns
            .get(&template.id)
            .filter(|_| logged.file_bytes.runs == 0)
            .map_or(most, |p| p.bytes / runs as f64);
        let nearest = logged.bytes().map_or(most, |logged| logged.min(most).max(least));
        let is_nearer_least = nearest < (least * most).sqrt();
        let agrees = match logged.bytes() {
            Some(bytes) => is_close(nearest, bytes, NOISE_BYTES),
            None => is_close(files, logged.files.get()?, 1.0),
        };
        tables.is_subset(&sized).then(|| Comparison {
            id: template.id.clone(),
            sql: template.sql.clone(),
            runs,
            tables: tables.into_iter().cloned().collect(),
            predicted_bytes: if is_nearer_least { least } else { most }.round() as u64,
            logged_bytes: logged.bytes().map(|bytes| bytes.round() as u64),
            predicted_files: files,
            logged_files: logged.files.get(),
            agrees,
        })
    });
    let mut comparisons: Vec<_> = comparisons.collect();
    comparisons.sort_by_key(|c| {
        std::cmp::Reverse(c.predicted_bytes.max(c.logged_bytes.unwrap_or(0)).saturating_mul(c.runs))
    });
    comparisons
}

fn is_close(a: f64, b: f64, noise: f64) -> bool {
    (a - b).abs() <= noise || a.max(b) <= TOLERANCE * a.min(b)
}

/// Marks the tables on which the log contradicts the prediction, and keeps the log's figures so
/// that [`confirm`] can compare like with like.
pub fn mark_unconfirmed(plan: &mut Plan, workload: &Workload, statistics: &Statistics) {
    let comparisons = compare(workload, statistics, &plan.settings);
    for table in &mut plan.tables {
        let measured =
            || comparisons.iter().filter(|comparison| comparison.tables.contains(&table.name));
        let mut off = measured().filter(|comparison| !comparison.agrees);
        table.unconfirmed =
            off.next().map(|worst| explain(worst, 1 + off.count(), measured().count()));
    }
    let logged = workload.templates.iter().map(|template| (template.id.clone(), template.logged()));
    plan.logged = logged.filter(|(_, logged)| logged.bytes().is_some()).collect();
}

fn explain(worst: &Comparison, off: usize, measured: usize) -> String {
    let (predicted, logged, is_over) = match (worst.logged_bytes, worst.logged_files.unwrap_or(0.0))
    {
        (Some(bytes), _) => (
            format_bytes(worst.predicted_bytes),
            format_bytes(bytes),
            worst.predicted_bytes > bytes,
        ),
        (None, files) => (
            format!("{:.0} files", worst.predicted_files),
            format!("{files:.0}"),
            worst.predicted_files > files,
        ),
    };
    let cause = match is_over {
        true => {
            "The engine may skip more than is modelled, such as row groups, or stop early at a LIMIT."
        }
        false => "The engine may skip less than is modelled, or the table has changed since.",
    };
    format!(
        "On {off} of {measured} measured templates the log and the prediction differ more than \
         twofold. For the costliest, {predicted} a run is predicted and {logged} was logged. {cause}"
    )
}

/// A plan's predicted gain beside the gain that a log from after the rewrite shows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Confirmation {
    /// The later runs that were compared.
    pub runs: u64,
    /// What they would have scanned before the rewrite.
    pub scan_bytes_before: u64,
    /// What they did scan.
    pub scan_bytes_after: u64,
    /// Shares of `scan_bytes_before`.
    pub predicted_saving: f64,
    pub measured_saving: f64,
    /// Whether "before" was measured on the same templates, or is the plan's mean prediction.
    pub is_like_for_like: bool,
    /// At least half of the predicted saving was measured.
    pub confirmed: bool,
    pub summary: String,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error(
    "this log has no measured bytes for the plan's tables; give a Spark event log, or the query \
     history of Databricks, Trino or Athena"
)]
pub struct NothingMeasured;

/// `later` is resolved against [`Plan::outlines`], so that no statistics are needed.
pub fn confirm(plan: &Plan, later: &Workload) -> Result<Confirmation, NothingMeasured> {
    let planned: BTreeSet<_> = plan.tables.iter().map(|table| &table.name).collect();
    let is_planned = |t: &&Template| {
        t.queries().flat_map(|query| &query.scans).any(|scan| planned.contains(&scan.table))
    };
    let measured =
        || later.templates.iter().filter(is_planned).map(|template| (template, template.logged()));
    let paired = measured().filter_map(|(template, now)| {
        let then = plan.logged.get(&template.id)?;
        let in_files = then.file_bytes.get().zip(now.file_bytes.get());
        Some((template.count(), in_files.or(then.read_bytes.get().zip(now.read_bytes.get()))?))
    });
    let mut pairs: Vec<_> = paired.collect();
    let is_like_for_like = !pairs.is_empty();
    if !is_like_for_like {
        let mean_before = plan.scan_bytes_before as f64 / plan.queries.understood.max(1) as f64;
        pairs.extend(measured().filter_map(|(template, now)| {
            let in_metric =
                now.read_bytes.get().filter(|_| plan.settings.metric == Metric::Columns);
            Some((template.count(), (mean_before, in_metric.or(now.bytes())?)))
        }));
    }
    let runs = pairs.iter().map(|(runs, _)| runs).sum();
    if runs == 0 {
        return Err(NothingMeasured);
    }
    let total = |pick: fn(&(f64, f64)) -> f64| {
        pairs.iter().map(|(runs, pair)| *runs as f64 * pick(pair)).sum::<f64>() as u64
    };
    let (before, after) = (total(|pair| pair.0), total(|pair| pair.1));
    let saving = |before: u64, after: u64| (before as f64 - after as f64) / before.max(1) as f64;
    let (predicted_saving, measured_saving) =
        (saving(plan.scan_bytes_before, plan.scan_bytes_after), saving(before, after));
    let confirmed = predicted_saving > 0.0 && measured_saving >= predicted_saving / TOLERANCE;
    let basis = match (is_like_for_like, plan.settings.metric) {
        (true, _) => "as measured on the same templates",
        (false, Metric::Files) => "as the plan predicts for whole files",
        (false, Metric::Columns) => "as the plan predicts for the columns read",
    };
    let summary = format!(
        "{}: {runs} later queries scanned {}, against {} before, {basis}. That saves {:.0}%, and the plan predicted {:.0}%.",
        if confirmed { "Confirmed" } else { "Not confirmed" },
        format_bytes(after),
        format_bytes(before),
        100.0 * measured_saving,
        100.0 * predicted_saving,
    );
    Ok(Confirmation {
        runs,
        scan_bytes_before: before,
        scan_bytes_after: after,
        predicted_saving,
        measured_saving,
        is_like_for_like,
        confirmed,
        summary,
    })
}

impl Plan {
    /// The names and schemas of the plan's tables, against which a later log can be resolved.
    pub fn outlines(&self) -> Statistics {
        Statistics {
            tables: self.tables.iter().map(|table| table.table.clone()).collect(),
            ..Statistics::default()
        }
    }
}
