use lakeplan_planner::graph::{JoinEdge, TableColumn};
use lakeplan_planner::paper::{self, Join, Problem, Solution, Step};
use lakeplan_planner::units::GB;
use leptos::prelude::*;

use super::TryIt;
use crate::components::Slider;
use crate::views::graph::{Diagram, Graph, Marks};
use crate::words;

/// Names and gigabytes.
const TABLES: [(&str, u64); 5] =
    [("clicks", 400), ("visits", 400), ("orders", 250), ("payments", 250), ("refunds", 250)];
/// Two tables, and queries a week. The best single join lies outside the triangle.
const JOINS: [(usize, usize, u64); 5] = [(0, 1, 12), (2, 3, 13), (3, 4, 12), (2, 4, 11), (1, 2, 4)];
const ROWS_PER_GB: u64 = 5_000_000;

pub fn lesson() -> AnyView {
    let (budget, shown) = (RwSignal::new(80), RwSignal::new(0));
    let problem = Memo::new(move |_| problem(u64::from(budget.get()) * 10 * GB));
    let greedy = Memo::new(move |_| {
        let (solution, mut steps) = problem.with(paper::greedy);
        // Partitioning is refused wherever clustering was, which would only repeat the story.
        steps.retain(|step| step.taken || step.strategy == paper::Strategy::Cluster);
        (solution, steps)
    });
    let best = Memo::new(move |_| problem.with(paper::exact));
    Effect::new(move || {
        budget.track();
        shown.set(0);
    });
    let steps =
        Memo::new(move |_| greedy.read().1.iter().take(shown.get()).copied().collect::<Vec<_>>());
    let is_done = Memo::new(move |_| shown.get() >= greedy.read().1.len());
    let graph = Memo::new(|_| graph());
    let by_greedy = Memo::new(move |_| {
        let is_taken =
            |table| steps.read().iter().any(|step| step.taken && touches(step.join, table));
        marks((0..TABLES.len()).map(is_taken).collect())
    });
    let by_search = Memo::new(move |_| {
        marks(best.read().keys.iter().map(|key| key.is_some() && is_done.get()).collect())
    });
    let lit = Memo::new(|_| Marks::default());
    let so_far = Signal::derive(move || match is_done.get() {
        true => outcome(&greedy.read().0),
        false => "not finished".into(),
    });
    let optimum = Signal::derive(move || match is_done.get() {
        true => outcome(&best.read()),
        false => "shown when the greedy has finished".into(),
    });
    let verdict = move || match greedy.read().0.npv / best.read().npv {
        ratio if ratio < 0.999 => {
            format!("The greedy gets {} of the optimum.", words::percent(ratio))
        }
        _ => "At this budget the greedy finds the optimum.".into(),
    };
    view! {
        <p>
            "The paper's planner is greedy: it aligns the most valuable join that fits the budget, \
             prices the others again, and repeats. But joins share tables. Three tables in a \
             triangle align three joins, and a planner that looks at one join at a time cannot see \
             that."
        </p>
        <TryIt>
            "Step through the greedy, then compare it with the optimum. Find a budget at which it \
             does not lose."
        </TryIt>
        <div class="card">
            <Slider
                label="Budget"
                value=budget
                min=50
                max=160
                text=|tens| words::bytes(u64::from(tens) * 10 * GB)
            />
            <div class="tools">
                <button
                    class="primary"
                    on:click=move |_| shown.set(if is_done.get() { 0 } else { shown.get() + 1 })
                >
                    {move || if is_done.get() { "Start again" } else { "Next step" }}
                </button>
            </div>
            <div class="pair">
                <figure>
                    <figcaption><b>"Greedy"</b> <span>{so_far}</span></figcaption>
                    <Diagram graph planned=by_greedy lit label=so_far />
                </figure>
                <figure>
                    <figcaption><b>"Optimal"</b> <span>{optimum}</span></figcaption>
                    <Diagram graph planned=by_search lit label=optimum />
                </figure>
            </div>
            <div aria-live="polite">
                <ol>
                    {move || {
                        steps.get().into_iter().map(|step| view! {
                            <li>{story(step)}</li>
                        }).collect_view()
                    }}
                </ol>
                <p><b>{move || is_done.get().then(verdict)}</b></p>
            </div>
        </div>
        <p>
            "Under replay each table's cost depends on its own layout alone, so lakeplan's own \
             planner needs no greedy."
        </p>
    }
    .into_any()
}

fn problem(budget: u64) -> Problem {
    let join = |(a, b, queries): (usize, usize, u64)| {
        Join::between(a, b, queries as f64, ((TABLES[a].1 + TABLES[b].1) * ROWS_PER_GB) as f64)
    };
    Problem::new(
        &TABLES.map(|(_, size)| (size * GB) as f64),
        JOINS.map(join).to_vec(),
        budget as f64,
    )
}

fn graph() -> Graph {
    let end = |table: usize| TableColumn { table: TABLES[table].0.into(), column: "id".into() };
    let join = |(a, b, queries): (usize, usize, u64)| {
        let score = (queries * (TABLES[a].1 + TABLES[b].1)) as f64 / 10_000.0;
        JoinEdge { left: end(a), right: end(b), queries, score }
    };
    Graph {
        tables: TABLES.map(|(name, size)| (name.into(), size * GB)).to_vec(),
        joins: JOINS.map(join).to_vec(),
    }
}

fn touches(join: usize, table: usize) -> bool {
    [JOINS[join].0, JOINS[join].1].contains(&table)
}

fn marks(tables: Vec<bool>) -> Marks {
    Marks { joins: JOINS.map(|(a, b, _)| tables[a] && tables[b]).to_vec(), tables }
}

fn outcome(solution: &Solution) -> String {
    let names = TABLES.iter().zip(&solution.keys).filter(|(_, key)| key.is_some());
    let names: Vec<_> = names.map(|((name, _), _)| *name).collect();
    format!("gains {} with {}", words::bytes(solution.npv as u64), names.join(", "))
}

fn story(step: Step) -> String {
    let (a, b, _) = JOINS[step.join];
    let how = match step.strategy {
        paper::Strategy::Cluster => "Clustering",
        paper::Strategy::Partition => "Partitioning",
    };
    let [gain, rewrite] = [step.npv, step.rewrite_bytes].map(|size| words::bytes(size as u64));
    let end = if step.taken { "Taken" } else { "Over budget" };
    format!(
        "{how} {} with {} gains {gain} for a rewrite of {rewrite}. {end}.",
        TABLES[a].0, TABLES[b].0
    )
}
