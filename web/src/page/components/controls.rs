//! Labelled form controls.

use std::time::Duration;

use lakeplan_web::protocol::NamedBlob;
use leptos::prelude::*;
use leptos::task::spawn_local;
use web_sys::{HtmlInputElement, KeyboardEvent};

use crate::{browser, words};

/// A line of text that takes effect on Enter or on leaving it. `on_change` may refuse it with
/// a message, which is shown below.
#[component]
pub fn TextField(
    #[prop(into)] label: String,
    #[prop(into)] value: Signal<String>,
    on_change: Callback<String, Result<(), String>>,
    #[prop(optional, into)] placeholder: String,
    #[prop(optional)] hint: &'static str,
) -> impl IntoView {
    let problem = RwSignal::new(None::<String>);
    let value = Memo::new(move |_| value.get());
    Effect::watch(move || value.track(), move |_, _, _| problem.set(None), false);
    view! {
        <div class="field">
            <label>
                <span>{label}</span>
                <input
                    type="text"
                    spellcheck="false"
                    autocomplete="off"
                    placeholder=placeholder
                    prop:value=value
                    aria-invalid=move || problem.with(Option::is_some).to_string()
                    on:change=move |event| {
                        problem.set(on_change.run(event_target_value(&event).trim().into()).err());
                    }
                />
            </label>
            <small>{hint}</small>
            {move || problem.get().map(|text| view! { <small role="alert">{text}</small> })}
        </div>
    }
}

/// `value` and `on_change` speak of indexes into `options`.
#[component]
pub fn Select(
    label: &'static str,
    #[prop(into)] options: Signal<Vec<String>>,
    #[prop(into)] value: Signal<usize>,
    on_change: Callback<usize>,
) -> impl IntoView {
    let option = move |(index, text): (usize, String)| {
        view! { <option value=index prop:selected=move || value.get() == index>{text}</option> }
    };
    let change = move |event| on_change.run(event_target_value(&event).parse().unwrap_or(0));
    view! {
        <label class="field">
            <span>{label}</span>
            <select aria-label=label on:change=change>
                {move || options.get().into_iter().enumerate().map(option).collect_view()}
            </select>
        </label>
    }
}

#[component]
pub fn Slider(
    label: &'static str,
    value: RwSignal<u32>,
    #[prop(optional)] min: u32,
    max: u32,
    /// Says a value in words.
    #[prop(default = |value| value.to_string())]
    text: fn(u32) -> String,
) -> impl IntoView {
    view! {
        <label class="field slider">
            <span>{label} " " <b aria-hidden="true">{move || text(value.get())}</b></span>
            <input
                type="range"
                min=min
                max=max
                prop:value=value
                aria-valuetext=move || text(value.get())
                on:input=move |event| value.set(event_target_value(&event).parse().unwrap_or(min))
            />
        </label>
    }
}

#[component]
pub fn Check(
    #[prop(into)] label: String,
    #[prop(into)] value: Signal<bool>,
    on_change: Callback<bool>,
) -> impl IntoView {
    let change = move |event| on_change.run(event_target_checked(&event));
    view! {
        <label class="check">
            <input type="checkbox" prop:checked=value on:change=change />
            {label}
        </label>
    }
}

#[component]
pub fn Search(label: &'static str, search: RwSignal<String>) -> impl IntoView {
    view! { <input type="search" aria-label=label placeholder=label bind:value=search /> }
}

/// Lengthens a list that shows its first `limit` rows.
#[component]
pub fn ShowMore(limit: RwSignal<usize>, step: usize, total: Signal<usize>) -> impl IntoView {
    let is_whole = move || total.get() <= limit.get();
    view! {
        <button hidden=is_whole on:click=move |_| *limit.write() += step>
            "Show more of the " {move || words::number(total.get() as u64)}
        </button>
    }
}

#[component]
pub fn FilePicker(
    label: &'static str,
    on_pick: Callback<Vec<NamedBlob>>,
    #[prop(optional)] folder: bool,
    #[prop(optional)] primary: bool,
) -> impl IntoView {
    let pick = move |event| {
        let input = event_target::<HtmlInputElement>(&event);
        let files = input.files().map(|list| browser::picked_files(&list)).unwrap_or_default();
        // Otherwise picking the same file again would do nothing.
        input.set_value("");
        if !files.is_empty() {
            on_pick.run(files);
        }
    };
    let input = view! { <input type="file" class="unseen" multiple on:change=pick /> };
    view! {
        <label class="button" class:primary=primary>
            {label}
            {input.attr("webkitdirectory", folder)}
        </label>
    }
}

#[component]
pub fn CopyButton(label: &'static str, #[prop(into)] text: Signal<String>) -> impl IntoView {
    let outcome = RwSignal::new(None);
    let copy = move |_| {
        let text = text.get_untracked();
        spawn_local(async move {
            let copied = browser::copy(&text).await;
            outcome.try_set(Some(if copied { "Copied" } else { "Not copied: select the text" }));
            set_timeout(move || _ = outcome.try_set(None), Duration::from_secs(2));
        });
    };
    view! {
        <button aria-live="polite" on:click=copy>
            {move || outcome.get().unwrap_or(label)}
        </button>
    }
}

/// A button that unfolds other buttons, and folds again when one is used.
#[component]
pub fn Menu(label: &'static str, children: Children) -> impl IntoView {
    let menu = NodeRef::<leptos::html::Details>::new();
    let close = move || _ = menu.get_untracked().map(|menu| menu.remove_attribute("open"));
    let escape = move |event: KeyboardEvent| _ = (event.key() == "Escape").then(close);
    let elsewhere = window_event_listener(leptos::ev::pointerdown, move |event| {
        let target = event_target::<web_sys::Node>(&event);
        if menu.get_untracked().is_some_and(|menu| !menu.contains(Some(&target))) {
            close();
        }
    });
    on_cleanup(move || elsewhere.remove());
    view! {
        <details class="menu" node_ref=menu on:keydown=escape>
            <summary class="button">{label}</summary>
            <div on:click=move |_| close()>{children()}</div>
        </details>
    }
}
