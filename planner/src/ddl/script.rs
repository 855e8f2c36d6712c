//! A plan as a SQL script.

use serde::Serialize;

use super::quote::{Dialect, comment_lines};
use super::statement::{Addressing, Target};
use super::{Step, rewrites, steps};
use crate::plan::{PricedLayout, TablePlan};
use crate::stats::{Format, Table};
use crate::units::format_bytes;
use crate::{Engine, Name, Plan};

/// One table's part of a script.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Section {
    pub name: Name,
    /// Each without a closing semicolon.
    pub statements: Vec<String>,
    /// Why there are none.
    pub refusal: Option<String>,
    /// The statements with their comments, as the script has them.
    #[serde(skip)]
    pub text: String,
}

pub fn script(plan: &Plan) -> String {
    script_for(plan, Addressing::Name)
}

pub fn script_for(plan: &Plan, addressing: Addressing) -> String {
    let body: String =
        sections(plan, addressing).iter().map(|section| format!("\n{}", section.text)).collect();
    let mut script = comment(&summary(plan));
    if !body.is_empty() {
        script += &comment("Run it in order, in one session, and stop at the first error.");
    }
    // Spark fills in ${name} even inside a quoted name.
    if body.contains("${") && Dialect::of(plan.settings.engine) == Dialect::Spark {
        script += "SET spark.sql.variable.substitute = false;\n";
    }
    script + &body
}

pub fn sections(plan: &Plan, addressing: Addressing) -> Vec<Section> {
    let rewrites = rewrites(plan).into_iter();
    rewrites.map(|(entry, option)| section(plan, entry, option, addressing)).collect()
}

fn section(
    plan: &Plan,
    entry: &TablePlan,
    option: &PricedLayout,
    addressing: Addressing,
) -> Section {
    let table = addressed(&entry.table, plan.settings.engine, addressing);
    let target = Target::new(&table, plan.settings.engine);
    let mut settings = plan.settings.clone();
    if settings.may_replace(&entry.table.name) {
        settings.allow_replace.push(table.name.clone());
    }
    let mut text = heading(entry, option).map(|text| comment(&text)).concat();
    let steps = steps(&table, &option.layout, &settings);
    let refusal = steps.as_ref().err().map(ToString::to_string);
    text.extend(refusal.iter().map(|why| comment(&format!("NO STATEMENT: {why}."))));
    let mut statements = Vec::new();
    for step in steps.unwrap_or_default() {
        match step {
            Step::Note(note) => text += &comment(&note),
            Step::Run(statement) => {
                let sql = statement.sql(&target);
                text += &format!("{sql};\n");
                statements.push(sql);
            }
        }
    }
    Section { name: entry.name.clone(), statements, refusal, text }
}

fn addressed(table: &Table, engine: Engine, addressing: Addressing) -> Table {
    let can_use_path = table.format == Format::Delta && Dialect::of(engine) == Dialect::Spark;
    match table.location.as_ref().filter(|_| addressing == Addressing::Path && can_use_path) {
        Some(location) => Table { name: Name::new(["delta", location]), ..table.clone() },
        None => table.clone(),
    }
}

fn comment(text: &str) -> String {
    comment_lines(text).iter().map(|line| format!("-- {line}\n")).collect()
}

pub(super) fn summary(plan: &Plan) -> String {
    let engine = match plan.settings.engine {
        Engine::Spark => "Spark 4",
        Engine::Spark3 => "Spark 3.5 with Delta 3.2.1 or later",
        Engine::Databricks => "Databricks Runtime 16.0 or later",
        Engine::Trino => "Trino",
        Engine::Athena => "Athena",
        Engine::Duckdb => "DuckDB",
    };
    match rewrites(plan).len() {
        0 => format!("lakeplan, for {engine}: every table is best kept as it is."),
        count => format!(
            "lakeplan, for {engine}: rewrite {count} of {} tables ({}). The queries in the log \
             would scan {} instead of {}.",
            plan.tables.len(),
            format_bytes(plan.rewrite_bytes),
            format_bytes(plan.scan_bytes_after),
            format_bytes(plan.scan_bytes_before),
        ),
    }
}

/// The move, its gain and cost, and the maintenance that they assume.
pub(super) fn heading(entry: &TablePlan, option: &PricedLayout) -> [String; 3] {
    let files =
        option.layout.file_bytes.map(|bytes| format!(", in files of {}", format_bytes(bytes)));
    let payback = option.payback_days.map(|days| match days.ceil() {
        ..=1.0 => ", paid back within a day".to_owned(),
        days => format!(", paid back in {days} days"),
    });
    let maintenance = match option.maintenance_days {
        None => "none assumed, since no writes are known".to_owned(),
        Some(days) => format!(
            "optimize it again every {}, which rewrites about {} a week",
            if days == 1 { "day".to_owned() } else { format!("{days} days") },
            format_bytes(option.upkeep_bytes),
        ),
    };
    [
        format!("{}: {}{}", entry.name, option.layout, files.unwrap_or_default()),
        format!(
            "Gain: scans {} instead of {}. Cost: rewrites {}{}.",
            format_bytes(option.scan_bytes),
            format_bytes(entry.scan_bytes_before),
            format_bytes(option.rewrite_bytes),
            payback.unwrap_or_default(),
        ),
        format!("Maintenance: {maintenance}."),
    ]
}
