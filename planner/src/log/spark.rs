//! Spark event logs: one run for each SQL execution, with its first plan and its scans' metrics.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::intake::{Facts, Intake};
use crate::sql::spark::{self, PlanNode, Role, SparkPlan};
use crate::sql::text::{hash_text, mix, shape};
use crate::sql::{Catalog, Context, SqlError};
use crate::workload::{Logged, Mean};

const FILE_BYTES_METRICS: [&str; 2] = ["size of files read", "total data file size (bytes)"];
const FILES_METRICS: [&str; 3] =
    ["number of files read", "files read", "number of result data files"];
const MAX_PLAN_DEPTH: usize = 4_000;
/// Only so many executions run at once. Past this, the log has lost their ends.
const MAX_OPEN: usize = 2_000;
const HOUSEKEEPING: &str = "Delta's own housekeeping";

/// The executions that have not both started and ended, by application and id. In a rolling log
/// one may span files.
pub type Executions = BTreeMap<String, Execution>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Execution {
    start: Option<Start>,
    /// The time, and the error if it failed.
    end: Option<(i64, String)>,
    /// The scans' accumulators, and whether each counts bytes or files.
    metrics: BTreeMap<u64, bool>,
    values: BTreeMap<u64, f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Start {
    time: i64,
    description: String,
    /// A [`SparkPlan`] as JSON; `None` for housekeeping.
    plan: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Event<'a> {
    execution_id: i64,
    time: Option<i64>,
    description: Option<String>,
    error_message: Option<String>,
    #[serde(borrow)]
    physical_plan_description: Option<&'a RawValue>,
    #[serde(borrow)]
    spark_plan_info: Option<&'a RawValue>,
    #[serde(default)]
    sql_plan_metrics: Vec<Metric<'a>>,
    #[serde(default)]
    accum_updates: Vec<(u64, f64)>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Info<'a, Child> {
    #[serde(borrow)]
    simple_string: Cow<'a, str>,
    children: Vec<Child>,
    #[serde(default)]
    metadata: Option<BTreeMap<String, String>>,
    #[serde(default)]
    metrics: Vec<Metric<'a>>,
}

#[derive(Deserialize)]
struct Whole<'a>(#[serde(borrow)] Info<'a, Whole<'a>>);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metric<'a> {
    #[serde(borrow)]
    name: Cow<'a, str>,
    accumulator_id: u64,
}

/// A part of the plan on its way into the list of nodes.
enum Step<'a> {
    Unread(&'a RawValue),
    Read(Whole<'a>),
    Finish(PlanNode),
}

impl Execution {
    pub fn started(&self) -> Option<(i64, &str)> {
        self.start.as_ref().map(|start| (start.time, start.description.as_str()))
    }

    fn watch(&mut self, metrics: &[Metric]) {
        for Metric { name, accumulator_id } in metrics {
            let is_bytes = FILE_BYTES_METRICS.contains(&name.as_ref());
            if is_bytes || FILES_METRICS.contains(&name.as_ref()) {
                self.metrics.insert(*accumulator_id, is_bytes);
            }
        }
    }

    /// Lists the nodes that matter, inputs first, and notes the scans' metrics.
    fn nodes(&mut self, root: &RawValue) -> serde_json::Result<Vec<PlanNode>> {
        let (mut nodes, mut steps, mut levels) = (Vec::new(), vec![Step::Unread(root)], 0);
        while let Some(step) = steps.pop() {
            match step {
                Step::Finish(node) => nodes.push(node),
                Step::Read(Whole(info)) => self.enter(info, Step::Read, &mut steps),
                // The JSON reader has a depth limit, so the top of a deep plan is read level by level.
                Step::Unread(json) => match serde_json::from_str(json.get()) {
                    Ok(whole) => steps.push(Step::Read(whole)),
                    Err(error) if levels > MAX_PLAN_DEPTH || error.is_data() => return Err(error),
                    Err(_) => {
                        levels += 1 + json.get().len() / (1 << 20);
                        self.enter(serde_json::from_str(json.get())?, Step::Unread, &mut steps);
                    }
                },
            }
        }
        Ok(nodes)
    }

    fn enter<'a, Child>(
        &mut self,
        info: Info<'a, Child>,
        step: fn(Child) -> Step<'a>,
        steps: &mut Vec<Step<'a>>,
    ) {
        let role = Role::of(&info.simple_string);
        let children = if role == Role::Echo { Vec::new() } else { info.children };
        if role == Role::Scan {
            self.watch(&info.metrics);
        }
        if role != Role::Passage || children.len() != 1 {
            let mut metadata = info.metadata.unwrap_or_default();
            metadata.remove("PushedFilters");
            steps.push(Step::Finish(PlanNode {
                text: info.simple_string.into_owned(),
                metadata,
                children: children.len(),
            }));
        }
        steps.extend(children.into_iter().rev().map(step));
    }

    fn logged(&self) -> Logged {
        let total = |bytes: bool| {
            let ids = self.metrics.iter().filter(|(_, is_bytes)| **is_bytes == bytes);
            Mean::of(ids.filter_map(|(id, _)| self.values.get(id).copied()).reduce(|a, b| a + b), 1)
        };
        Logged { file_bytes: total(true), files: total(false), ..Logged::default() }
    }
}

/// Takes one event, whose class is `kind`.
pub fn event(kind: &str, json: &str, intake: &mut Intake) -> serde_json::Result<()> {
    intake.is_recognised = true;
    let kind = kind.rsplit_once("SparkListener").map_or("", |(_, kind)| kind);
    if !(kind.starts_with("SQLExecution")
        || kind.starts_with("SQLAdaptive")
        || kind == "DriverAccumUpdates")
    {
        return Ok(());
    }
    let event: Event = serde_json::from_str(json)?;
    let key = format!("{} {:012}", application(intake.name), event.execution_id);
    let mut execution = intake.log.executions.remove(&key).unwrap_or_default();
    let nodes = event.spark_plan_info.map(|plan| execution.nodes(plan)).transpose()?;
    execution.watch(&event.sql_plan_metrics);
    execution.values.extend(event.accum_updates.iter().copied());
    let time = event.time.unwrap_or(0).saturating_mul(1000);
    match kind {
        "SQLExecutionStart" => {
            execution.start = Some(start(time, &event, nodes.unwrap_or_default())?)
        }
        "SQLExecutionEnd" => execution.end = Some((time, event.error_message.unwrap_or_default())),
        _ => {}
    }
    match (&execution.start, &execution.end) {
        (Some(start), Some((end, error))) => {
            let duration_ms = Mean::of(Some(end.saturating_sub(start.time).max(0) as f64 / 1e3), 1);
            finish(
                event.execution_id,
                start,
                error,
                Facts { duration_ms, logged: execution.logged(), ..Facts::once(Some(start.time)) },
                intake,
            );
        }
        _ => _ = intake.log.executions.insert(key, execution),
    }
    if intake.log.executions.len() > MAX_OPEN
        && let Some((_, lost)) = intake.log.executions.pop_first()
    {
        lost.started().into_iter().for_each(|(time, about)| {
            intake.drop_run(super::intake::UNFINISHED, false, about, Facts::once(Some(time)))
        });
    }
    Ok(())
}

/// What the files of one rolling log share: `events_2_APP.zstd`, or Databricks' folder.
fn application(file: &str) -> &str {
    let (folder, name) = file.rsplit_once(['/', '\\']).unwrap_or(("", file));
    match name.strip_prefix("events_").and_then(|rest| rest.split_once('_')) {
        Some((_, application)) => application.split('.').next().unwrap_or(application),
        None if name == "eventlog" || name.starts_with("eventlog-") => folder,
        None => file,
    }
}

fn start(time: i64, event: &Event, mut nodes: Vec<PlanNode>) -> serde_json::Result<Start> {
    let description = event.description.as_deref().unwrap_or_default();
    let long_form: String = event
        .physical_plan_description
        .map_or(Ok(String::new()), |text| serde_json::from_str(text.get()))?;
    nodes.iter_mut().for_each(|node| complete_path(node, &long_form));
    let is_upkeep = ["optimiz", "rewriting", "writing m", "compact"]
        .iter()
        .any(|word| description.to_lowercase().contains(word));
    let is_delta_own = |node: &PlanNode| {
        let place = node.entry("Location").unwrap_or(&node.text);
        place.contains("_delta_log")
            || place.contains("DeltaLogFileIndex")
            || (is_upkeep && place.contains("TahoeBatchFileIndex"))
    };
    let scans = || nodes.iter().filter(|node| Role::of(&node.text) == Role::Scan);
    let is_housekeeping = scans().any(is_delta_own)
        && scans().all(|node| is_delta_own(node) || node.path().is_none());
    for node in
        nodes.iter_mut().filter(|node| Role::of(&node.text) == Role::Scan && is_delta_own(node))
    {
        *node = PlanNode { children: node.children, ..PlanNode::default() };
    }
    let plan = (!is_housekeeping)
        .then(|| serde_json::to_string(&SparkPlan { nodes, aliases: spark::aliases(&long_form) }));
    Ok(Start { time, description: super::intake::excerpt(description), plan: plan.transpose()? })
}

/// A long path is cut in a scan's own entry, and whole in the plan's long form.
fn complete_path(node: &mut PlanNode, long_form: &str) {
    let Some(start) =
        node.path().and_then(|path| path.strip_suffix("...")).filter(|start| !start.is_empty())
    else {
        return;
    };
    let mut whole = long_form
        .match_indices(start)
        .filter_map(|(at, _)| long_form[at..].split([']', ',', '\n']).next());
    if let Some(path) = whole
        .find(|path| !path.ends_with("..."))
        .filter(|path| whole.all(|other| other == *path || other.ends_with("...")))
    {
        node.metadata.insert("Location".into(), format!("[{path}]"));
    }
}

fn finish(id: i64, start: &Start, error: &str, facts: Facts, intake: &mut Intake) {
    let about = &start.description;
    let Some(plan) = &start.plan else { return intake.drop_run(HOUSEKEEPING, false, about, facts) };
    if !error.is_empty() {
        return intake.drop_run(
            if error.contains("cancelled") { "cancelled" } else { "failed" },
            false,
            about,
            facts,
        );
    } else if intake.is_repeat(hash_text(mix(start.time as u64, id as u64), plan)) {
        return intake.drop_run("listed twice", false, about, facts);
    }
    // Ids and join strategies differ from run to run, so a template is told by what is read.
    let catalog = Catalog::new(&[], [], None);
    match spark::understand(plan, Context { catalog: &catalog, now: None })
        .map(|understood| understood.query.to_string())
    {
        Ok(reads) => intake.plan(plan, shape(&reads), hash_text(0, &reads), facts),
        Err(error) => intake.drop_run(&error.to_string(), error != SqlError::NoTable, about, facts),
    }
}
