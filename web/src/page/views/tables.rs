//! Each table's advice, with its reason.

use lakeplan_planner::plan::{Action, TablePlan};
use lakeplan_planner::{Name, Plan};
use leptos::prelude::*;

use super::highlight;
use crate::components::{Bar, Card, Grid, Search, ShowMore};
use crate::session::{Selection, session};
use crate::words::{self, bytes};

/// So many rows are added at a time.
const PAGE: usize = 30;

#[component]
pub fn Tables() -> impl IntoView {
    let (session, highlight) = (session(), highlight());
    let (search, limit) = (RwSignal::new(String::new()), RwSignal::new(PAGE));
    let found = Memo::new(move |_| {
        session.replaced.track();
        let (wanted, lit) = (search.get().to_lowercase(), highlight.get().tables);
        let limit = limit.get();
        untrack(|| {
            session.read(|plan| {
                let name = |index: &usize| &plan.tables[*index].name;
                let mut found = by_promise(plan);
                found.retain(|index| name(index).to_string().to_lowercase().contains(&wanted));
                // Selected tables that lie beyond the rows shown come to the top.
                let beyond = found.iter().skip(limit).filter(|index| lit.contains(name(index)));
                let rows: Vec<_> = beyond.chain(found.iter().take(limit)).copied().collect();
                (found.len(), rows)
            })
        })
    });
    let is_long = session.derive(|plan| plan.tables.len() > 10);
    let tools = move || {
        view! {
            <Show when=move || is_long.get()><Search label="Find a table" search /></Show>
        }
    };
    view! {
        <Card id="tables" title="Tables" lead="Select a table to see why." tools>
            <Grid label="Advice for each table" headings=HEADINGS>
                <For each=move || found.get().1 key=|index| *index let:index>
                    <TableRow index />
                </For>
            </Grid>
            <ShowMore limit step=PAGE total=Signal::derive(move || found.read().0) />
        </Card>
    }
}

pub const HEADINGS: &[&str] = &["Table", "Advice", "#Scanned", "#Rewrite"];

/// The tables that could save most come first, whatever the budget.
pub fn by_promise(plan: &Plan) -> Vec<usize> {
    let mut order: Vec<_> = (0..plan.tables.len()).collect();
    order.sort_by_cached_key(|index| {
        let table = &plan.tables[*index];
        let open = table.options.iter().filter(|option| option.ruled_out.is_none());
        let saved =
            open.map(|option| table.scan_bytes_before.saturating_sub(option.scan_bytes)).max();
        std::cmp::Reverse((saved, table.scan_bytes_before, table.table.bytes))
    });
    order
}

#[derive(Clone, Default, PartialEq)]
struct Advice {
    name: Name,
    size: u64,
    /// `None` keeps the table.
    layout: Option<String>,
    reason: String,
    unconfirmed: bool,
    scanned: [u64; 2],
    rewrite: u64,
}

impl Advice {
    fn new(table: &TablePlan) -> Self {
        Advice {
            name: table.name.clone(),
            size: table.table.bytes,
            layout: (table.action == Action::Rewrite).then(|| words::layout(&table.layout)),
            // The layout stands beside the reason, which need not repeat it.
            reason: table.reason.trim_start_matches(&format!("{} ", table.layout)).to_owned(),
            unconfirmed: table.unconfirmed.is_some(),
            scanned: [table.scan_bytes_before, table.scan_bytes_after],
            rewrite: table.rewrite_bytes,
        }
    }
}

#[component]
pub fn TableRow(index: usize) -> impl IntoView {
    let (session, highlight) = (session(), highlight());
    let advice =
        session.derive(move |plan| plan.tables.get(index).map(Advice::new).unwrap_or_default());
    let name = Memo::new(move |_| advice.read().name.clone());
    let is_lit = Memo::new(move |_| highlight.read().tables.contains(&*name.read()));
    let is_selected = move || session.selection.get() == Some(Selection::Table(name.get()));
    let verdict = move || {
        let Advice { layout, reason, unconfirmed, .. } = advice.get();
        view! {
            <span class="badge" class:on=layout.is_some()>
                {if layout.is_some() { "Rewrite" } else { "Keep" }}
            </span>
            <code>{layout}</code>
            {unconfirmed.then(|| view! { <span class="badge warning">"Unconfirmed"</span> })}
            <small>{words::sentence(&reason)}</small>
        }
    };
    let scanned = move || match advice.read().scanned {
        [before, after] if before == after => bytes(before),
        [before, after] => format!("{} → {}", bytes(before), bytes(after)),
    };
    let left = Signal::derive(move || advice.with(|a| words::share(a.scanned[1], a.scanned[0])));
    view! {
        <tr
            class="advice"
            class:lit=is_lit
            on:click=move |_| session.select(Selection::Table(name.get_untracked()))
        >
            <th scope="row">
                <button class="plain" aria-pressed=move || is_selected().to_string()>
                    {move || name.read().to_string()}
                </button>
                <small>{move || bytes(advice.read().size)}</small>
            </th>
            <td>{verdict}</td>
            <td class="number" data-label="Scanned">{scanned} <Bar share=left /></td>
            <td class="number" data-label="Rewrite">
                {move || {
                    advice.with(|a| a.layout.as_ref().map_or("–".into(), |_| bytes(a.rewrite)))
                }}
            </td>
        </tr>
    }
}
