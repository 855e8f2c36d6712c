//! What the plan is made from, the ways to change that, and how the work on it is going.

use lakeplan_web::examples::Example;
use lakeplan_web::protocol::{Part, Role};
use leptos::prelude::*;

use crate::components::{FilePicker, Menu};
use crate::session::{Activity, Source, session};
use crate::words;

#[component]
pub fn Inputs() -> impl IntoView {
    let session = session();
    let open = Callback::new(move |files| session.open_files(files));
    let example = move |example: &'static Example| {
        view! {
            <button on:click=move |_| session.open_example(*example)>{example.title()}</button>
        }
    };
    let title = move || match (session.title.get(), &*session.source.read()) {
        (title, _) if !title.is_empty() => title,
        (_, Some(Source::Example(example))) => format!("Example: {}", example.title()),
        (_, Some(Source::Files)) => "Your workload".into(),
        (_, Some(Source::Plan(_))) => "A shared plan".into(),
        (_, None) => "Plan your table layouts".into(),
    };
    let about = move || match &*session.source.read() {
        Some(Source::Example(example)) => {
            format!(
                "{} Drop your own query log and table statistics anywhere; nothing is uploaded.",
                example.about()
            )
        }
        Some(Source::Plan(_)) => {
            "A finished plan: the slider works, and its log and statistics are not here.".into()
        }
        _ => session.survey(|overview| match &overview.analysis.queries {
            coverage if coverage.total > 0 => coverage.headline(),
            _ => String::new(),
        }),
    };
    let chips = move || {
        let is_file = |part: &Part| part.role != Role::Example;
        session.parts.get().into_iter().filter(is_file).map(chip).collect_view()
    };
    view! {
        <div class="inputs">
            <div>
                <h1>{title}</h1>
                <p class="muted">{about}</p>
                <ul class="chips">{chips}</ul>
            </div>
            <div class="tools">
                <Menu label="Examples">{Example::ALL.iter().map(example).collect_view()}</Menu>
                <FilePicker label="Open a folder" folder=true on_pick=open />
                <FilePicker label="Open log and statistics" primary=true on_pick=open />
            </div>
        </div>
    }
}

fn chip(part: Part) -> impl IntoView {
    let session = session();
    view! {
        <li>
            <span class="muted">{if part.role == Role::Log { "Log" } else { "Statistics" }}</span>
            {part.name.clone()}
            <button
                class="plain"
                aria-label=format!("Remove {}", part.name)
                on:click=move |_| session.remove_part(&part.id)
            >
                "×"
            </button>
        </li>
    }
}

/// Stays in view, since what causes it may be far down the page.
#[component]
pub fn Status() -> impl IntoView {
    let session = session();
    let progress = session.worker.progress;
    let doing = move || match session.activity.get() {
        Some(Activity::Reading) => "Reading",
        Some(Activity::Refining) => "Making the final plan",
        _ => "Planning",
    };
    let problem = move |text: String| {
        view! {
            <div class="note problem" role="alert">
                <p>{words::sentence(&text)}</p>
                <button on:click=move |_| session.problem.set(None)>"Dismiss"</button>
            </div>
        }
    };
    let bar = move || match progress.read().as_ref().map(|progress| progress.share) {
        Some(share) => view! { <progress aria-label="Progress" value=share /> }.into_any(),
        None => view! { <progress aria-label="Progress" /> }.into_any(),
    };
    view! {
        <div class="status">
            <Show when=move || session.activity.read().is_some()>
                <div class="note working">
                    <p>
                        <span role="status">{doing}</span> " "
                        <span class="muted">
                            {move || progress.get().map(|progress| progress.detail)}
                        </span>
                    </p>
                    {bar}
                    <button on:click=move |_| session.cancel()>"Cancel"</button>
                </div>
            </Show>
            <Show when=move || session.was_stopped()>
                <div class="note working">
                    <p>"Planning was stopped."</p>
                    <button on:click=move |_| session.replan()>"Plan again"</button>
                </div>
            </Show>
            {move || session.problem.get().map(problem)}
        </div>
    }
}
