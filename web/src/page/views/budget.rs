//! Savings against the rewrite budget. The slider only looks a point up.

use lakeplan_planner::Plan;
use lakeplan_planner::plan::FrontierPoint;
use lakeplan_planner::settings::Budget;
use leptos::prelude::*;

use crate::components::{Axis, Card, Chart, Grid, More, Plot, cells};
use crate::session::session;
use crate::words::{self, bytes};

/// A chart has about this many pixels across, and a table of more rows helps nobody.
const MAX_DRAWN: usize = 400;
const MAX_LISTED: usize = 40;

#[component]
pub fn BudgetChart() -> impl IntoView {
    let session = session();
    let last = session.derive(|plan| plan.frontier.len().saturating_sub(1));
    let position = session.derive(|plan| affordable(plan, plan.settings.budget));
    let budget_at = move |index: usize| {
        let point = |plan: &Plan| plan.frontier.get(index).map(|point| point.rewrite_bytes);
        untrack(|| session.read(point).filter(|_| index < last.get()).map(Budget::Bytes))
    };
    let slide =
        move |event| session.slide(budget_at(event_target_value(&event).parse().unwrap_or(0)));
    let pick = Callback::new(move |rewrite: f64| {
        let index =
            untrack(|| session.read(|plan| affordable(plan, Some(Budget::Bytes(rewrite as u64)))));
        session.change(|choices| choices.settings.budget = budget_at(index));
    });
    let outcome = session.derive(|plan| {
        let saved = words::change(plan.scan_bytes_before, plan.scan_bytes_after);
        format!("Rewrite {}, scan {saved}", bytes(plan.rewrite_bytes))
            .replace("no change", "the same")
    });
    let limit =
        session.derive(|plan| plan.settings.budget.map_or("no limit".into(), |b| b.to_string()));
    view! {
        <Card
            id="budget"
            title="Savings against budget"
            lead="Scanning saved (up) for the bytes rewritten (across)."
        >
            <Chart plot=session.derive(plot) label=outcome on_pick=pick />
            <label class="field slider budget">
                <span>"Rewrite budget " <b aria-hidden="true">{limit}</b></span>
                <input
                    type="range"
                    max=last
                    disabled=move || last.get() == 0
                    prop:value=move || {
                        last.track();
                        position.get()
                    }
                    aria-valuetext=outcome
                    on:input=slide
                    on:change=move |_| session.change(|_| {})
                />
            </label>
            <More summary="Budgets as a table"><BudgetTable /></More>
        </Card>
    }
}

#[component]
pub fn BudgetTable() -> impl IntoView {
    let rows = session().derive(|plan| {
        let row = |point: &FrontierPoint| {
            [
                bytes(point.rewrite_bytes),
                point.choices.chars().filter(|choice| *choice != '0').count().to_string(),
                bytes(point.scan_bytes_after),
                words::change(plan.scan_bytes_before, point.scan_bytes_after),
                words::signed_bytes(point.npv_bytes),
            ]
        };
        thinned(plan, MAX_LISTED).map(row).collect::<Vec<_>>()
    });
    view! {
        <Grid label="Budgets" headings=&["#Rewrite", "#Tables", "#Scanned", "#Change", "#Net gain"]>
            {move || {
                rows.get().into_iter().map(|row| view! { <tr>{cells(row)}</tr> }).collect_view()
            }}
        </Grid>
    }
}

/// The index of the last point that a budget buys.
fn affordable(plan: &Plan, budget: Option<Budget>) -> usize {
    let limit = budget.map_or(u64::MAX, |budget| budget.bytes(plan.table_bytes));
    plan.frontier.partition_point(|point| point.rewrite_bytes <= limit).saturating_sub(1)
}

/// About `most` evenly spaced points, with the first and the last.
fn thinned(plan: &Plan, most: usize) -> impl Iterator<Item = &FrontierPoint> {
    let (count, step) = (plan.frontier.len(), plan.frontier.len().div_ceil(most));
    let points = plan.frontier.iter().enumerate();
    points.filter(move |(index, _)| index % step == 0 || index + 1 == count).map(|(_, point)| point)
}

fn plot(plan: &Plan) -> Plot {
    let saved = |after: u64| plan.scan_bytes_before as f64 - after as f64;
    let mut line: Vec<(f64, f64)> = Vec::new();
    for point in thinned(plan, MAX_DRAWN) {
        // Savings hold level until the budget reaches the next point.
        let rewrite = point.rewrite_bytes as f64;
        line.extend(line.last().map(|(_, level)| (rewrite, *level)));
        line.push((rewrite, saved(point.scan_bytes_after)));
    }
    let (widest, level) = line.last().copied().unwrap_or_default();
    let right = if widest > 0.0 { widest * 1.12 } else { plan.table_bytes as f64 };
    line.push((right, level));
    let levels = || line.iter().map(|(_, level)| *level);
    let (low, high) = (levels().fold(0.0, f64::min), levels().fold(0.0, f64::max));
    Plot {
        x: Axis::bytes(0.0, right),
        y: Axis::bytes(low, if high > 0.0 { high * 1.1 } else { plan.scan_bytes_before as f64 }),
        marker: Some((plan.rewrite_bytes as f64, saved(plan.scan_bytes_after))),
        line,
    }
}
