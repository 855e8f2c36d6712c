//! The settings that a plan is made under.

use std::str::FromStr;

use lakeplan_planner::settings::{Budget, Method, Metric};
use lakeplan_planner::units::parse_bytes;
use lakeplan_planner::{Engine, Settings};
use leptos::prelude::*;

use crate::components::{Card, More, Select, TextField};
use crate::session::session;
use crate::words;

#[component]
pub fn WhatIf() -> impl IntoView {
    let session = session();
    let schema = Signal::derive(move || session.choices.with(|choices| choices.schema.clone()));
    let set_schema = Callback::new(move |text| {
        session.change(|choices| choices.schema = text);
        Ok(())
    });
    view! {
        <Card id="what-if" title="What if">
            <div class="fields">
                {choice("Engine", Engine::ALL, words::engine, |s| &mut s.engine)}
                {choice("Method", Method::ALL, words::method, |s| &mut s.method)}
                {choice("Count", Metric::ALL, words::metric, |s| &mut s.metric)}
                {typed("File size", "best for each", None, |s| &mut s.file_bytes, OPTIONAL_SIZE)}
                {typed("Budget", "no limit", None, |s| &mut s.budget, BUDGET)}
                {typed("Horizon, weeks", "", None, |s| &mut s.horizon, WEEKS)}
            </div>
            <More summary="Prices and more">
                <div class="fields">
                    {typed(
                        "Rewrite price",
                        "",
                        Some("A byte rewritten, in bytes scanned"),
                        |s| &mut s.rewrite_price,
                        PRICE,
                    )}
                    {typed(
                        "Storage price",
                        "",
                        Some("A byte of growth, in bytes scanned"),
                        |s| &mut s.storage_price,
                        PRICE,
                    )}
                    {typed("Discount", "", Some("A week; 0.1 is 10%"), |s| &mut s.discount, PRICE)}
                    {typed(
                        "Storage budget",
                        "no limit",
                        Some("How much the tables may grow"),
                        |s| &mut s.storage_budget,
                        BUDGET,
                    )}
                    {typed(
                        "Cube size",
                        "",
                        Some("What Liquid Clustering orders in one go"),
                        |s| &mut s.cube_bytes,
                        SIZE,
                    )}
                    <TextField
                        label="Default schema"
                        placeholder="catalog.schema"
                        hint="For table names that have none"
                        value=schema
                        on_change=set_schema
                    />
                </div>
            </More>
        </Card>
    }
}

type Field<T> = fn(&mut Settings) -> &mut T;

/// How a setting is written and read.
struct Form<T> {
    write: fn(T) -> String,
    read: fn(&str) -> Result<T, String>,
}

const SIZE: Form<u64> = Form { write: words::bytes, read: size };
const OPTIONAL_SIZE: Form<Option<u64>> = Form {
    write: |size| size.map(words::bytes).unwrap_or_default(),
    read: |text| (!text.is_empty()).then(|| size(text)).transpose(),
};
const BUDGET: Form<Option<Budget>> = Form {
    write: |budget| budget.map(|budget| budget.to_string()).unwrap_or_default(),
    read: |text| (!text.is_empty()).then(|| text.parse()).transpose().map_err(|e| format!("{e}")),
};
const WEEKS: Form<u32> = Form {
    write: |weeks| weeks.to_string(),
    read: |text| number(text, |weeks| *weeks > 0, "a whole number of weeks, 1 or more"),
};
const PRICE: Form<f64> = Form {
    write: |price| price.to_string(),
    read: |text| number(text, |n: &f64| n.is_finite() && *n >= 0.0, "a number, 0 or more"),
};

fn size(text: &str) -> Result<u64, String> {
    match parse_bytes(text) {
        Ok(0..1024) => Err(format!("`{text}` is under a kilobyte; add a unit, as in 128MB")),
        size => size.map_err(|error| error.to_string()),
    }
}

fn number<T: FromStr>(text: &str, is_fine: fn(&T) -> bool, wanted: &str) -> Result<T, String> {
    text.parse().ok().filter(is_fine).ok_or_else(|| format!("Write {wanted}."))
}

fn current<T: Copy>(field: Field<T>) -> impl Fn() -> T + Copy {
    let session = session();
    move || *field(&mut session.choices.with(|choices| choices.settings.clone()))
}

fn choice<T: Copy + PartialEq + Sync>(
    label: &'static str,
    all: &'static [T],
    name: fn(T) -> &'static str,
    field: Field<T>,
) -> impl IntoView {
    let (session, now) = (session(), current(field));
    let options: Vec<_> = all.iter().map(|option| name(*option).to_owned()).collect();
    let value = Memo::new(move |_| all.iter().position(|option| *option == now()).unwrap_or(0));
    let on_change = Callback::new(move |index: usize| {
        session.change(|choices| *field(&mut choices.settings) = all[index]);
    });
    view! { <Select label options value on_change /> }
}

fn typed<T: Copy + 'static>(
    label: &'static str,
    placeholder: &'static str,
    hint: Option<&'static str>,
    field: Field<T>,
    Form { write, read }: Form<T>,
) -> impl IntoView {
    let (session, now) = (session(), current(field));
    let on_change = Callback::new(move |text: String| {
        read(&text).map(|value| session.change(|choices| *field(&mut choices.settings) = value))
    });
    view! {
        <TextField label placeholder
            hint=hint.unwrap_or_default()
            value=Signal::derive(move || write(now())) on_change
        />
    }
}
