//! The join graph, as a picture and as a list.

mod arrange;
mod diagram;
mod scene;
mod shapes;

use std::collections::BTreeSet;
use std::time::Duration;

use lakeplan_planner::graph::JoinEdge;
use lakeplan_planner::plan::Action;
use lakeplan_planner::{Name, Plan};
use leptos::prelude::*;

pub use diagram::{Diagram, Marks};
pub use scene::Graph;
use shapes::Picked;

use super::highlight;
use crate::components::{Card, Grid, More, cells};
use crate::session::{Selection, session};
use crate::words;

/// The largest tables and the highest-scoring joins are drawn, up to so many.
const MAX_TABLES: usize = 250;
const MAX_JOINS: usize = 600;

#[component]
pub fn JoinGraph() -> impl IntoView {
    let (session, highlight) = (session(), highlight());
    // The graph takes a new plan up in a task of its own.
    let due = Trigger::new();
    let soon = move |_: &_, _: Option<&_>, _| set_timeout(move || due.notify(), Duration::ZERO);
    Effect::watch(move || session.replaced.track(), soon, false);
    let whole = Memo::new(move |_| {
        due.track();
        let planned = |plan: &Plan| {
            let tables = plan.tables.iter().map(|table| (table.name.clone(), table.table.bytes));
            Some((tables.collect(), plan.joins.clone()))
        };
        let surveyed = || session.survey(|all| (all.tables.clone(), all.joins.clone()));
        let (tables, joins) = untrack(|| session.read(planned)).unwrap_or_else(surveyed);
        with_joined_tables(tables, joins)
    });
    let graph = Memo::new(move |_| {
        let Graph { mut tables, mut joins } = whole.get();
        tables.truncate(MAX_TABLES);
        joins.truncate(MAX_JOINS);
        Graph { tables, joins }
    });
    let planned = session.derive(move |plan| graph.with(|graph| planned_marks(graph, plan)));
    let lit = Memo::new(move |_| {
        let (graph, highlight) = (graph.read(), highlight.read());
        Marks {
            tables: graph.tables.iter().map(|(name, _)| highlight.tables.contains(name)).collect(),
            joins: graph.joins.iter().map(|join| highlight.has_join(join)).collect(),
        }
    });
    let pick = Callback::new(move |picked| {
        let selection = graph.with_untracked(|graph| match picked {
            Picked::Table(index) => Some(Selection::Table(graph.tables.get(index)?.0.clone())),
            Picked::Join(index) => graph.joins.get(index).map(Selection::join),
        });
        selection.into_iter().for_each(|selection| session.select(selection));
    });
    let label = Memo::new(move |_| {
        let size = |graph: &Graph| {
            let tables = words::counted(graph.tables.len(), "table");
            format!("{tables} and {}", words::counted(graph.joins.len(), "join"))
        };
        match (graph.with(size), whole.with(size)) {
            (shown, all) if shown == all => all,
            (shown, all) => format!("The largest {shown}, of {all}"),
        }
    });
    view! {
        <Card
            id="graph"
            title="Join graph"
            lead="Tables are sized by bytes, and joins by their score."
        >
            <Diagram graph planned lit label on_pick=pick />
            <ul class="legend">
                <li><i class="dot" />"Kept"</li>
                <li><i class="dot on" />"Rewritten"</li>
                <li><i class="line dashed" />"Join"</li>
                <li><i class="line on" />"Aligned: both sides laid out on it"</li>
            </ul>
            <More summary="Joins as a table">
                <p class="muted">{label} " are drawn."</p>
                <JoinTable />
            </More>
        </Card>
    }
}

/// A join may name a table that the statistics lack.
fn with_joined_tables(mut tables: Vec<(Name, u64)>, joins: Vec<JoinEdge>) -> Graph {
    let mut known: BTreeSet<_> = tables.iter().map(|(name, _)| name.clone()).collect();
    let ends = joins.iter().flat_map(|join| [&join.left.table, &join.right.table]);
    tables.extend(ends.filter(|name| known.insert((*name).clone())).map(|name| (name.clone(), 0)));
    tables.sort_by_key(|(_, bytes)| u64::MAX - bytes);
    Graph { tables, joins }
}

fn planned_marks(graph: &Graph, plan: &Plan) -> Marks {
    let rewritten = plan.tables.iter().filter(|table| table.action == Action::Rewrite);
    let rewritten: BTreeSet<_> = rewritten.map(|table| &table.name).collect();
    Marks {
        tables: graph.tables.iter().map(|(name, _)| rewritten.contains(name)).collect(),
        joins: graph.joins.iter().map(|join| plan.is_aligned(join)).collect(),
    }
}

#[component]
pub fn JoinTable() -> impl IntoView {
    let session = session();
    let joins = Memo::new(move |_| {
        let first = |joins: &[JoinEdge]| joins.iter().take(MAX_JOINS).cloned().collect::<Vec<_>>();
        let planned = session.read(|plan| Some(first(&plan.joins)));
        planned.unwrap_or_else(|| session.survey(|overview| first(&overview.joins)))
    });
    view! {
        <p class="muted">
            "The score multiplies how often a join runs, how large its tables are and how long it \
             takes, each scaled from 0 to 1. It ranks joins; it is not a saving."
        </p>
        <Grid label="Joins" headings=&["Join", "#Queries", "#Score", "Aligned"]>
            {move || joins.get().into_iter().map(join_row).collect_view()}
        </Grid>
    }
}

fn join_row(join: JoinEdge) -> impl IntoView {
    let (session, highlight) = (session(), highlight());
    let text = format!("{} = {}", join.left, join.right);
    let figures = cells([words::number(join.queries), format!("{:.2}", join.score)]);
    let join = StoredValue::new(join);
    view! {
        <tr class:lit=move || highlight.read().has_join(&join.read_value())>
            <td>
                <button
                    class="plain"
                    on:click=move |_| session.select(join.with_value(Selection::join))
                >
                    {text}
                </button>
            </td>
            {figures}
            <td>
                {move || {
                    let is_aligned = session.read(|plan| plan.is_aligned(&join.read_value()));
                    if is_aligned { "yes" } else { "no" }
                }}
            </td>
        </tr>
    }
}
