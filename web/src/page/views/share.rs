//! Makes a link or a report, and shows what goes into them.

use lakeplan_planner::link::{self, Sharing};
use lakeplan_planner::name::joined;
use lakeplan_planner::{Plan, ddl};
use leptos::prelude::*;

use super::report;
use crate::browser;
use crate::components::{Check, Code, CopyButton, Dialog, Menu, More, TextField};
use crate::session::session;
use crate::words;

#[component]
pub fn Share() -> impl IntoView {
    let session = session();
    let open = RwSignal::new(false);
    let export = move |name: &'static str, write: fn(&Plan) -> String| {
        move |_| browser::download_text(name, &untrack(|| session.read(write)))
    };
    view! {
        <Menu label="Export">
            <button on:click=export("lakeplan.sql", ddl::script)>"DDL script"</button>
            <button on:click=export("lakeplan.yml", ddl::dbt)>"dbt config"</button>
            <button on:click=export("plan.json", Plan::to_json)>
                "plan.json for the command line"
            </button>
            <button on:click=move |_| report::download(session, false)>
                "Report as one HTML file"
            </button>
        </Menu>
        <button class="primary" on:click=move |_| open.set(true)>"Share"</button>
        <Dialog title="Share this plan" open><Form /></Dialog>
    }
}

#[component]
fn Form() -> impl IntoView {
    let session = session();
    let disguise = RwSignal::new(false);
    let fragment = session.derive(move |plan| {
        link::fragment(plan, &Sharing { title: session.title.get(), disguise: disguise.get() })
    });
    let address =
        Signal::derive(move || format!("{}#{}", browser::page_address(), fragment.read()));
    let length = move || address.read().len();
    // Read back from the link itself, so that this is what others will get.
    let shared = Memo::new(move |_| link::open(&fragment.read()).ok().map(|opened| opened.plan));
    let names = Signal::derive(move || shared.read().as_ref().map(names).unwrap_or_default());
    let everything = Signal::derive(move || link::contents(&fragment.read()).unwrap_or_default());
    let set_title = Callback::new(move |title| {
        session.title.set(title);
        session.remember();
        Ok(())
    });
    let select_all =
        |event: web_sys::FocusEvent| event_target::<web_sys::HtmlInputElement>(&event).select();
    let as_file = move |_| browser::download_text("plan.lakeplan", &fragment.get_untracked());
    view! {
        <TextField
            label="Title"
            placeholder="What this plan is about"
            value=session.title
            on_change=set_title
        />
        <Check
            label="Disguise table and column names"
            value=disguise
            on_change=Callback::new(move |on| disguise.set(on))
        />
        <Show
            when=move || { length() <= link::MAX_CHARACTERS }
            fallback=move || view! {
                <p class="note warning">
                    "This link would have " {move || words::number(length() as u64)}
                    " characters, and mail and chat cut such links short. Send the plan as a file
                    with the same contents; it opens when dropped on this page."
                </p>
                <button class="primary" on:click=as_file>"Download the plan as a file"</button>
            }
        >
            <label class="field">
                <span>"Link, " {move || words::counted(length(), "character")}</span>
                <input type="text" readonly prop:value=address on:focus=select_all />
            </label>
            <CopyButton label="Copy link" text=address />
        </Show>
        " "
        <button on:click=move |_| report::download(session, disguise.get_untracked())>
            "Download the report"
        </button>
        <h3>"What goes in"</h3>
        <p>
            "The title, the settings, sizes and totals, the joins, up to three layouts a table, \
             and the names below. No SQL, literals, bounds, samples, paths, comments or user \
             names. It all sits in the link itself: no server gets it."
        </p>
        <Code label="Names in the link" text=names />
        <More summary="Everything in the link">
            <Code label="Contents of the link" text=everything />
        </More>
    }
}

fn names(plan: &Plan) -> String {
    let line = |table: &lakeplan_planner::plan::TablePlan| {
        let columns = joined(table.table.columns.iter().map(|column| &column.name));
        format!("{}{}{columns}\n", table.name, if columns.is_empty() { "" } else { ": " })
    };
    plan.tables.iter().map(line).collect()
}
