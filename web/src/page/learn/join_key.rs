use lakeplan_planner::synthetic::{ColumnRecipe, Shape};
use lakeplan_planner::units::{GB, MB};
use lakeplan_planner::{Engine, Settings};
use lakeplan_web::scenario::{Run, Scenario, rising, scattered, table};
use leptos::prelude::*;

use super::{Bench, TryIt, layouts, replay, settings};
use crate::components::{Bar, Code, Grid, Select};
use crate::words;

const STORES: u64 = 2000;
const ENGINES: [Engine; 2] = [Engine::Spark, Engine::Databricks];
/// A name, a condition, and why it turns out as it does.
const FILTERS: [(&str, &str, &str); 4] = [
    (
        "On the join key",
        " WHERE stores.store BETWEEN 400 AND 499",
        "Every engine carries a filter on one side's key across the join to the other.",
    ),
    (
        "On region, whose stores are numbered together",
        " WHERE stores.region = 4",
        "Only the running query knows which stores these are. Databricks passes their keys to the \
         scan of sales; Spark does that for partitions alone.",
    ),
    (
        "On size, whose stores are spread out",
        " WHERE stores.size = 4",
        "The matching keys lie all over the range, so nearly every file holds one.",
    ),
    ("None", "", "The join needs every row. Order cannot help, however often it runs."),
];

pub fn lesson() -> AnyView {
    let filter = RwSignal::new(0);
    let sql = Memo::new(move |_| {
        format!(
            "SELECT * FROM sales JOIN stores ON sales.store = stores.store{}",
            FILTERS[filter.get()].1
        )
    });
    let answers = ENGINES.map(|engine| {
        let setting = move || {
            let region = ColumnRecipe::new(
                "region",
                "long",
                Shape::Follows { column: 0, distinct: 20, lag: 0 },
            );
            let tables = vec![
                table("sales", 2_000_000_000, 40 * GB, 40, vec![scattered("store", STORES)]),
                table(
                    "stores",
                    STORES,
                    MB,
                    1,
                    vec![rising("store", STORES), region, scattered("size", 5)],
                ),
            ];
            (
                Scenario { tables, runs: vec![Run::new(sql.get(), 1)] },
                Settings { engine, ..settings(GB) },
            )
        };
        replay(setting, layouts(&["liquid(store)"]))
    });
    let rows = ENGINES.into_iter().zip(answers).map(|(engine, answer)| {
        let share = Signal::derive(move || {
            let share = answer.read(|all| {
                all.first().map(|one| words::share(one.scan_bytes_after, one.scan_bytes_before))
            });
            share.unwrap_or(1.0).min(1.0)
        });
        view! {
            <tr>
                <th scope="row">{words::engine(engine)}</th>
                <td class="wide">{move || words::percent(share.get())} <Bar share /></td>
            </tr>
        }
    });
    let rows = rows.collect_view();
    view! {
        <p>
            "Clustering two tables on their join key saves nothing by itself. It pays only when \
             something narrows the range of keys, and the engine gets that news to the scan."
        </p>
        <TryIt>
            "Sales is clustered on store. Go through the filters, and guess each result before you \
             look."
        </TryIt>
        <Bench answer=answers[1]>
            <Select
                label="Filter"
                options=FILTERS.map(|filter| filter.0.to_owned()).to_vec()
                value=filter
                on_change=Callback::new(move |index| filter.set(index))
            />
            <Code label="The query" text=sql />
            <Grid
                label="What each engine reads"
                headings=&["Engine", "Share of sales that is read"]
            >
                {rows}
            </Grid>
            <p aria-live="polite">{move || FILTERS[filter.get()].2}</p>
        </Bench>
        <p>
            "The paper takes an aligned join to save 30%. In truth it saves most of the scan or \
             none of it."
        </p>
    }
    .into_any()
}
