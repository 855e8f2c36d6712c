//! This plan beside the baselines, and beside another plan.

use lakeplan_planner::Plan;
use lakeplan_planner::plan::{Action, Baseline, BaselineKind, TablePlan};
use lakeplan_planner::settings::Method;
use lakeplan_web::protocol::{Planned, Request};
use leptos::prelude::*;

use super::answer::rewritten;
use crate::components::{Bar, Card, Grid, cells};
use crate::session::session;
use crate::words::{self, bytes};
use crate::worker::Failure;

#[component]
pub fn Compare() -> impl IntoView {
    let session = session();
    let keep = move |_| session.kept.set(session.plan.get_untracked());
    let plan_by_paper = move |_| {
        let question = untrack(|| {
            session.question(|mut choices| {
                choices.settings.method = Method::PaperGreedy;
                choices.settings.budget = session.choices.read().settings.budget;
                Request::Plan(choices)
            })
        });
        leptos::task::spawn_local(async move {
            let Some((request, parts)) = question else { return };
            match session.worker.ask(&request, parts).await {
                Ok(Planned(plan)) => session.kept.set(plan),
                Err(Failure::Message(problem)) => session.problem.set(Some(problem)),
                Err(Failure::Cancelled) => {}
            }
        });
    };
    let tools = move || {
        view! {
            <button on:click=keep>"Set this plan aside"</button>
            <Show when=move || session.has_inputs()>
                <button on:click=plan_by_paper>"Compare with the paper's"</button>
            </Show>
        }
    };
    let lines = session.derive(move |plan| {
        session
            .kept
            .with(|kept| kept.as_ref().map(|kept| side_by_side(kept, plan)).unwrap_or_default())
    });
    let line = |[label, kept, now]: [String; 3]| {
        view! {
            <tr class:differs={kept != now}>
                <th scope="row">{label}</th>
                <td>{kept.clone()}</td>
                <td>{now.clone()}</td>
            </tr>
        }
    };
    view! {
        <Card
            id="compare"
            title="Compare"
            lead="What other ways of choosing would scan, under the budget that the plan was made \
                  with."
            tools
        >
            <Baselines />
            {move || session.earlier_budget().map(|budget| view! {
                <p class="note">
                    "The other ways were priced under "
                    {budget.map_or("no budget limit".into(), |it| format!("a budget of {it}"))}
                    ". "
                    <button on:click=move |_| session.replan()>
                        "Price them under this budget"
                    </button>
                </p>
            })}
            <Show
                when=move || session.kept.read().is_some()
                fallback=|| view! {
                    <p class="muted">
                        "Set this plan aside, then change anything to see the two side by side."
                    </p>
                }
            >
                <h3>"Side by side"</h3>
                <Grid label="Two plans" headings=&["What", "Set aside", "Now"]>
                    {move || lines.get().into_iter().map(line).collect_view()}
                </Grid>
                <button on:click=move |_| session.kept.set(None)>"Stop comparing"</button>
            </Show>
        </Card>
    }
}

#[component]
pub fn Baselines() -> impl IntoView {
    let rows = session().derive(|plan| {
        let row = |baseline: &Baseline| {
            (name(baseline.kind), baseline.scan_bytes, baseline.rewrite_bytes)
        };
        let ours = ("This plan", plan.scan_bytes_after, plan.rewrite_bytes);
        (plan.scan_bytes_before, plan.baselines.iter().map(row).chain([ours]).collect::<Vec<_>>())
    });
    let rows = move || {
        let (before, rows) = rows.get();
        let most = rows.iter().map(|row| row.1).max().unwrap_or(0);
        let row = |(name, scan, rewrite)| {
            view! {
                <tr>
                    <th scope="row">{name}</th>
                    <td class="wide">{bytes(scan)} <Bar share=words::share(scan, most) /></td>
                    {cells([words::change(before, scan), bytes(rewrite)])}
                </tr>
            }
        };
        rows.into_iter().map(row).collect_view()
    };
    view! {
        <Grid label="Baselines" headings=&["Layouts", "Scanned", "#Against today", "#Rewrite"]>
            {rows}
        </Grid>
    }
}

fn name(kind: BaselineKind) -> &'static str {
    match kind {
        BaselineKind::Current => "Today's layouts",
        BaselineKind::MostFiltered => "Each table on its most-filtered column",
        BaselineKind::Paper => "The paper's plan",
    }
}

/// The totals, and then each table that either plan rewrites.
fn side_by_side(kept: &Plan, now: &Plan) -> Vec<[String; 3]> {
    let line =
        |label: &str, text: &dyn Fn(&Plan) -> String| [label.to_owned(), text(kept), text(now)];
    let mut lines = vec![
        line("Engine", &|plan| words::engine(plan.settings.engine).into()),
        line("Method", &|plan| words::method(plan.settings.method).into()),
        line("Count", &|plan| words::metric(plan.settings.metric).into()),
        line("Horizon", &|plan| words::counted(plan.settings.horizon, "week")),
        line("Scanned today", &|plan| bytes(plan.scan_bytes_before)),
        line("Scanned after", &|plan| bytes(plan.scan_bytes_after)),
        line("Rewrite", &|plan| {
            format!("{}, {}", bytes(plan.rewrite_bytes), words::counted(rewritten(plan), "table"))
        }),
        line("Net gain", &|plan| words::signed_bytes(plan.npv_bytes)),
    ];
    let changed =
        kept.tables.iter().chain(&now.tables).filter(|table| table.action == Action::Rewrite);
    let names: std::collections::BTreeSet<_> = changed.map(|table| &table.name).collect();
    lines.extend(names.into_iter().map(|name| {
        line(&name.to_string(), &|plan| {
            advice(plan.tables.iter().find(|table| table.name == *name))
        })
    }));
    lines
}

fn advice(table: Option<&TablePlan>) -> String {
    let Some(table) = table else { return "not in this plan".into() };
    let layout = table.choice().map_or("keep".into(), |option| words::layout(&option.layout));
    format!("{layout}: scans {}", bytes(table.scan_bytes_after))
}
