//! The lakeplan page. It looks plans up, prints and shares them; its worker makes them.

mod browser;
mod components;
mod learn;
mod screen;
mod session;
mod store;
mod views;
mod words;
mod worker;

use leptos::ev;
use leptos::prelude::*;
use leptos::task::spawn_local;

use screen::Screen;
use session::Session;

fn main() {
    leptos::mount::mount_to_body(App);
}

#[component]
fn App() -> impl IntoView {
    let (screen, session) = (Screen::watch(), Session::new());
    provide_context(screen);
    provide_context(learn::Classroom::new());
    views::provide_session(session);
    let fragment = follow_address(session);
    let is_learning = Memo::new(move |_| learn::is_lesson(&fragment.read()));
    let is_dragging = accept_drops(session);
    accept_shortcuts(session);
    Effect::new(move || match session.title.get() {
        title if title.is_empty() || is_learning.get() => document().set_title("lakeplan"),
        title => document().set_title(&format!("{title} · lakeplan")),
    });
    let current = |is_current: bool| is_current.then_some("page");
    view! {
        <header>
            <a class="brand" href="#"><img src="icon.svg" alt="" /> "lakeplan"</a>
            <p class="muted">"Lay out Delta and Iceberg tables so that queries scan the least"</p>
            <nav aria-label="Site">
                <a href="#" aria-current=move || current(!is_learning.get())>"Plan"</a>
                <a href="#learn" aria-current=move || current(is_learning.get())>"Learn"</a>
                <button class="plain" on:click=move |_| screen.toggle_theme()>
                    {move || if screen.dark.get() { "Light" } else { "Dark" }}
                    <span class="unseen">" theme"</span>
                </button>
            </nav>
        </header>
        <main class:dropping=is_dragging>
            <Show when=move || is_learning.get() fallback=views::Planner>
                <learn::Learn fragment />
            </Show>
        </main>
    }
}

/// The address's fragment is empty for the user's own session, or names a lesson, or is a plan.
fn follow_address(session: Session) -> RwSignal<String> {
    let read = || window().location().hash().unwrap_or_default().trim_start_matches('#').to_owned();
    let fragment = RwSignal::new(read());
    window_event_listener(ev::hashchange, move |_| {
        fragment.set(read());
        window().scroll_to_with_x_and_y(0.0, 0.0);
    });
    Effect::new(move || {
        let fragment = fragment.get();
        untrack(|| match fragment.as_str() {
            lesson if learn::is_lesson(lesson) => {}
            "" if session.source.read().is_none() || session.visiting.get() => session.restore(),
            "" => {}
            link => session.visit(link),
        });
    });
    // Opening something else leaves the link behind, or a reload would bring it back.
    let leave = move |visiting: &bool, was: Option<&bool>, _| {
        if !visiting && was == Some(&true) && !learn::is_lesson(&fragment.read_untracked()) {
            let _ = window().location().set_hash("");
        }
    };
    Effect::watch(move || session.visiting.get(), leave, false);
    fragment
}

/// The result tells whether files are being dragged over the page.
fn accept_drops(session: Session) -> RwSignal<bool> {
    let is_dragging = RwSignal::new(false);
    let files = |event: &ev::DragEvent| {
        event.data_transfer().filter(|transfer| transfer.types().includes(&"Files".into(), 0))
    };
    window_event_listener(ev::dragover, move |event| {
        if files(&event).is_some() {
            event.prevent_default();
            is_dragging.set(true);
        }
    });
    window_event_listener(ev::dragleave, move |_| is_dragging.set(false));
    window_event_listener(ev::drop, move |event| {
        is_dragging.set(false);
        if let Some(transfer) = files(&event) {
            event.prevent_default();
            let dropped = browser::dropped_files(&transfer);
            if learn::is_lesson(
                window().location().hash().unwrap_or_default().trim_start_matches('#'),
            ) {
                let _ = window().location().set_hash("");
            }
            spawn_local(async move { session.open_files(dropped.await) });
        }
    });
    is_dragging
}

/// Ctrl+Z and Ctrl+Shift+Z, except where text is being typed.
fn accept_shortcuts(session: Session) {
    window_event_listener(ev::keydown, move |event| {
        let target = event_target::<web_sys::Element>(&event);
        let typing = "textarea, input:not([type=range], [type=checkbox]), dialog *";
        let is_undo =
            (event.ctrl_key() || event.meta_key()) && event.key().eq_ignore_ascii_case("z");
        match (is_undo && target.matches(typing) != Ok(true), event.shift_key()) {
            (true, false) => session.undo(),
            (true, true) => session.redo(),
            (false, _) => {}
        }
    });
}
