use lakeplan_planner::Settings;
use lakeplan_planner::drift::Drift;
use lakeplan_planner::settings::WINDOW_DAYS;
use lakeplan_planner::units::GB;
use lakeplan_web::protocol::{Overview, Planned, Request};
use lakeplan_web::scenario::{Run, Scenario, rising, scattered, table};
use leptos::prelude::*;

use super::{Bench, TryIt, ask, settings};
use crate::components::{Axis, Chart, Figure, Plot, Slider};
use crate::words;

const KEYS: u64 = 1_000_000;
const WEEKS_DRAWN: f64 = 12.0;
/// A rewrite reads, shuffles and writes, so a byte of it costs several bytes scanned.
const REWRITE_PRICE: f64 = 10.0;

pub fn lesson() -> AnyView {
    let (moved, weekly, horizon) = (RwSignal::new(25), RwSignal::new(20), RwSignal::new(4));
    let settings =
        move || Settings { horizon: horizon.get(), rewrite_price: REWRITE_PRICE, ..settings(GB) };
    let this_week = move || week(7, weekly.get(), moved.get());
    let both_weeks = move || [week(0, weekly.get(), 0), this_week()].concat();
    let survey = ask::<Overview>(
        move || Some((scenario(both_weeks()), settings())),
        |_, choices| Request::Survey(choices),
    );
    let answer = ask::<Planned>(
        move || Some((scenario(this_week()), settings())),
        |_, choices| Request::Plan(choices),
    );
    let drift = move |text: fn(&Drift) -> String| {
        Signal::derive(move || {
            survey
                .read(|overview| overview.windows.last()?.drift.as_ref().map(text))
                .unwrap_or_default()
        })
    };
    let days = Memo::new(move |_| {
        answer.read(|plan| plan.0.as_ref()?.tables.first()?.options.first()?.payback_days)
    });
    let sales = move |text: fn(&lakeplan_planner::plan::TablePlan) -> String| {
        Signal::derive(move || {
            answer.read(|plan| plan.0.as_ref()?.tables.first().map(text)).unwrap_or_default()
        })
    };
    let plot = Signal::derive(move || balance(days.get(), horizon.get()));
    let label = Signal::derive(move || format!("Pays back in: {}", words::payback(days.get())));
    view! {
        <p>
            "Sales is in order of customer, which suited last week's queries. This week some of \
             them join on product instead. Drift says that the workload has changed, and that it \
             is time to plan again. It does not say that a rewrite is worth its cost: payback \
             does."
        </p>
        <TryIt>
            "Move more of the queries until the advice changes. Then make the table quieter, or \
             the horizon shorter."
        </TryIt>
        <Bench answer>
            <div class="fields">
                <Slider
                    label="Queries that moved"
                    value=moved
                    max=100
                    text=|moved| format!("{moved}%")
                />
                <Slider label="Queries a week" value=weekly min=10 max=100 />
                <Slider
                    label="Horizon"
                    value=horizon
                    min=1
                    max=12
                    text=|weeks| words::counted(weeks, "week")
                />
            </div>
            <div class="figures">
                <Figure
                    label="Drift"
                    value=drift(|drift| if drift.replan { "Plan again" } else { "Steady" }.into())
                    note=drift(|drift| {
                        let new = words::counted(drift.new.len(), "new join");
                        format!(
                            "{new}. Join scores moved by {:.2}, and filters by {:.2}.",
                            drift.score,
                            drift.filter_score,
                        )
                    })
                />
                <Figure
                    label="Advice"
                    value=sales(|table| table.chosen.map_or("Keep", |_| "Rewrite").into())
                    note=sales(|table| table.reason.clone())
                />
            </div>
            <h2 class="caption">"Bytes saved so far, less the rewrite. The dot is the horizon."</h2>
            <Chart plot label />
        </Bench>
        <p>
            "A byte rewritten is priced here at ten bytes scanned. Savings that lie further off \
             count for less, since the workload may move again."
        </p>
    }
    .into_any()
}

fn scenario(runs: Vec<Run>) -> Scenario {
    let tables = vec![
        table(
            "sales",
            2_000_000_000,
            64 * GB,
            64,
            vec![rising("customer", KEYS), scattered("product", KEYS)],
        ),
        table("customers", KEYS, GB, 1, vec![rising("customer", KEYS)]),
        table("products", KEYS, GB, 1, vec![rising("product", KEYS)]),
    ];
    Scenario { tables, runs }
}

/// Queries on the week's first and last day, so that the log spans all seven.
fn week(first_day: u32, queries: u32, percent_moved: u32) -> Vec<Run> {
    let moved = (queries * percent_moved).div_ceil(100);
    let mut runs = Vec::new();
    for (key, count) in [("customer", queries - moved), ("product", moved)] {
        for (day, count, low) in [(0, count.div_ceil(2), 310_000), (6, count / 2, 720_000)] {
            let sql = format!(
                "SELECT * FROM sales JOIN {key}s USING ({key}) WHERE {key} BETWEEN {low} AND {}",
                low + 20_000
            );
            runs.push(Run::new(sql, count).on(first_day + day));
        }
    }
    runs
}

fn balance(payback_days: Option<f64>, horizon: u32) -> Plot {
    let cost = (64 * GB) as f64 * REWRITE_PRICE;
    let at = |week: f64| {
        (week, payback_days.map_or(0.0, |days| cost * week * WINDOW_DAYS / days) - cost)
    };
    Plot {
        x: Axis::new(0.0, WEEKS_DRAWN, 1.0, |week| format!("week {week}")),
        y: Axis::bytes(-cost, at(WEEKS_DRAWN).1.max(cost)),
        line: vec![at(0.0), at(WEEKS_DRAWN)],
        marker: Some(at(horizon.into())),
    }
}
