//! Answers the page's requests. All that it holds is a cache of what the calls have named.

mod inputs;
mod stream;
mod survey;

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use lakeplan_planner::plan::{Plan, PlanError};
use lakeplan_planner::{
    Layout, Name, Settings, Statistics, Workload, analysis, collect, drift, plan, replay,
};
use serde::Serialize;

use crate::protocol::{Call, Choices, FIRST_PLAN_TABLES, Part, Progress, Request};
use inputs::Inputs;
pub use inputs::defaults;

/// An explanation lists the costliest queries, up to so many.
const MAX_EXPLAINED: usize = 100;

/// The first plan of more tables than this is made from a sketch of the log.
const FEW_TABLES: usize = 12;

type Report<'a> = &'a dyn Fn(Progress);

#[derive(Default)]
pub struct Desk {
    inputs: Inputs,
}

/// The inputs as a set of choices sees them.
struct Case<'a> {
    whole: &'a Workload,
    /// The part of it that lies in the chosen window.
    workload: Cow<'a, Workload>,
    statistics: &'a Statistics,
    settings: Settings,
}

impl Desk {
    /// The answer as JSON with the parts that go with it, or what went wrong.
    pub fn answer(&mut self, call: Call, report: Report) -> Result<(String, Vec<Part>), String> {
        let request = match serde_json::from_str(&call.request).map_err(|e| e.to_string())? {
            Request::Read => return Ok((String::new(), self.inputs.read(call.parts, report)?)),
            Request::Confirm { plan, schema } => {
                return Ok((confirm(&plan, &schema, call.parts, report)?, Vec::new()));
            }
            Request::About(scenario, request) => self.inputs.make_up(scenario).map(|()| *request),
            request => self.inputs.recall(&call.parts).map(|()| request),
        };
        let json = match request? {
            Request::Survey(choices) => json(&survey::overview(&self.case(&choices), &choices)),
            Request::Plan(choices) if self.needs_first_plan(&choices) => {
                let sketch = self.inputs.sketched(&choices.schema);
                json(&Case::new(&sketch, self.inputs.statistics(), &choices).plan(report)?)
            }
            Request::Plan(choices) => json(&self.case(&choices).plan(report)?),
            Request::Script(choices, platform) => {
                let case = self.case(&choices);
                json(&collect::script(case.whole, case.statistics, platform))
            }
            Request::Explain { choices, table, layouts } => {
                let case = self.case(&choices);
                let explained = layouts.iter().map(|layout| case.explain(&table, layout.as_ref()));
                json(&explained.collect::<Result<Vec<_>, _>>()?)
            }
            _ => Err("this request cannot be nested".into()),
        };
        Ok((json?, Vec::new()))
    }

    fn needs_first_plan(&self, choices: &Choices) -> bool {
        choices.settings.quick && self.inputs.statistics().tables.len() > FEW_TABLES
    }

    fn case(&mut self, choices: &Choices) -> Case<'_> {
        let (whole, statistics) = self.inputs.resolved(&choices.schema);
        Case::new(whole, statistics, choices)
    }
}

impl<'a> Case<'a> {
    fn new(whole: &'a Workload, statistics: &'a Statistics, choices: &Choices) -> Self {
        let workload = match choices.window {
            Some((first, last)) => Cow::Owned(drift::slice(whole, first..=last)),
            None => Cow::Borrowed(whole),
        };
        // A table's statistics may have been removed since it was pinned.
        Case { whole, workload, statistics, settings: within(&choices.settings, statistics) }
    }

    fn plan(&self, report: Report) -> Result<Option<Plan>, String> {
        if self.statistics.tables.is_empty() || self.whole.templates.is_empty() {
            return Ok(None);
        }
        let mut progress = |done: usize, all: usize| {
            let detail = format!("{done} of {all} tables");
            report(Progress { share: done as f64 / all.max(1) as f64, detail });
        };
        let plan = match self.settings.quick && self.statistics.tables.len() > FIRST_PLAN_TABLES {
            true => self.first_plan(&mut progress),
            false => plan::plan(&self.workload, self.statistics, &self.settings, &mut progress),
        };
        plan.map(Some).map_err(|error| error.to_string())
    }

    /// Covers the tables whose scans face the most bytes, so that it comes soon on any lake.
    fn first_plan(&self, progress: &mut dyn FnMut(usize, usize)) -> Result<Plan, PlanError> {
        let mut runs = BTreeMap::<&Name, f64>::new();
        for query in self.workload.templates.iter().flat_map(|template| template.queries()) {
            query
                .scans
                .iter()
                .for_each(|scan| *runs.entry(&scan.table).or_default() += query.weight);
        }
        let mut tables: Vec<_> = self.statistics.tables.iter().collect();
        tables.sort_by_cached_key(|table| {
            Reverse(runs.get(&table.name).map_or(0, |runs| (runs * table.bytes as f64) as u64))
        });
        let tables = tables.into_iter().take(FIRST_PLAN_TABLES).cloned().collect();
        let heaviest = Statistics { tables, views: Vec::new() };
        let settings = Settings { budget: None, ..within(&self.settings, &heaviest) };
        let mut plan = plan::plan(&self.workload, &heaviest, &settings, progress)?;
        plan.table_bytes = self.statistics.bytes();
        let is_planned = |name| heaviest.table(name).is_some();
        plan.joins = (plan.joins.iter())
            .filter(|join| is_planned(&join.left.table) && is_planned(&join.right.table))
            .cloned()
            .collect();
        Ok(plan)
    }

    fn explain(
        &self,
        table: &Name,
        layout: Option<&Layout>,
    ) -> Result<replay::Explanation, String> {
        let today = self.statistics.table(table).map(|table| table.layout.clone());
        let layout = layout.cloned().or(today).unwrap_or_default();
        let explained =
            replay::explain(&self.workload, self.statistics, &self.settings, table, &layout);
        let mut explanation = explained.map_err(|error| error.to_string())?;
        explanation.templates.truncate(MAX_EXPLAINED);
        explanation.templates.iter_mut().for_each(|query| query.sql = survey::excerpt(&query.sql));
        Ok(explanation)
    }
}

/// The settings, less what they say of other tables.
fn within(settings: &Settings, statistics: &Statistics) -> Settings {
    let mut settings = settings.clone();
    settings.pins.retain(|pin| statistics.table(&pin.table).is_some());
    settings.allow_replace.retain(|table| statistics.table(table).is_some());
    settings
}

fn confirm(plan: &str, schema: &str, later: Vec<Part>, report: Report) -> Result<String, String> {
    let plan = Plan::from_json(plan).map_err(|error| error.to_string())?;
    let later = inputs::sort(later, report)?.log.resolve(&plan.outlines(), &defaults(schema));
    json(&analysis::confirm(&plan, &later).map_err(|error| error.to_string())?)
}

fn json(answer: &impl Serialize) -> Result<String, String> {
    serde_json::to_string(answer).map_err(|error| error.to_string())
}
