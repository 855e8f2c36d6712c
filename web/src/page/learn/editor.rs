//! Where a teacher writes an exercise.

use lakeplan_web::protocol::{Overview, Request};
use leptos::prelude::*;

use super::exercise::{Column, Exercise, MAX_COLUMNS, MAX_QUERIES, Spread};
use super::{Bench, ask};
use crate::components::{CopyButton, Select, TextField};
use crate::{browser, words};

thread_local! {
    /// The draft outlives a visit to its own preview.
    static DRAFT: ArcRwSignal<Exercise> = ArcRwSignal::new(first_draft());
}

type Draft = RwSignal<Exercise>;

pub fn lesson() -> AnyView {
    let draft: Draft = DRAFT.with(|draft| draft.clone().into());
    let answer = ask::<Overview>(
        move || Some(draft.read().setting()),
        |_, choices| Request::Survey(choices),
    );
    let complaints = move || {
        let complaint = |skipped: &lakeplan_planner::workload::Skipped| {
            view! {
                <p class="note warning">
                    {words::sentence(&skipped.reason)}
                    " "
                    <code>{skipped.example.clone()}</code>
                </p>
            }
        };
        answer.read(|overview| {
            let coverage = &overview.analysis.queries;
            coverage.skipped.iter().chain(&coverage.partial).map(complaint).collect_view()
        })
    };
    let address =
        Signal::derive(move || format!("{}#{}", browser::page_address(), draft.read().fragment()));
    let columns = Memo::new(move |_| draft.read().columns.len());
    let queries = Memo::new(move |_| draft.read().queries.len());
    let add_column = move |_| {
        let name = format!("column_{}", columns.get_untracked() + 1);
        draft.write().columns.push(Column { name, distinct: 1000, ..Column::default() });
    };
    let add_query = move |_| {
        draft.update(|draft| draft.queries.push((format!("SELECT * FROM {}", draft.table), 10)))
    };
    view! {
        <p>
            "Describe a table and some queries, and share the link. Everyone who opens it gets the \
             same rows from the seed, tries keys, and then reveals what the planner chose."
        </p>
        <Bench answer>
            <div class="fields">
                {text("Title", draft, |draft| Some(&mut draft.title))}
                {text("Table", draft, |draft| Some(&mut draft.table))}
                {number("Files", 2..=1000, draft, |draft| Some(&mut draft.files))}
                {number("Seed", 0..=u32::MAX, draft, |draft| Some(&mut draft.seed))}
            </div>
            <h2 class="caption">"Columns, of whole numbers from 0"</h2>
            <For
                each=move || 0..columns.get()
                key=|index| *index
                children=move |index| column(draft, index)
            />
            <button disabled=move || columns.get() == MAX_COLUMNS on:click=add_column>
                "Add a column"
            </button>
            <h2 class="caption">"Queries"</h2>
            <For
                each=move || 0..queries.get()
                key=|index| *index
                children=move |index| query(draft, index)
            />
            <button disabled=move || queries.get() == MAX_QUERIES on:click=add_query>
                "Add a query"
            </button>
            <div aria-live="polite">{complaints}</div>
            <h2 class="caption">"Share it"</h2>
            <div class="tools">
                <a class="button primary" href=address>"Open it as a student"</a>
                <CopyButton label="Copy the link" text=address />
            </div>
        </Bench>
    }
    .into_any()
}

fn first_draft() -> Exercise {
    let column = |name: &str, distinct, spread| Column { name: name.into(), distinct, spread };
    Exercise {
        title: "Which keys for the rides table?".into(),
        table: "rides".into(),
        files: 64,
        seed: 1,
        columns: vec![
            column("day", 365, Spread::Rising),
            column("driver", 50_000, Spread::Even),
            column("rating", 5, Spread::Even),
        ],
        queries: vec![
            ("SELECT * FROM rides WHERE rating >= 1".into(), 200),
            ("SELECT * FROM rides WHERE driver = 12345".into(), 80),
            ("SELECT * FROM rides WHERE day BETWEEN 300 AND 306".into(), 60),
        ],
    }
}

fn column(draft: Draft, index: usize) -> impl IntoView {
    let spread =
        move || draft.read().columns.get(index).map(|column| column.spread as usize).unwrap_or(0);
    let set_spread =
        Callback::new(move |at: usize| draft.write().columns[index].spread = Spread::ALL[at]);
    view! {
        <div class="row">
            {text("Column", draft, move |draft| Some(&mut draft.columns.get_mut(index)?.name))}
            {number(
                "Distinct values",
                1..=u32::MAX,
                draft,
                move |draft| Some(&mut draft.columns.get_mut(index)?.distinct),
            )}
            <Select
                label="Spread"
                options=Spread::ALL.map(|s| s.name().to_owned()).to_vec()
                value=Signal::derive(spread)
                on_change=set_spread
            />
            <button on:click=move |_| drop(draft.write().columns.remove(index))>"Remove"</button>
        </div>
    }
}

fn query(draft: Draft, index: usize) -> impl IntoView {
    view! {
        <div class="row query">
            {text("SQL", draft, move |draft| Some(&mut draft.queries.get_mut(index)?.0))}
            {number(
                "Runs a week",
                1..=1_000_000,
                draft,
                move |draft| Some(&mut draft.queries.get_mut(index)?.1),
            )}
            <button on:click=move |_| drop(draft.write().queries.remove(index))>"Remove"</button>
        </div>
    }
}

fn text(label: &'static str, draft: Draft, place: impl Place<String>) -> AnyView {
    field(label, draft, place, |text| {
        Some(text).filter(|text| !text.is_empty()).ok_or("Write something.".into())
    })
}

fn number(
    label: &'static str,
    range: std::ops::RangeInclusive<u32>,
    draft: Draft,
    place: impl Place<u32>,
) -> AnyView {
    field(label, draft, place, move |text| {
        let number = text.parse().ok().filter(|number| range.contains(number));
        number.ok_or_else(|| {
            format!("Write a whole number from {} to {}.", range.start(), range.end())
        })
    })
}

/// Where in the draft a value lives, unless its row has just been removed.
trait Place<T>: Fn(&mut Exercise) -> Option<&mut T> + Copy + Send + Sync + 'static {}
impl<T, F: Fn(&mut Exercise) -> Option<&mut T> + Copy + Send + Sync + 'static> Place<T> for F {}

fn field<T: ToString>(
    label: &'static str,
    draft: Draft,
    place: impl Place<T>,
    read: impl Fn(String) -> Result<T, String> + Send + Sync + 'static,
) -> AnyView {
    let value = Signal::derive(move || {
        place(&mut draft.get()).map(|value| value.to_string()).unwrap_or_default()
    });
    let on_change = Callback::new(move |text| {
        read(text).map(|new| draft.update(|draft| _ = place(draft).map(|value| *value = new)))
    });
    view! { <TextField label value on_change /> }.into_any()
}
