//! The planning page, a module for each section.

mod answer;
mod budget;
mod compare;
mod confirm;
mod drift;
mod fitted;
pub mod graph;
mod inputs;
mod log;
mod queries;
mod report;
mod script;
mod share;
mod statistics;
mod storage;
mod tables;
mod what_if;
mod why;

use leptos::prelude::*;

use crate::components::Card;
use crate::session::{Highlight, Selection, Session, session};
use crate::{browser, words};

pub fn provide_session(session: Session) {
    provide_context(session);
    provide_context(Memo::new(move |_| session.highlight()));
}

fn highlight() -> Memo<Highlight> {
    expect_context()
}

#[component]
pub fn Planner() -> impl IntoView {
    let session = session();
    let has_plan = session.derive(|_| true);
    let has_log =
        Memo::new(move |_| session.survey(|overview| overview.analysis.queries.total > 0));
    let lacks_input = Memo::new(move |_| session.overview.read().is_some() && !has_plan.get());
    // Sections join the page one at a time, so that no one task holds it up.
    let stage = RwSignal::new(0);
    Effect::new(move || match (has_plan.get(), stage.get()) {
        (false, 1..) => stage.set(0),
        (true, now @ ..3) => {
            set_timeout(move || _ = stage.try_set(now + 1), std::time::Duration::from_millis(20))
        }
        _ => {}
    });
    let from = move |first: u8| move || has_plan.get() && stage.get() >= first;
    view! {
        <inputs::Inputs />
        <Toolbar has_plan has_log />
        <inputs::Status />
        <div class="sections" aria-busy=move || session.activity.read().is_some().to_string()>
            <Show when=move || lacks_input.get()><statistics::Statistics /></Show>
            <Show when=from(0)><answer::Answer /></Show>
            <div class="pair">
                <Show when=from(0)><budget::BudgetChart /></Show>
                <Show when=move || from(1)() || (has_log.get() && lacks_input.get())>
                    <graph::JoinGraph />
                </Show>
            </div>
            <Show when=move || session.has_inputs() && (has_plan.get() || has_log.get())>
                <what_if::WhatIf />
            </Show>
            <Show when=from(2)>
                <Show when=move || session.has_inputs()><fitted::Fitted /></Show>
                <tables::Tables />
            </Show>
            <Show when=from(3)>
                <why::Why />
                <script::Script />
                <compare::Compare />
            </Show>
            <Show when=move || has_log.get()>
                <queries::Queries />
                <drift::Timeline />
                <log::Log />
            </Show>
            <Show when=from(3)>
                <Show when=move || has_log.get()><statistics::Statistics /></Show>
                <confirm::Confirm />
                <Assumptions />
            </Show>
        </div>
    }
}

#[component]
fn Toolbar(has_plan: Memo<bool>, has_log: Memo<bool>) -> impl IntoView {
    let session = session();
    let jump = |id: &'static str, label: &'static str, is_there: Memo<bool>| {
        view! {
            <button
                class="plain"
                hidden=move || !is_there.get()
                on:click=move |_| browser::scroll_to(id)
            >
                {label}
            </button>
        }
    };
    let is_final = session.derive(|plan| !plan.settings.quick);
    let gist = session.derive(|plan| {
        let change = words::change(plan.scan_bytes_before, plan.scan_bytes_after);
        format!("Scan: {change} · Rewrite: {}", words::bytes(plan.rewrite_bytes))
    });
    let selected = move || {
        let text = match session.selection.get()? {
            Selection::Table(name) => name.to_string(),
            Selection::Join([left, right]) => format!("{left} = {right}"),
            Selection::Query(_) => "1 query".into(),
        };
        Some(view! {
            <button class="selected" on:click=move |_| session.selection.set(None)>
                <span class="unseen">"Deselect "</span>
                <span>{text}</span>
                <span aria-hidden="true">"×"</span>
            </button>
        })
    };
    view! {
        <div class="toolbar">
            <nav aria-label="Sections">
                {jump("answer", "Answer", has_plan)}
                {jump("tables", "Tables", has_plan)}
                {jump("why", "Why", has_plan)}
                {jump("ddl", "DDL", has_plan)}
                {jump("compare", "Compare", has_plan)}
                {jump("queries", "Queries", has_log)}
                {jump("drift", "Drift", has_log)}
                {jump("log", "Log", has_log)}
            </nav>
            {selected}
            <p class="gist">{gist}</p>
            <div class="tools">
                <button disabled=move || !session.can_undo() on:click=move |_| session.undo()>
                    "Undo"
                </button>
                <button disabled=move || !session.can_redo() on:click=move |_| session.redo()>
                    "Redo"
                </button>
                <storage::SessionDialog />
                <Show when=move || is_final.get()><share::Share /></Show>
            </div>
        </div>
    }
}

#[component]
fn Assumptions() -> impl IntoView {
    let assumptions = session().derive(|plan| plan.assumptions.clone());
    let item = |text: String| view! { <li>{words::sentence(&text)}</li> };
    view! {
        <Card id="assumptions" title="Assumptions" lead="What the figures take on trust.">
            <ul>
                {move || assumptions.get().into_iter().map(item).collect_view()}
            </ul>
        </Card>
    }
}
