//! The DDL that carries the plan out.

use std::time::Duration;

use lakeplan_planner::ddl;
use leptos::prelude::*;

use crate::browser;
use crate::components::{Card, Code, CopyButton};
use crate::session::session;

/// A long script takes more than a frame to lay out, so it waits for the slider to rest.
const REST: Duration = Duration::from_millis(120);

#[component]
pub fn Script() -> impl IntoView {
    let session = session();
    let script = Signal::derive(move || session.read(ddl::script));
    let shown = RwSignal::new(String::new());
    let mut show =
        debounce(REST, move |()| _ = script.try_get_untracked().map(|text| shown.set(text)));
    Effect::new(move || {
        session.plan.track();
        show(());
    });
    let tools = move || {
        view! {
            <CopyButton label="Copy" text=script />
            <button
                on:click=move |_| browser::download_text("lakeplan.sql", &script.get_untracked())
            >
                "Download DDL"
            </button>
        }
    };
    view! {
        <Card
            id="ddl"
            title="DDL"
            lead="Read it, then run it on your engine. This page never connects to anything."
            tools
        >
            <Code label="The DDL script" text=shown />
        </Card>
    }
}
