//! What a plan still needs, and the scripts that collect it.

use lakeplan_planner::collect::{Platform, Script};
use lakeplan_web::protocol::{Overview, Request};
use leptos::prelude::*;

use crate::browser;
use crate::components::{Card, Code, CopyButton, More, Select};
use crate::session::session;

#[component]
pub fn Statistics() -> impl IntoView {
    let session = session();
    let platform = RwSignal::new(0);
    let answer = session.worker.follow::<Script>(move || {
        let platform = Platform::ALL[platform.get()];
        session.question(|choices| Request::Script(choices, platform))
    });
    let part = move |part: fn(&Script) -> &String| {
        Signal::derive(move || answer.read(|script| part(script).clone()))
    };
    let (text, file_name) = (part(|script| &script.text), part(|script| &script.file_name));
    let download = move |_| browser::download_text(&file_name.get(), &text.get());
    let options: Vec<_> = Platform::ALL.iter().map(Platform::to_string).collect();
    let on_change = Callback::new(move |index| platform.set(index));
    view! {
        <Card id="statistics" title="Statistics">
            <p>{move || session.survey(needs)}</p>
            <div aria-busy=move || answer.pending.get().to_string()>
                <div class="row" hidden=move || platform.get() == 0 && text.read().is_empty()>
                    <Select label="Platform" options value=platform on_change />
                    <button
                        class="primary"
                        disabled=move || text.read().is_empty()
                        on:click=download
                    >
                        "Download the script"
                    </button>
                    <CopyButton label="Copy the script" text />
                </div>
                <Show when=move || !text.read().is_empty()>
                    <p>{part(|script| &script.instructions)}</p>
                    <p class="muted">{part(|script| &script.scans)}</p>
                    <More summary="Read the script"><Code label="The script" text /></More>
                </Show>
            </div>
        </Card>
    }
}

fn needs(overview: &Overview) -> String {
    let coverage = &overview.analysis.queries;
    match &overview.analysis.needs {
        _ if coverage.total == 0 => {
            "The statistics were read. A plan also needs a query log: drop one on this page.".into()
        }
        _ if coverage.understood == 0 => {
            "A plan needs queries that read a table, and none was understood. The reasons are \
             below."
                .into()
        }
        Some(needs) => needs.clone(),
        None => "Every table in the log has statistics.".into(),
    }
}
