//! The log's query shapes, which can be left out or given more weight.

use lakeplan_planner::name::joined;
use lakeplan_web::protocol::QuerySummary;
use leptos::prelude::*;

use super::highlight;
use crate::components::{Card, Code, Grid, Search, ShowMore, cells};
use crate::session::{Selection, session};
use crate::words;

const PAGE: usize = 30;

#[component]
pub fn Queries() -> impl IntoView {
    let (session, highlight) = (session(), highlight());
    let search = RwSignal::new(String::new());
    let limit = RwSignal::new(PAGE);
    let found = Memo::new(move |_| {
        let wanted = search.get().to_lowercase();
        let is_query = matches!(*session.selection.read(), Some(Selection::Query(_)));
        session.survey(|overview| {
            let is_wanted = |query: &&QuerySummary| query.sql.to_lowercase().contains(&wanted);
            let mut found: Vec<_> = overview.queries.iter().filter(is_wanted).collect();
            // In a long list, the queries of a selected table or join would be out of sight.
            if found.len() > PAGE && !is_query {
                let highlight = highlight.read();
                found.sort_by_key(|query| !highlight.queries.contains(&query.id));
            }
            (found.len(), found.into_iter().take(limit.get()).cloned().collect::<Vec<_>>())
        })
    });
    let selected = Memo::new(move |_| match &*session.selection.read() {
        Some(Selection::Query(id)) => session
            .survey(|overview| Some(overview.queries.iter().find(|q| q.id == *id)?.sql.clone())),
        _ => None,
    });
    let unlisted =
        move || session.survey(|overview| overview.analysis.templates - overview.queries.len());
    let tools = move || view! { <Search label="Find a query" search /> };
    view! {
        <Card
            id="queries"
            title="Queries"
            lead="Queries that differ only in their literals are one row. A weight of 0 leaves one \
                  out, and 2 counts it twice."
            tools
        >
            <Grid label="Query shapes" headings=&["Query", "#Runs", "#Scans today", "#Weight"]>
                {move || found.get().1.into_iter().map(row).collect_view()}
            </Grid>
            <ShowMore limit step=PAGE total=Signal::derive(move || found.read().0) />
            <Show when=move || unlisted() != 0>
                <p class="muted">
                    {move || words::counted(unlisted(), "lighter shape")}
                    " count in the plan and are not listed."
                </p>
            </Show>
            {move || selected.get().map(|text| view! { <Code label="The selected query" text /> })}
        </Card>
    }
}

fn row(query: QuerySummary) -> impl IntoView {
    let (session, highlight) = (session(), highlight());
    let id = StoredValue::new(query.id.clone());
    let weight = Memo::new(move |_| {
        session.choices.read().settings.weights.get(&*id.read_value()).copied().unwrap_or(1.0)
    });
    let set_weight = move |event| {
        let input = event_target::<web_sys::HtmlInputElement>(&event);
        let typed = input.value_as_number();
        if !(typed.is_finite() && typed >= 0.0) {
            return input.set_value_as_number(weight.get_untracked());
        }
        session.change(|choices| {
            choices.settings.weights.insert(id.get_value(), typed);
            choices.settings.weights.retain(|_, weight| *weight != 1.0);
        });
    };
    view! {
        <tr
            class:lit=move || highlight.read().queries.contains(&*id.read_value())
            class:left-out=move || weight.get() == 0.0
        >
            <td>{query_button(query.id, query.sql)} <small>{joined(&query.tables)}</small></td>
            {cells([
                words::number(query.runs),
                query.scan_bytes.map_or("–".into(), words::bytes),
            ])}
            <td class="number">
                <input
                    type="number"
                    aria-label="Weight"
                    min="0"
                    step="any"
                    prop:value=weight
                    on:change=set_weight
                />
            </td>
        </tr>
    }
}

/// A query's first lines, which select it.
pub fn query_button(id: String, sql: String) -> impl IntoView {
    let session = session();
    let selection = StoredValue::new(Selection::Query(id));
    let is_selected = move || session.selection.read().as_ref() == Some(&*selection.read_value());
    view! {
        <button
            class="plain sql"
            aria-pressed=move || is_selected().to_string()
            on:click=move |_| session.select(selection.get_value())
        >
            {sql.chars().take(400).collect::<String>()}
        </button>
    }
}
