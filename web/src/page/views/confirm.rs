//! Checks a plan's gain against a log from after its rewrite.

use lakeplan_planner::Plan;
use lakeplan_planner::analysis::Confirmation;
use lakeplan_web::protocol::{NamedBlob, Part, Request};
use leptos::prelude::*;

use crate::components::{Card, FilePicker};
use crate::session::session;
use crate::words;

#[component]
pub fn Confirm() -> impl IntoView {
    let session = session();
    let later = RwSignal::new_local(Vec::<Part>::new());
    // A verdict is about one plan, and goes when that changes.
    let advice = session.derive(|plan| (plan.scan_bytes_after, plan.rewrite_bytes));
    Effect::watch(move || advice.track(), move |_, _, _| later.set(Vec::new()), false);
    let answer = session.worker.follow::<Confirmation>(move || {
        let parts = Some(later.get()).filter(|parts| !parts.is_empty())?;
        let plan = untrack(|| session.read(Plan::to_json));
        Some((
            Request::Confirm { plan, schema: session.choices.read_untracked().schema.clone() },
            parts,
        ))
    });
    let on_pick = Callback::new(move |files: Vec<NamedBlob>| {
        later.set(files.into_iter().map(Part::unread).collect())
    });
    let tools = move || {
        view! {
            <FilePicker label="Open a later folder" folder=true on_pick />
            <FilePicker label="Open a later log" on_pick />
        }
    };
    let verdict = move || match (answer.pending.get(), answer.problem.get(), answer.value.get()) {
        _ if later.read().is_empty() => None,
        (true, ..) => {
            let progress = session.worker.progress.get().map(|progress| progress.detail);
            Some(("note", format!("Reading {}", progress.unwrap_or_default())))
        }
        (_, Some(problem), _) => Some(("note problem", words::sentence(&problem))),
        (.., found) => found
            .map(|found| (if found.confirmed { "note" } else { "note warning" }, found.summary)),
    };
    view! {
        <Card
            id="confirm"
            title="Confirm the gain"
            lead="Once the plan is carried out, a later log with measured bytes shows whether it \
                  worked. No statistics are needed."
            tools
        >
            <div role="status" aria-busy=move || answer.pending.get().to_string()>
                {move || verdict().map(|(class, text)| view! { <p class=class>{text}</p> })}
            </div>
        </Card>
    }
}
