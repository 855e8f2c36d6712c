//! Says what this browser stores, and saves, opens and clears it.

use leptos::prelude::*;

use crate::browser;
use crate::components::{Check, Dialog, FilePicker};
use crate::session::session;
use crate::words;

#[component]
pub fn SessionDialog() -> impl IntoView {
    let session = session();
    let (open, with_data) = (RwSignal::new(false), RwSignal::new(false));
    let size =
        move || words::bytes(session.parts.read().iter().map(|part| part.blob.size() as u64).sum());
    let save = move |_| match session.to_file(with_data.get_untracked()) {
        Some(file) => browser::download("session.lakeplan", file),
        None => {
            open.set(false);
            session
                .problem
                .set(Some("there is no plan to save yet; tick the box to save the inputs".into()));
        }
    };
    let load = Callback::new(move |files| {
        open.set(false);
        session.open_files(files);
    });
    let clear = move |_| {
        open.set(false);
        session.clear();
    };
    view! {
        <button on:click=move |_| open.set(true)>"Session"</button>
        <Dialog title="Your session" open>
            <h3>"What this browser stores"</h3>
            <p>
                "Your settings, your theme, and the files that you opened ("
                {size}
                "): statistics whole,
                with their row samples, and of a log each query shape with a sample of its SQL. They
                stay here until you clear them, and are sent nowhere. The page itself is stored too,
                so that it works offline."
            </p>
            <button on:click=clear>"Clear the session"</button>
            <h3>"Save to a file"</h3>
            <p>"The file holds your settings and the plan, as names and totals."</p>
            <Check
                label="Also include SQL and samples, to plan again from the file"
                value=with_data
                on_change=Callback::new(move |on| with_data.set(on))
            />
            <div class="tools">
                <button class="primary" on:click=save>"Save the session"</button>
                <FilePicker label="Open a saved session" on_pick=load />
            </div>
        </Dialog>
    }
}
