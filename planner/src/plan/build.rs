//! Advises each table, then finds what each budget buys.

use std::collections::BTreeMap;

use super::advise::Adviser;
use super::baselines::{self, Outcome};
use super::{BaselineKind, KeepReason, Plan, PlanError, TablePlan};
use crate::candidates::Effort;
use crate::engine::Reader;
use crate::graph::JoinGraph;
use crate::replay::{Replay, replays};
use crate::settings::{Method, WINDOW_DAYS};
use crate::stats::Table;
use crate::{Layout, Name, Settings, Statistics, Workload, paper, parallel};

/// Tables that hold this share of the bytes that the log's scans face get the thorough search.
const THOROUGH_SHARE: f64 = 0.02;
/// With this few tables, all of them do.
const FEW_TABLES: usize = 16;
/// The paper's method has no frontier, so it is run at this many even steps of budget.
const PAPER_STEPS: u64 = 8;

type Layouts = BTreeMap<Name, Layout>;

/// `progress` is told how many tables are done, and how many there are.
pub fn plan(
    workload: &Workload,
    statistics: &Statistics,
    settings: &Settings,
    progress: &mut dyn FnMut(usize, usize),
) -> Result<Plan, PlanError> {
    let settings = &checked(settings, statistics)?;
    let budget = settings.budget.map_or(u64::MAX, |budget| budget.bytes(statistics.bytes()));
    let log_days = workload.dates().map_or(WINDOW_DAYS, |(first, last)| (last - first + 1) as f64);
    let graph = JoinGraph::new(workload, statistics);
    let (paper_plans, mut assumptions) = paper_plans(&graph, statistics, settings, budget);
    let effort = efforts(workload, statistics, settings);

    let jobs: Vec<_> = replays(workload, statistics, settings).map(|(_, replay)| replay).collect();
    let count = jobs.len();
    progress(0, count);
    let advised = parallel::map(
        jobs,
        |replay| advise(&replay(), workload, &effort, &paper_plans, log_days),
        &mut |done| progress(done, count),
    );
    progress(count, count);

    let (mut tables, mut by_paper, mut by_filter) = (Vec::new(), Vec::new(), Vec::new());
    let mut paper_choices = vec![String::new(); paper_plans.len()];
    for advised in advised {
        let Advised { advice, paper_digits, baselines } = advised?;
        paper_choices.iter_mut().zip(paper_digits).for_each(|(choices, digit)| choices.push(digit));
        if let Some([paper, most_filtered]) = baselines {
            by_paper.push(paper);
            by_filter.push(most_filtered);
        }
        tables.push(advice);
    }

    assumptions.extend(assumed(workload, statistics, settings));
    let today = tables.iter().map(|table| (table.scan_bytes_before, None)).collect();
    let outcomes = [
        (BaselineKind::Current, today),
        (BaselineKind::MostFiltered, by_filter),
        (BaselineKind::Paper, by_paper),
    ];
    let known = outcomes.into_iter().filter(|(_, outcomes)| outcomes.len() == count);
    let mut plan = Plan {
        baselines: known.map(|(kind, outcomes)| baselines::total(kind, outcomes, budget)).collect(),
        joins: graph.edges(),
        queries: workload.coverage.clone(),
        assumptions,
        ..Plan::new(settings.clone(), tables, statistics.bytes(), log_days)
    };
    crate::analysis::mark_unconfirmed(&mut plan, workload, statistics);
    if settings.method != Method::Replay {
        plan.set_frontier_from_paper(paper_choices);
    }
    plan.rebuild_frontier();
    match plan.rewrite_bytes {
        pinned if pinned > budget => Err(PlanError::PinsOverBudget { pinned, budget }),
        _ => Ok(plan),
    }
}

struct Advised {
    advice: TablePlan,
    /// The table's choice in each of the paper's plans, where that is the method.
    paper_digits: Vec<char>,
    /// Under the paper's plan, and on its most-filtered column. A quick plan has none.
    baselines: Option<[Outcome; 2]>,
}

fn advise(
    replay: &Replay,
    workload: &Workload,
    effort: &impl Fn(&Table) -> Effort,
    paper_plans: &[Layouts],
    log_days: f64,
) -> Result<Advised, PlanError> {
    let (table, settings) = (replay.table, replay.settings);
    let adviser = Adviser::new(replay, workload, log_days);
    let mut advice =
        match (settings.pins.iter().rfind(|pin| pin.table == table.name), settings.method) {
            (Some(pin), _) => adviser.pinned(pin.layout.as_ref())?,
            (None, Method::Replay) => adviser.search(effort(table)),
            (None, _) => adviser.keep(KeepReason::NotChosen, Vec::new()),
        };
    let by_paper = paper_plans.iter().filter(|_| settings.method != Method::Replay);
    let paper_digits = by_paper
        .map(|layouts| paper_choice(&adviser, &mut advice, layouts.get(&table.name)))
        .collect::<Result<_, _>>()?;
    let outcome = |layout: Option<Layout>| {
        let priced = layout.and_then(|layout| adviser.given(&layout).ok());
        (
            advice.scan_bytes_before,
            priced.filter(|priced| priced.ruled_out != Some(KeepReason::EngineCannotWrite)),
        )
    };
    let baselines = (!settings.quick).then(|| {
        [paper_plans[0].get(&table.name).cloned(), baselines::most_filtered(replay)].map(outcome)
    });
    Ok(Advised { advice, paper_digits, baselines })
}

/// The settings, with each table named as the statistics name it.
fn checked(settings: &Settings, statistics: &Statistics) -> Result<Settings, PlanError> {
    let is_amount = |number: f64| number.is_finite() && number >= 0.0;
    let rules = [
        (settings.horizon > 0, "the horizon must be at least 1 week"),
        (
            (0.0..=1.0).contains(&settings.discount),
            "the discount is a rate from 0 to 1, such as 0.1",
        ),
        (
            settings.file_bytes.is_none_or(|size| size >= 1024),
            "the file size must be at least 1KB; give a unit, as in 128MB",
        ),
        (
            settings.cube_bytes >= 1024,
            "the cube size must be at least 1KB; give a unit, as in 150GB",
        ),
        (
            is_amount(settings.rewrite_price) && is_amount(settings.storage_price),
            "a price cannot be negative",
        ),
        (
            settings.weights.values().all(|weight| is_amount(*weight)),
            "a query's weight cannot be negative",
        ),
    ];
    if let Some((_, rule)) = rules.iter().find(|(holds, _)| !holds) {
        return Err(PlanError::Setting(rule));
    }
    let mut settings = settings.clone();
    for name in
        settings.pins.iter_mut().map(|pin| &mut pin.table).chain(&mut settings.allow_replace)
    {
        let names = || statistics.tables.iter().map(|table| &table.name);
        let exact = names().find(|known| known.matches(name));
        let tables: Vec<_> = exact.map_or_else(
            || names().filter(|known| known.ends_with(name)).cloned().collect(),
            |known| vec![known.clone()],
        );
        *name = match &tables[..] {
            [only] => only.clone(),
            [] => return Err(PlanError::UnknownTable(name.clone())),
            _ => return Err(PlanError::AmbiguousTable { name: name.clone(), tables }),
        };
    }
    Ok(settings)
}

fn efforts(
    workload: &Workload,
    statistics: &Statistics,
    settings: &Settings,
) -> impl Fn(&Table) -> Effort + Sync {
    let mut runs: BTreeMap<&Name, f64> = BTreeMap::new();
    for query in workload.templates.iter().flat_map(|template| template.queries()) {
        query.scans.iter().for_each(|scan| *runs.entry(&scan.table).or_default() += query.weight);
    }
    let are_few = runs.len() <= FEW_TABLES;
    let faced =
        move |table: &Table| runs.get(&table.name).map_or(0.0, |runs| runs * table.bytes as f64);
    let total: f64 = statistics.tables.iter().map(&faced).sum();
    move |table| match settings.quick {
        true => Effort::Quick,
        false if are_few || faced(table) >= THOROUGH_SHARE * total => Effort::Thorough,
        false => Effort::Normal,
    }
}

/// The paper's layouts at the budget asked for and, where it is the method, at other budgets too.
fn paper_plans(
    graph: &JoinGraph,
    statistics: &Statistics,
    settings: &Settings,
    budget: u64,
) -> (Vec<Layouts>, Vec<String>) {
    let choose = |budget| {
        paper::choose(graph, statistics, settings, budget, settings.method == Method::PaperExact)
    };
    let asked = choose(budget);
    let mut notes = Vec::new();
    let mut plans = vec![asked.layouts.into_iter().collect()];
    if settings.method != Method::Replay {
        notes.push("The paper's method chose these layouts by its own objective; the figures are replay's.".to_owned());
        if let Some(gap) = asked.gap.filter(|gap| *gap > 0.0) {
            notes.push(format!(
                "The exact search stopped early, within {:.2}% of the paper's optimum.",
                gap * 100.0
            ));
        }
        let budgets = (0..=PAPER_STEPS)
            .map(|step| statistics.bytes().div_ceil(PAPER_STEPS).saturating_mul(step));
        plans.extend(budgets.map(|budget| choose(budget).layouts.into_iter().collect()));
    }
    (plans, notes)
}

/// The digit that picks `layout` among the table's options, to which it is added if new.
fn paper_choice(
    adviser: &Adviser,
    advice: &mut TablePlan,
    layout: Option<&Layout>,
) -> Result<char, PlanError> {
    if advice.keep == KeepReason::Pinned {
        return Ok(if advice.options.is_empty() { '0' } else { '1' });
    }
    let Some(layout) = layout else { return Ok('0') };
    let known = advice.options.iter().position(|option| {
        (option.layout.kind, &option.layout.columns) == (layout.kind, &layout.columns)
    });
    let index = known.unwrap_or(advice.options.len());
    if known.is_none() {
        advice.options.push(adviser.given(layout)?);
    }
    let ruled_out = advice.options[index].ruled_out;
    advice.keep = ruled_out.unwrap_or(advice.keep);
    Ok(char::from_digit(index as u32 + 1, 10).filter(|_| ruled_out.is_none()).unwrap_or('0'))
}

fn assumed(workload: &Workload, statistics: &Statistics, settings: &Settings) -> Vec<String> {
    let mut notes: Vec<_> =
        Reader::of(settings.engine, Default::default()).assumption.into_iter().collect();
    if workload.dates().is_none() {
        notes.push("The log has no times, so it is taken to be one week's queries.");
    }
    if statistics.tables.iter().any(|table| table.sample.is_none()) {
        notes.push(
            "Where a table has no sample, its columns are taken to be uniform and independent.",
        );
    }
    if statistics.tables.iter().any(|table| !table.has_history()) {
        notes.push(
            "Where a table has no write history, upkeep counts only the writes that the statistics state or the log shows.",
        );
    }
    notes.push("Row-group skipping inside files is not counted, so an engine may read less.");
    notes.into_iter().map(str::to_owned).collect()
}
