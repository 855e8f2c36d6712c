use lakeplan_planner::replay::Explanation;
use lakeplan_planner::units::GB;
use lakeplan_planner::{LayoutKind, Settings};
use lakeplan_web::protocol::{Planned, Request};
use lakeplan_web::scenario::{Run, Scenario, scattered, table};
use leptos::prelude::*;

use super::square::{self, SIDE};
use super::{Bench, TryIt, ask, picture, replay, scan_cells, settings};
use crate::components::{Cuts, FileLegend, Grid, Picture, Slider};

const FILES: u64 = 64;
const QUERIES: u32 = 280;
/// Every query is a square of this side.
const BOX: u32 = 30;
/// The busy region's corner.
const CORNER: u32 = 120;

/// A week of queries, of which `percent` lie in the busy region. The first, which is drawn, does.
fn runs(region: u32, percent: u32) -> Vec<Run> {
    let mut random = fastrand::Rng::with_seed(1);
    let run = |number: u32| {
        let is_busy = random.u32(..100) < percent || number == 0;
        let (first, side) = if is_busy { (CORNER, region) } else { (0, SIDE) };
        let lows = [(); 2].map(|()| first + random.u32(..1000) * (side - BOX) / 1000);
        let sql = square::query(lows.map(|low| (low, low + BOX)));
        Run::new(sql, 10).on((number * 6).div_ceil(QUERIES))
    };
    (0..QUERIES).map(run).collect()
}

pub fn lesson() -> AnyView {
    let (region, percent) = (RwSignal::new(250), RwSignal::new(95));
    let setting = move || {
        let columns = ["x", "y"].map(|name| scattered(name, SIDE.into())).to_vec();
        let tables = vec![table("points", 800_000_000, FILES * GB, FILES, columns)];
        let runs = runs(region.get(), percent.get());
        (Scenario { tables, runs }, Settings { fitted: true, ..settings(GB) })
    };
    let plan = ask::<Planned>(move || Some(setting()), |_, choices| Request::Plan(choices));
    let fitted = Memo::new(move |_| {
        plan.read(|Planned(plan)| {
            let mut layouts = plan.as_ref()?.tables.first()?.options.iter().map(|o| &o.layout);
            layouts.find(|layout| layout.kind == LayoutKind::Fitted).cloned()
        })
    });
    let layouts = move || {
        ["liquid(x, y)".parse().ok(), fitted.get()].into_iter().filter(Option::is_some).collect()
    };
    let answer = replay(setting, layouts);
    let rows = move || {
        answer.read(|all| {
            let most = all.iter().map(|one| one.scan_bytes_after).max().unwrap_or(0);
            let row = |one: &Explanation| view! { <tr>{scan_cells(one, most)}</tr> };
            all.iter().map(row).collect_view()
        })
    };
    let is_beaten = move || plan.value.read().is_some() && fitted.read().is_none();
    view! {
        <p>
            "A curve spends its files evenly, wherever the queries are. A fitted layout is a tree \
             of cuts that makes files narrow where queries look, and leaves them wide elsewhere. \
             Each cut is on one column, so plain min/max statistics capture it."
        </p>
        <TryIt>
            "Most queries fall inside the outlined region. Spread them out, and the tree's lead \
             shrinks to what it gains from files that never overlap."
        </TryIt>
        <Bench answer=plan>
            <div class="fields">
                <Slider
                    label="Queries in the busy region"
                    value=percent
                    max=100
                    text=|percent| format!("{percent}%")
                />
                <Slider label="Its side" value=region min=100 max={SIDE - CORNER} />
            </div>
            <div class="squares still" aria-busy=move || answer.pending.get().to_string()>
                {map("Hilbert", picture(answer, 0), region)}
                <Show when=move || fitted.read().is_some()>
                    {map("Fitted", picture(answer, 1), region)}
                </Show>
                <Show when=is_beaten>
                    <p class="note">
                        "No tree beat the curve on the latest queries, so the planner offers none."
                    </p>
                </Show>
            </div>
            <FileLegend />
            <Grid label="What each layout scans" headings=&["Layout", "Scanned by all the queries"]>
                {rows}
            </Grid>
            <Cuts layout=fitted />
        </Bench>
        <p>
            "A tree could learn last week's literals by heart. So lakeplan fits it to the earlier \
             queries, and keeps it only if it also wins on the later ones."
        </p>
    }
    .into_any()
}

fn map(title: &'static str, picture: Memo<Picture>, region: RwSignal<u32>) -> impl IntoView {
    let caption = move || format!("one query {}", picture.with(Picture::caption));
    view! {
        <figure>
            <figcaption><b>{title}</b> <span>{caption}</span></figcaption>
            <svg role="img" aria-label=caption viewBox=format!("0 0 {SIDE} {SIDE}")>
                {move || picture.with(square::files)}
                <rect class="box" x=CORNER y=CORNER width=region height=region />
            </svg>
        </figure>
    }
}
