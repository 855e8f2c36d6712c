//! The answer, before anything else: what the plan saves, what it costs and when it pays back.

use lakeplan_planner::Plan;
use lakeplan_planner::plan::{Action, KeepReason};
use lakeplan_planner::settings::Metric;
use lakeplan_web::protocol::FIRST_PLAN_TABLES;
use leptos::prelude::*;

use crate::components::Figure;
use crate::session::session;
use crate::words::{self, bytes, counted};

#[component]
pub fn Answer() -> impl IntoView {
    let session = session();
    let text = move |write: fn(&Plan) -> String| session.derive(write);
    let unconfirmed = session.derive(|plan| {
        plan.tables
            .iter()
            .filter(|table| table.chosen.is_some() && table.unconfirmed.is_some())
            .count()
    });
    let needs = Memo::new(move |_| session.survey(|overview| overview.analysis.needs.clone()));
    let first = session.derive(|plan| {
        let scope = match plan.tables.len() {
            FIRST_PLAN_TABLES => format!(", for the {FIRST_PLAN_TABLES} most scanned tables"),
            _ => String::new(),
        };
        plan.settings.quick.then(|| format!("This is a first plan from a quick search{scope}."))
    });
    view! {
        <section class="card answer" id="answer" aria-label="Answer" tabindex="-1">
            <h2 aria-live="polite">{text(headline)}</h2>
            <div class="figures">
                <Figure
                    label="Bytes scanned"
                    value=text(|plan| {
                        format!(
                            "{} → {}",
                            bytes(plan.scan_bytes_before),
                            bytes(plan.scan_bytes_after),
                        )
                    })
                    note=text(scan_note)
                />
                <Figure
                    label="Rewrite, once"
                    value=text(|plan| bytes(plan.rewrite_bytes))
                    note=text(|plan| {
                        let share = words::share(plan.rewrite_bytes, plan.table_bytes);
                        let share = words::percent(share);
                        format!("{share} of the {} in all tables.", bytes(plan.table_bytes))
                    })
                />
                <Figure
                    label="Pays back in"
                    value=text(|plan| match rewritten(plan) {
                        0 => "–".into(),
                        _ => words::payback(plan.payback_days),
                    })
                    note=text(|plan| {
                        let net = words::signed_bytes(plan.npv_bytes);
                        let weeks = plan.settings.horizon;
                        format!(
                            "Net gain over {}: {net}, after the rewrite and upkeep.",
                            counted(weeks, "week"),
                        )
                    })
                />
            </div>
            {move || {
                needs.get().map(|needs| view! {
                    <p class="note warning">"Some tables are left out. " {needs}</p>
                })
            }}
            {move || first.get().map(|text| view! { <p class="note">{text}</p> })}
            <Show when=move || unconfirmed.get() != 0>
                <p class="note warning">
                    "The advice for " {move || counted(unconfirmed.get(), "table")}
                    " is unconfirmed: the log's own measurements disagree with the prediction."
                </p>
            </Show>
        </section>
    }
}

pub fn rewritten(plan: &Plan) -> usize {
    plan.tables.iter().filter(|table| table.action == Action::Rewrite).count()
}

pub fn headline(plan: &Plan) -> String {
    let is_over_budget = plan.frontier.len() > 1
        || plan.tables.iter().any(|table| table.keep == KeepReason::OverBudget);
    match rewritten(plan) {
        0 if is_over_budget => "This budget buys no rewrite".into(),
        0 => "Keep every table as it is".into(),
        count => {
            let change = words::change(plan.scan_bytes_before, plan.scan_bytes_after);
            let change = change.replace("no change", "the same");
            format!("Scan {change} by rewriting {count} of {}", counted(plan.tables.len(), "table"))
        }
    }
}

fn scan_note(plan: &Plan) -> String {
    let queries = counted(plan.queries.understood, "query");
    let days = counted(plan.log_days.round().max(1.0) as u64, "day");
    let what = match plan.settings.metric {
        Metric::Columns => "The columns",
        Metric::Files => "The files",
    };
    format!(
        "{what} read by {queries} in {days}. Likely {}.",
        words::range(plan.scan_bytes_after_range)
    )
}
