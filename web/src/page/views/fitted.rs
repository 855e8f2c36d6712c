//! The switch for fitted layouts, and what they add to the best keys.

use lakeplan_planner::plan::{PricedLayout, TablePlan};
use lakeplan_planner::settings::Method;
use lakeplan_planner::{LayoutKind, Name, Plan};
use lakeplan_web::protocol::{Planned, Request};
use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::browser;
use crate::components::{Card, Check, Grid, cells};
use crate::session::{Session, session};
use crate::words::{self, bytes};
use crate::worker::{Failure, Worker};

/// With more tables, a second plan takes long enough to be asked for.
const UNASKED_TABLES: usize = 16;
const MAX_ROWS: usize = 10;
const NO_GAIN: &str = "No table gains from one under this budget. It takes a sample of the table's \
                       rows, no partitions, and nothing else that re-clusters it, as Databricks may.";

/// What one table scans under its best keys, and fitted.
#[derive(Clone, PartialEq)]
struct Gain {
    table: Name,
    scanned: [u64; 2],
}

/// The plan that the switch would give.
#[derive(Clone, Copy)]
struct Trial {
    plan: RwSignal<Option<Result<Plan, String>>>,
    is_running: RwSignal<bool>,
    /// Its own, so that the user's next change does not wait for it.
    worker: Worker,
}

impl Trial {
    fn drop_plan(self) {
        self.worker.cancel();
        self.plan.set(None);
        self.is_running.set(false);
    }

    fn start(self, session: Session) {
        let question = session.question(|mut choices| {
            choices.settings.fitted = true;
            Request::Plan(choices)
        });
        let Some((request, parts)) = question else { return };
        self.is_running.set(true);
        spawn_local(async move {
            let plan = match self.worker.ask(&request, parts).await {
                Ok(Planned(plan)) => plan.map(Ok),
                Err(Failure::Message(problem)) => Some(Err(problem)),
                Err(Failure::Cancelled) => return,
            };
            // It holds a copy of the statistics.
            self.worker.cancel();
            self.plan.try_set(plan);
            self.is_running.try_set(false);
        });
    }
}

fn is_fitted(option: &PricedLayout) -> bool {
    option.layout.kind == LayoutKind::Fitted
}

/// The largest first.
fn gains(plan: &Plan) -> Vec<Gain> {
    let gain = |table: &TablePlan| {
        let fitted = table.choice().filter(|option| is_fitted(option))?;
        let keys = table.options.iter().filter(|o| o.ruled_out.is_none() && !is_fitted(o));
        let keys = keys.map(|option| option.scan_bytes).min().unwrap_or(table.scan_bytes_before);
        Some(Gain { table: table.name.clone(), scanned: [keys, fitted.scan_bytes] })
    };
    let mut gains: Vec<_> = plan.tables.iter().filter_map(gain).collect();
    gains.sort_by_key(|gain| std::cmp::Reverse(gain.scanned[0].saturating_sub(gain.scanned[1])));
    gains
}

fn verdict(gains: &[Gain], totals: Option<[u64; 2]>) -> String {
    let tables = words::counted(gains.len(), "table");
    let sum =
        |side: usize| gains.iter().map(|gain| gain.scanned[side]).fold(0, u64::saturating_add);
    match totals {
        _ if gains.is_empty() => NO_GAIN.into(),
        Some([now, fitted]) => format!(
            "With {tables} fitted, the plan would scan {} instead of {}: {}.",
            bytes(fitted),
            bytes(now),
            words::change(now, fitted)
        ),
        None => format!(
            "The plan fits {tables}: {} scanned, against {} under the best keys.",
            bytes(sum(1)),
            bytes(sum(0))
        ),
    }
}

#[component]
pub fn Fitted() -> impl IntoView {
    let session = session();
    let trial = Trial {
        plan: RwSignal::new(None),
        is_running: RwSignal::new(false),
        worker: Worker::new(),
    };
    on_cleanup(move || trial.worker.cancel());
    let is_on = Memo::new(move |_| session.choices.read().settings.fitted);
    let is_replay = Memo::new(move |_| session.choices.read().settings.method == Method::Replay);
    let can_try = Memo::new(move |_| {
        let is_final = session.activity.read().is_none() && session.read(|p| !p.settings.quick);
        is_final && is_replay.get() && !is_on.get()
    });
    Effect::new(move || {
        session.replaced.track();
        trial.drop_plan();
        if can_try.get() && untrack(|| session.read(|plan| plan.tables.len() <= UNASKED_TABLES)) {
            untrack(|| trial.start(session));
        }
    });
    let outcome = Memo::new(move |_| {
        if session.read(|plan| plan.settings.fitted) {
            return Some(Ok((session.read(gains), None)));
        }
        let (budget, now) = session.read(|plan| (plan.settings.budget, plan.scan_bytes_after));
        trial.plan.track();
        let follow_slider = |plan: &mut Plan| {
            plan.set_budget(budget);
            (gains(plan), Some([now, plan.scan_bytes_after]))
        };
        let mut tried = trial.plan.write_untracked();
        Some(tried.as_mut()?.as_mut().map(follow_slider).map_err(|problem| problem.clone()))
    });
    let status = move || match &*outcome.read() {
        _ if !is_replay.get() => "The paper's method has no fitted layouts.".into(),
        Some(Ok((gains, totals))) => verdict(gains, *totals),
        Some(Err(problem)) => words::sentence(problem),
        None if trial.is_running.get() => "Working out what they would add…".into(),
        None => String::new(),
    };
    let listed = Memo::new(move |_| match &*outcome.read() {
        Some(Ok((gains, _))) => gains.iter().take(MAX_ROWS).cloned().collect(),
        _ => Vec::new(),
    });
    let is_unasked = move || can_try.get() && !trial.is_running.get() && outcome.read().is_none();
    let switch = Callback::new(move |on| session.change(|choices| choices.settings.fitted = on));
    let tools = move || view! { <Check label="Use fitted layouts" value=is_on on_change=switch /> };
    view! {
        <Card
            id="fitted"
            title="Fitted layouts"
            lead="Files cut finely where the queries look. Every reader gains; a later OPTIMIZE erases the cuts."
            tools
        >
            <p>{status} " " <a href="#learn/fitted">"How they work"</a></p>
            <button hidden=move || !is_unasked() on:click=move |_| trial.start(session)>
                "Work out what they would add"
            </button>
            <Show when=move || !listed.read().is_empty()>
                <Grid label="Fitted tables" headings=&["Table", "#Best keys", "#Fitted", "#Change"]>
                    {move || listed.get().into_iter().map(row).collect_view()}
                </Grid>
            </Show>
        </Card>
    }
}

fn row(Gain { table, scanned: [keys, fitted] }: Gain) -> impl IntoView {
    let (session, name) = (session(), table.to_string());
    let is_planned = move || session.read(|plan| plan.settings.fitted);
    let show = move |_| {
        session.focus.set(Some(table.clone()));
        browser::scroll_to("why");
    };
    view! {
        <tr>
            <th scope="row">
                {name} " "
                <button class="plain link" hidden=move || !is_planned() on:click=show>"See its cuts"</button>
            </th>
            {cells([bytes(keys), bytes(fitted), words::change(keys, fitted)])}
        </tr>
    }
}
