//! Cards, figures and tables.

use leptos::prelude::*;

#[component]
pub fn Card(
    id: &'static str,
    title: &'static str,
    #[prop(optional)] lead: Option<&'static str>,
    #[prop(optional, into)] tools: Option<ViewFnOnce>,
    children: Children,
) -> impl IntoView {
    view! {
        <section class="card" id=id aria-label=title tabindex="-1">
            <div class="heading">
                <div>
                    <h2>{title}</h2>
                    {lead.map(|lead| view! { <p class="muted">{lead}</p> })}
                </div>
                {tools.map(|tools| view! { <div class="tools">{tools.run()}</div> })}
            </div>
            {children()}
        </section>
    }
}

/// A large number with a note that explains it.
#[component]
pub fn Figure(
    label: &'static str,
    #[prop(into)] value: Signal<String>,
    #[prop(into)] note: Signal<String>,
) -> impl IntoView {
    view! {
        <div class="figure">
            <span>{label}</span>
            <strong>{value}</strong>
            <small>{note}</small>
        </div>
    }
}

/// A table that scrolls by itself. A heading that starts with `#` is that of a column of figures.
#[component]
pub fn Grid(
    label: &'static str,
    headings: &'static [&'static str],
    children: Children,
) -> impl IntoView {
    let heading = |text: &&'static str| {
        let class = text.starts_with('#').then_some("number");
        view! { <th scope="col" class=class>{text.trim_start_matches('#')}</th> }
    };
    view! {
        <div class="grid" role="group" aria-label=label tabindex="0">
            <table>
                <thead>
                    <tr>{headings.iter().map(heading).collect_view()}</tr>
                </thead>
                <tbody>{children()}</tbody>
            </table>
        </div>
    }
}

/// Cells of figures.
pub fn cells(figures: impl Into<Vec<String>>) -> AnyView {
    let cell = |text| view! { <td class="number">{text}</td> };
    figures.into().into_iter().map(cell).collect_view().into_any()
}

/// Detail that is drawn only once it is asked for.
#[component]
pub fn More(summary: &'static str, children: ChildrenFn) -> impl IntoView {
    let open = RwSignal::new(false);
    let toggle =
        move |event| open.set(event_target::<web_sys::Element>(&event).has_attribute("open"));
    view! {
        <details class="more" on:toggle=toggle>
            <summary>{summary}</summary>
            {move || open.get().then(|| untrack(&*children))}
        </details>
    }
}

/// A share from 0 to 1, beside a figure that says the same.
#[component]
pub fn Bar(#[prop(into)] share: Signal<f64>) -> impl IntoView {
    let width = move || format!("width: {:.1}%", 100.0 * share.get().clamp(0.0, 1.0));
    view! { <span class="bar" aria-hidden="true"><span style=width /></span> }
}

#[component]
pub fn Code(label: &'static str, #[prop(into)] text: Signal<String>) -> impl IntoView {
    view! { <pre role="group" aria-label=label tabindex="0">{text}</pre> }
}
