//! Why one table gets its advice: the layouts that were priced, and what each query makes of one.

use lakeplan_planner::plan::{PricedLayout, TablePlan};
use lakeplan_planner::replay::{Explanation, FilePicture, TemplateChange};
use lakeplan_planner::settings::Pin;
use lakeplan_planner::{Layout, LayoutKind, Name};
use lakeplan_web::protocol::Request;
use leptos::prelude::*;

use super::queries::query_button;
use super::tables;
use crate::components::{Check, Cuts, FileLegend, FileRanges, Grid, Picture, TextField, cells};
use crate::session::{Selection, Session, session};
use crate::words::{self, bytes};

#[component]
pub fn Why() -> impl IntoView {
    let session = session();
    let table = session.derive(move |plan| {
        let focused =
            session.focus.with(|name| plan.tables.iter().find(|t| Some(&t.name) == name.as_ref()));
        focused.or_else(|| plan.tables.get(*tables::by_promise(plan).first()?)).cloned()
    });
    let read = move |text: fn(&TablePlan) -> String| move || table.read().as_ref().map(text);
    let name =
        Memo::new(move |_| table.read().as_ref().map(|t| t.name.clone()).unwrap_or_default());
    // A runner-up that the user has asked to see, in place of the advice.
    let previewed = RwSignal::new(None::<usize>);
    let options =
        Memo::new(move |_| table.read().as_ref().map(|t| t.options.clone()).unwrap_or_default());
    Effect::new(move || {
        options.track();
        previewed.set(None);
    });
    let chosen = Memo::new(move |_| table.read().as_ref().and_then(|table| table.chosen));
    let shown = Memo::new(move |_| previewed.get().or(chosen.get()).unwrap_or(0));
    let rows = move || {
        let before =
            table.with_untracked(|table| table.as_ref().map_or(0, |t| t.scan_bytes_before));
        let row = |(index, option): (usize, PricedLayout)| {
            let verdict = move || match option.ruled_out {
                _ if chosen.get() == Some(index) => "chosen",
                Some(reason) => words::objection(reason),
                None if chosen.get().is_some_and(|chosen| chosen < index) => "gains less",
                None => "over budget",
            };
            view! {
                <tr class:lit=move || shown.get() == index && session.has_inputs()>
                    <td>
                        <button class="plain" on:click=move |_| previewed.set(Some(index))>
                            <code>{words::layout(&option.layout)}</code>
                        </button>
                        <small>{files(&option)}</small>
                    </td>
                    <td class="number">
                        {words::change(before, option.scan_bytes)}
                        <small>{words::range(option.scan_bytes_range)}</small>
                    </td>
                    {cells([
                        bytes(option.rewrite_bytes),
                        bytes(option.upkeep_bytes),
                        words::payback(option.payback_days),
                        words::signed_bytes(option.npv_bytes),
                    ])}
                    <td>{verdict}</td>
                </tr>
            }
        };
        options.get().into_iter().enumerate().map(row).collect_view()
    };
    let layout =
        Memo::new(move |_| options.read().get(shown.get()).map(|option| option.layout.clone()));
    let lacks_cuts = move || {
        layout.read().as_ref().is_some_and(|l| l.kind == LayoutKind::Fitted && l.cuts.is_none())
    };
    view! {
        <section class="card" id="why" aria-label="Why" tabindex="-1">
            <h2>"Why: " {read(|table| table.name.to_string())}</h2>
            <p>{read(|table| words::sentence(&table.reason))}</p>
            <p class="muted">{read(today)}</p>
            {move || {
                let why = table.read().as_ref().and_then(|table| table.unconfirmed.clone());
                why.map(|why| view! {
                    <p class="note warning">"Unconfirmed. " {words::sentence(&why)}</p>
                })
            }}
            <Show when=move || !options.read().is_empty()>
                <h3>"Layouts that were priced"</h3>
                <Grid
                    label="Layouts"
                    headings=&[
                        "Layout",
                        "#Scans",
                        "#Rewrite",
                        "#Upkeep a week",
                        "#Pays back in",
                        "#Net gain",
                        "Verdict",
                    ]
                >
                    {rows}
                </Grid>
            </Show>
            <Cuts layout />
            <Show when=lacks_cuts>
                <p class="note">
                    "The cuts are values from the table, so a link leaves them out. Ask for \
                     plan.json to see them, or to carry this layout out."
                </p>
            </Show>
            <Show when=move || session.has_inputs()>
                <Overrides name />
                <Evidence name layout />
            </Show>
        </section>
    }
}

fn today(table: &TablePlan) -> String {
    let files =
        table.table.file_count.map(|files| format!(" in {}", words::counted(files, "file")));
    format!(
        "Today: {}{}, {}. Priced from {}.",
        bytes(table.table.bytes),
        files.unwrap_or_default(),
        words::layout(&table.table.layout),
        words::level(table.level),
    )
}

fn files(option: &PricedLayout) -> String {
    let size = option.layout.file_bytes.map(|size| format!(" of {}", bytes(size)));
    let recent = option.layout.from_partition.as_ref().map_or("", |_| ", recent partitions only");
    format!("{}{}{recent}", words::counted(option.files, "file"), size.unwrap_or_default())
}

/// `None` lets the planner choose again, and `Some(None)` keeps the table as it is.
fn set_pin(session: Session, table: Name, pin: Option<Option<Layout>>) {
    session.focus.set(Some(table.clone()));
    session.change(|choices| {
        choices.settings.pins.retain(|pin| pin.table != table);
        choices.settings.pins.extend(pin.map(|layout| Pin { table, layout }));
    });
}

#[component]
fn Overrides(name: Memo<Name>) -> impl IntoView {
    let session = session();
    let pin = Memo::new(move |_| {
        let choices = session.choices.read();
        choices
            .settings
            .pins
            .iter()
            .find(|pin| pin.table == *name.read())
            .map(|pin| pin.layout.clone())
    });
    let keys = Signal::derive(move || {
        pin.get().flatten().map(|l| words::typed_layout(&l)).unwrap_or_default()
    });
    let try_keys = Callback::new(move |text: String| {
        let name = name.get_untracked();
        let layout = (!text.is_empty()).then(|| text.parse::<Layout>()).transpose();
        let layout = layout.map_err(|error| error.to_string())?;
        let table =
            untrack(|| session.read(|plan| plan.tables.iter().find(|t| t.name == name).cloned()));
        layout.iter().zip(table).try_for_each(|(layout, table)| check_columns(layout, &table))?;
        set_pin(session, name, layout.map(Some));
        Ok(())
    });
    let hold =
        Callback::new(move |on: bool| set_pin(session, name.get_untracked(), on.then_some(None)));
    let may_replace = Signal::derive(move || {
        session.choices.read().settings.allow_replace.contains(&name.read())
    });
    let allow = Callback::new(move |on: bool| {
        let name = name.get_untracked();
        session.focus.set(Some(name.clone()));
        session.change(|choices| {
            choices.settings.allow_replace.retain(|table| *table != name);
            choices.settings.allow_replace.extend(on.then_some(name));
        });
    });
    view! {
        <div class="overrides">
            <TextField
                label="Try your own keys"
                placeholder="a, b   or   zorder(a, b)"
                value=keys
                on_change=try_keys
            />
            <Check
                label="Pin it as it is"
                value=Signal::derive(move || pin.get() == Some(None))
                on_change=hold
            />
            <Check
                label="Allow replacing it (new id; its streams stop)"
                value=may_replace
                on_change=allow
            />
        </div>
    }
}

fn check_columns(layout: &Layout, table: &TablePlan) -> Result<(), String> {
    let mut named =
        layout.columns.iter().chain(layout.partitions.iter().map(|field| &field.column));
    let Some(unknown) = named.find(|name| table.table.column(name).is_none()) else {
        return Ok(());
    };
    let known =
        lakeplan_planner::name::joined(table.table.columns.iter().map(|column| &column.name));
    Err(format!("`{}` has no column `{unknown}`; choose from: {known}", table.name))
}

/// The table's files before and after, and the queries that gain and lose.
#[component]
fn Evidence(name: Memo<Name>, layout: Memo<Option<Layout>>) -> impl IntoView {
    let session = session();
    let answer = session.worker.follow::<Vec<Explanation>>(move || {
        let (table, layouts) = (name.get(), vec![layout.get()]);
        session.question(|choices| Request::Explain { choices, table, layouts })
    });
    let explanation = Memo::new(move |_| answer.read(|all| all.first().cloned()));
    let is_selected = move |id: &str| session.selection.get() == Some(Selection::Query(id.into()));
    let drawn = Memo::new(move |_| {
        explanation.read().as_ref().map(|all| Picture::telling(all, is_selected))
    });
    let picture = move |side: fn(&Explanation) -> &FilePicture| {
        Memo::new(move |_| {
            let picture =
                |all: &Explanation| Picture::new(all, side(all), drawn.get().unwrap_or(0));
            explanation.read().as_ref().map(picture).unwrap_or_default()
        })
    };
    let (before, after) = (picture(|all| &all.before), picture(|all| &all.after));
    let row = move |(index, change): (usize, TemplateChange)| {
        let (id, before, after) =
            (change.id.clone(), change.scan_bytes_before, change.scan_bytes_after);
        view! {
            <tr class:lit=move || is_selected(&id)>
                <td>
                    {query_button(change.id, change.sql)}
                    <small hidden=move || drawn.get() != Some(index)>"Shown in the picture"</small>
                </td>
                {cells([words::number(change.runs), bytes(before), bytes(after)])}
                <td class="number" class:gain={after < before} class:loss={after > before}>
                    {words::change(before, after)}
                </td>
            </tr>
        }
    };
    let queries = Memo::new(move |_| {
        explanation.read().as_ref().map(|all| all.templates.clone()).unwrap_or_default()
    });
    let title = Signal::derive(move || {
        explanation
            .read()
            .as_ref()
            .map(|all| format!("With {}", words::layout(&all.layout)))
            .unwrap_or_default()
    });
    view! {
        <div aria-busy=move || answer.pending.get().to_string()>
            {move || {
                answer.problem.get().map(|text| view! {
                    <p class="note">{words::sentence(&text)}</p>
                })
            }}
            <Show when=move || !before.read().columns.is_empty()>
                <h3>"Its files, and those that one query reads"</h3>
                <p class="muted">
                    "Each line is a file, from its least value to its greatest. Short lines can be \
                     skipped. Select a query below to light up its files."
                </p>
                <div class="pair">
                    <FileRanges title="Today" picture=before />
                    <Show when=move || layout.read().is_some()>
                        <FileRanges title picture=after />
                    </Show>
                </div>
                <FileLegend />
            </Show>
            <Show when=move || !queries.read().is_empty()>
                <h3>"Queries that gain, and those that lose"</h3>
                <Grid
                    label="Queries on this table"
                    headings=&["Query", "#Runs", "#Today", "#After", "#Change"]
                >
                    {move || queries.get().into_iter().enumerate().map(row).collect_view()}
                </Grid>
            </Show>
        </div>
    }
}
