//! How the workload changes from window to window, and which window to plan on.

use lakeplan_planner::drift::{Drift, FILTER_THRESHOLD, JOIN_THRESHOLD};
use lakeplan_web::protocol::Window;
use leptos::prelude::*;

use crate::components::{Card, Grid, More, Select, cells};
use crate::session::session;
use crate::words;

const LENGTHS: [u32; 4] = [1, 7, 14, 28];

#[component]
pub fn Timeline() -> impl IntoView {
    let session = session();
    let windows = Memo::new(move |_| session.survey(|overview| overview.windows.clone()));
    let picked = Memo::new(move |_| session.choices.read().window);
    let length = Signal::derive(move || {
        session
            .survey(|overview| LENGTHS.iter().position(|days| *days == overview.window_days))
            .unwrap_or(1)
    });
    let set_length = Callback::new(move |at: usize| {
        session.change(|choices| choices.window_days = Some(LENGTHS[at]))
    });
    let columns = move || {
        let windows = windows.get();
        let scores = windows.iter().filter_map(|window| Some(window.drift.as_ref()?.score));
        let top = scores.fold(2.0 * JOIN_THRESHOLD, f64::max);
        windows.into_iter().map(|window| column(window, top, picked)).collect_view()
    };
    let tools = move || {
        let options = LENGTHS.map(|days| words::counted(days, "day")).to_vec();
        (!windows.read().is_empty())
            .then(|| view! { <Select label="Window" options value=length on_change=set_length /> })
    };
    view! {
        <Card
            id="drift"
            title="Drift"
            lead="How far the joins' scores moved from the window before. Pick a window to plan on \
                  it alone."
            tools=move || tools
        >
            <Show
                when=move || !windows.read().is_empty()
                fallback=|| view! {
                    <p>
                        "The log has no times. Export it with each query's start time to see drift."
                    </p>
                }
            >
                <div class="timeline">{columns}</div>
                <ul class="legend">
                    <li><i class="line dashed" />{format!("Threshold, {JOIN_THRESHOLD:.2}")}</li>
                    <li>
                        <i class="line read" />
                        {format!(
                            "Plan again: past the threshold, a common join is new, or filters \
                             moved by over {FILTER_THRESHOLD:.2}",
                        )}
                    </li>
                </ul>
                <More summary="What changed">
                    <Grid
                        label="Changes"
                        headings=&["Window", "Change", "Join or filter", "#Before", "#After"]
                    >
                        {move || windows.read().iter().flat_map(changes).take(300).collect_view()}
                    </Grid>
                </More>
            </Show>
            {move || picked.get().map(|(first, last)| view! {
                <p class="note">
                    {format!("Planning on {} to {} alone. ", words::date(first), words::date(last))}
                    <button on:click=move |_| session.change(|choices| choices.window = None)>
                        "Use the whole log"
                    </button>
                </p>
            })}
        </Card>
    }
}

fn column(
    Window { days, queries, drift }: Window,
    top: f64,
    picked: Memo<Option<(i64, i64)>>,
) -> impl IntoView {
    let session = session();
    let is_picked = move || picked.get() == Some(days);
    let height = |score: f64| format!("{:.1}%", 100.0 * score / top);
    let (score, replan) = drift.as_ref().map_or((0.0, false), |drift| (drift.score, drift.replan));
    view! {
        <button
            class:over=replan
            aria-pressed=move || is_picked().to_string()
            on:click=move |_| {
                let window = (!is_picked()).then_some(days);
                session.change(|choices| choices.window = window);
            }
        >
            <span class="column">
                <span class="fill" style=format!("height: {}", height(score)) />
                <span class="threshold" style=format!("bottom: {}", height(JOIN_THRESHOLD)) />
            </span>
            <b>
                {drift.map_or("start".into(), |_| format!("{score:.2}"))}
                {replan.then_some(", plan again")}
            </b>
            <small>{words::date(days.0)}</small>
            <small>{words::counted(queries, "query")}</small>
        </button>
    }
}

fn changes(window: &Window) -> Vec<AnyView> {
    let Some(Drift { new, gone, up, down, filters, .. }) = &window.drift else { return Vec::new() };
    let row = |change: &'static str, what: String, figures: [String; 2]| {
        view! {
            <tr>
                <td>{words::date(window.days.0)}</td>
                <td>{change}</td>
                <td>{what}</td>
                {cells(figures)}
            </tr>
        }
        .into_any()
    };
    let kinds = [("new join", new), ("join gone", gone), ("score up", up), ("score down", down)];
    let joins =
        kinds.into_iter().flat_map(|(kind, joins)| joins.iter().map(move |join| (kind, join)));
    let joins = joins.map(|(kind, join)| {
        row(
            kind,
            format!("{} = {}", join.left, join.right),
            [join.before, join.after].map(|s| format!("{s:.2}")),
        )
    });
    let filters = filters.iter().map(|filter| {
        row(
            "share of scans",
            filter.column.clone(),
            [filter.before, filter.after].map(words::percent),
        )
    });
    joins.chain(filters).collect()
}
