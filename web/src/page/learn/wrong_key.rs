use lakeplan_planner::replay::Explanation;
use lakeplan_planner::units::GB;
use lakeplan_web::scenario::{Run, Scenario, scattered, table};
use leptos::prelude::*;

use super::{Bench, TryIt, layouts, replay, scan_cells, settings};
use crate::components::{Code, Grid, Slider};

const DAYS: u32 = 1000;

pub fn lesson() -> AnyView {
    let (by_day, by_customer, kept) = (RwSignal::new(300), RwSignal::new(100), RwSignal::new(90));
    let runs = Memo::new(move |_| {
        let since = DAYS - DAYS * kept.get() / 100;
        vec![
            Run::new(format!("SELECT * FROM orders WHERE day >= {since}"), by_day.get()),
            Run::new("SELECT * FROM orders WHERE customer = 31337", by_customer.get()),
        ]
    });
    let setting = move || {
        let columns = vec![scattered("day", DAYS.into()), scattered("customer", 100_000)];
        let tables = vec![table("orders", 2_000_000_000, 100 * GB, 100, columns)];
        (Scenario { tables, runs: runs.get() }, settings(GB))
    };
    let answer =
        replay(setting, layouts(&["", "liquid(day)", "liquid(customer)", "liquid(day, customer)"]));
    let rows = move || {
        answer.read(|all| {
            let best = all.iter().map(|one| one.scan_bytes_after).min();
            let row = |one: &Explanation| {
                let is_best = Some(one.scan_bytes_after) == best;
                view! {
                    <tr class:lit=is_best>
                        {scan_cells(one, one.scan_bytes_before)}
                        <td>{is_best.then_some("best")}</td>
                    </tr>
                }
            };
            all.iter().map(row).collect_view()
        })
    };
    view! {
        <p>
            "The usual advice is to cluster on the column that most queries filter. But a filter \
             earns only what it rules out. One that keeps nine rows in ten can skip a tenth of the \
             files at best, however often it runs."
        </p>
        <TryIt>
            "Day is filtered three times as often as customer, and is the worse key. Make its \
             filter narrower until it is worth having."
        </TryIt>
        <Bench answer>
            <div class="fields">
                <Slider label="Queries on day" value=by_day min=1 max=1000 />
                <Slider
                    label="Rows that they keep"
                    value=kept
                    min=1
                    max=100
                    text=|kept| format!("{kept}%")
                />
                <Slider label="Queries on customer" value=by_customer min=1 max=1000 />
            </div>
            <Code
                label="The queries"
                text=Signal::derive(move || super::exercise::listing(&runs.read()))
            />
            <Grid
                label="What each layout scans"
                headings=&["Layout", "Scanned by all the queries", "Verdict"]
            >
                {rows}
            </Grid>
        </Bench>
        <p>
            "This is why lakeplan replays the queries with their literals, and does not count \
             columns."
        </p>
    }
    .into_any()
}
