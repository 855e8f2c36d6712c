//! An exercise as a student meets it: try keys, and then reveal the answer.

use lakeplan_planner::link::envelope;
use lakeplan_planner::replay::Explanation;
use lakeplan_planner::synthetic::{ColumnRecipe, Shape};
use lakeplan_planner::units::MB;
use lakeplan_planner::{Layout, LayoutKind, Name, Settings};
use lakeplan_web::protocol::{Planned, Request};
use lakeplan_web::scenario::{self, Run, Scenario};
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Bench, ask, replay, scan_cells, settings};
use crate::components::{Check, Code, FileLegend, FileRanges, Grid, cells};
use crate::words;

pub const KIND: &str = "exercise";
pub const MAX_COLUMNS: usize = 12;
pub const MAX_QUERIES: usize = 50;
const FILE_BYTES: u64 = 256 * MB;
const ROWS_PER_FILE: u64 = 5_000_000;

/// Written into links by position: a change to its fields needs a new version of the envelope.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Exercise {
    pub title: String,
    pub table: String,
    pub files: u32,
    pub seed: u32,
    pub columns: Vec<Column>,
    /// Each with its runs a week.
    pub queries: Vec<(String, u32)>,
}

/// Whole numbers from 0.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    pub distinct: u32,
    pub spread: Spread,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Spread {
    #[default]
    Even,
    Skewed,
    Rising,
    FollowsFirst,
}

impl Spread {
    pub const ALL: [Spread; 4] =
        [Spread::Even, Spread::Skewed, Spread::Rising, Spread::FollowsFirst];

    pub fn name(self) -> &'static str {
        match self {
            Spread::Even => "even, in no order",
            Spread::Skewed => "mostly low values",
            Spread::Rising => "rising as loaded",
            Spread::FollowsFirst => "in step with the first column",
        }
    }
}

impl Exercise {
    pub fn fragment(&self) -> String {
        envelope::seal(KIND, self)
    }

    pub fn setting(&self) -> (Scenario, Settings) {
        let column = |column: &Column| {
            let distinct = column.distinct.into();
            let shape = match column.spread {
                Spread::Even => Shape::Uniform { distinct },
                Spread::Skewed => Shape::Zipf { distinct, exponent: 1.1 },
                Spread::Rising => Shape::Rising { distinct },
                Spread::FollowsFirst => Shape::Follows { column: 0, distinct, lag: distinct / 50 },
            };
            ColumnRecipe::new(&column.name, "long", shape)
        };
        let (files, columns) = (u64::from(self.files), self.columns.iter().map(column).collect());
        let mut table =
            scenario::table(&self.table, files * ROWS_PER_FILE, files * FILE_BYTES, files, columns);
        table.seed = self.seed.into();
        let runs = self.queries.iter().map(|(sql, count)| Run::new(sql, *count)).collect();
        // The question is which keys scan least, so the rewrite is free.
        let free = Settings { rewrite_price: 0.0, storage_price: 0.0, ..settings(FILE_BYTES) };
        (Scenario { tables: vec![table], runs }, free)
    }
}

pub fn listing(runs: &[Run]) -> String {
    let line = |run: &Run| format!("{}  -- {}", run.sql, words::counted(run.count, "run"));
    runs.iter().map(line).collect::<Vec<_>>().join("\n")
}

pub fn open(fragment: &str) -> AnyView {
    let problem = match envelope::unseal::<Exercise>(KIND, fragment) {
        Ok(exercise)
            if exercise.columns.len() <= MAX_COLUMNS && exercise.queries.len() <= MAX_QUERIES =>
        {
            return view! { <Sheet exercise /> }.into_any();
        }
        Ok(_) => format!("an exercise has at most {MAX_COLUMNS} columns and {MAX_QUERIES} queries"),
        Err(error) => error.to_string(),
    };
    view! {
        <h1>"Exercise"</h1> <p class="note problem" role="alert">{words::sentence(&problem)}</p>
    }
    .into_any()
}

#[component]
fn Sheet(exercise: Exercise) -> impl IntoView {
    let setting = StoredValue::new(exercise.setting());
    let (keys, revealed) = (RwSignal::new(Vec::<Name>::new()), RwSignal::new(false));
    let solution = ask::<Planned>(
        move || revealed.get().then(|| setting.get_value()),
        |_, choices| Request::Plan(choices),
    );
    let advised = Memo::new(move |_| {
        solution.read(|plan| {
            Some(plan.0.as_ref()?.tables.first()?.choice().map(|best| best.layout.clone()))
        })
    });
    let tried = RwSignal::new(Vec::<Layout>::new());
    let answer = replay(
        move || setting.get_value(),
        move || {
            [None]
                .into_iter()
                .chain(tried.get().into_iter().chain(advised.get().flatten()).map(Some))
                .collect()
        },
    );
    let try_keys = move |_| {
        let layout = Layout::new(LayoutKind::Liquid, keys.get_untracked());
        tried.update(|tried| tried.retain(|earlier| *earlier != layout));
        tried.write().push(layout);
    };
    let key = move |column: &Column| {
        let name = StoredValue::new(Name::from(column.name.as_str()));
        let on_change = Callback::new(move |on: bool| {
            keys.write().retain(|key| *key != *name.read_value());
            keys.write().extend(on.then(|| name.get_value()));
        });
        let value = Signal::derive(move || keys.read().contains(&name.read_value()));
        view! {
            <tr>
                <td><Check label=column.name.clone() value on_change /></td>
                {cells([
                    format!("0 to {}", words::number(column.distinct.saturating_sub(1).into())),
                ])}
                <td>{column.spread.name()}</td>
            </tr>
        }
    };
    let columns = exercise.columns.iter().map(key).collect_view();
    let rows = move || {
        answer.read(|all| {
            let most = all.iter().map(|one| one.scan_bytes_after).max().unwrap_or(0);
            let row = |(index, one): (usize, &Explanation)| {
                let is_best_kept = index == 0 && advised.get() == Some(None);
                let is_answer = index > tried.read().len() || is_best_kept;
                let whose = if index == 0 { "today" } else { "your try" };
                view! {
                    <tr class:lit=is_answer>
                        {scan_cells(one, most)}
                        {cells([words::change(one.scan_bytes_before, one.scan_bytes_after)])}
                        <td>{if is_answer { "the answer" } else { whose }}</td>
                    </tr>
                }
            };
            all.iter().enumerate().map(row).collect_view()
        })
    };
    let latest =
        Memo::new(move |_| answer.read(|all| all.last().map(super::after)).unwrap_or_default());
    view! {
        <h1>{exercise.title.clone()}</h1>
        <p>
            "The table "
            <code>{exercise.table.clone()}</code>
            " has "
            {words::counted(exercise.files, "file")}
            ". Which clustering keys, up to four, make these queries scan the least?"
        </p>
        <Bench answer>
            <Code
                label="The queries"
                text=setting.with_value(|(scenario, _)| listing(&scenario.runs))
            />
            <Grid label="Columns" headings=&["Use as a key", "#Values", "Spread"]>{columns}</Grid>
            <div class="tools">
                <button
                    class="primary"
                    disabled=move || !(1..=4).contains(&keys.read().len())
                    on:click=try_keys
                >
                    "Try these keys"
                </button>
                <button disabled=revealed on:click=move |_| revealed.set(true)>
                    "Reveal the answer"
                </button>
            </div>
            <Grid label="Results" headings=&["Layout", "Scanned", "#Against today", "Whose"]>
                {rows}
            </Grid>
            <FileRanges title="The last layout, under the query that gains most" picture=latest />
            <FileLegend />
        </Bench>
    }
}
