//! A plan as dbt config: a block to paste into each model.
//!
//! What an adapter has config for is set there, and the rest becomes post-hooks on the table that
//! dbt has built. dbt pastes config into SQL as it is, so values are escaped for SQL and then for
//! Jinja.

use std::collections::BTreeMap;

use super::change::Change;
use super::quote::{Dialect, comment_lines, list};
use super::script::{heading, summary};
use super::statement::{Statement, Target, spark_field, trino_field};
use super::{Refusal, Step, delta, replace, rewrites, steps, trino};
use crate::plan::{PricedLayout, TablePlan};
use crate::stats::{Format, Table};
use crate::{Engine, LayoutKind, Name, Plan};

const THIS: &str = "{{ this }}";
/// An incremental run adds a little, and must not pay for rewriting everything.
const IF_REBUILT: &str =
    "{% if config.get('materialized') != 'incremental' or should_full_refresh() %}";

#[derive(Default)]
struct Config {
    /// Each value is Jinja.
    entries: Vec<(&'static str, String)>,
    notes: Vec<String>,
}

pub fn dbt(plan: &Plan) -> String {
    let mut intro = vec![summary(plan)];
    let models = rewrites(plan).into_iter().map(|(entry, option)| model(plan, entry, option));
    let models: String = models.collect();
    if !models.is_empty() {
        let usage = "Paste each block into its model, below any other config, and merge a key that \
                     the model sets already. Then run the model, with --full-refresh if it is \
                     incremental.";
        intro.push(usage.to_owned());
    }
    comment(&intro) + &models
}

fn model(plan: &Plan, entry: &TablePlan, option: &PricedLayout) -> String {
    let change = Change { table: &entry.table, layout: &option.layout, settings: &plan.settings };
    let mut notes = heading(entry, option).to_vec();
    let block = match config(&change) {
        Ok(config) => {
            notes.extend(config.notes.iter().cloned());
            config.block(&change)
        }
        Err(refusal) => {
            notes.push(format!("NO CONFIG: {refusal}."));
            String::new()
        }
    };
    format!("\n{}{block}", comment(&notes))
}

fn config(change: &Change) -> Result<Config, Refusal> {
    change.check()?;
    let mut config = Config::default();
    let is_delta = change.table.format == Format::Delta;
    let fields = change.partitions();
    if change.changes_partitions() {
        config.entries.push(match change.engine() {
            Engine::Trino => ("properties", map(&BTreeMap::from([trino::partitioning(change)]))),
            Engine::Athena => {
                let fields = fields.iter().map(|field| Dialect::Trino.escaped(&trino_field(field)));
                ("partitioned_by", strings(fields))
            }
            _ if is_delta => ("partition_by", columns(fields.iter().map(|field| &field.column))),
            _ => ("partition_by", strings(fields.iter().map(spark_field))),
        });
    }
    if is_delta && change.is_clustered() && change.replaces_table() {
        config.notes.push("Drop the table first: a clustered table cannot become this.".into());
    }
    match change.engine() {
        Engine::Databricks if is_delta && !change.only_compacts() => config.add_databricks(change),
        _ => config.add_hooks(change)?,
    }
    Ok(config)
}

impl Config {
    fn add_databricks(&mut self, change: &Change) {
        let keys =
            |kind| columns(change.layout.keys().iter().filter(|_| change.layout.kind == kind));
        if change.layout.kind == LayoutKind::Liquid || change.is_clustered() {
            self.entries.push(("liquid_clustered_by", keys(LayoutKind::Liquid)));
        }
        if [change.layout.kind, change.table.layout.kind].contains(&LayoutKind::Zorder) {
            self.entries.push(("zorder", keys(LayoutKind::Zorder)));
        }
        self.notes.extend(delta::upgrade_warning(change));
        let added = delta::properties(change, change.new_statistics().as_deref());
        if !added.is_empty() {
            let all = replace::own_properties(change.table).into_iter().chain(added);
            let escape = |text: String| Dialect::Spark.escaped(&text);
            let all = all.filter(|(key, _)| !key.starts_with("delta.constraints."));
            let all = all.map(|(key, value)| (escape(key), escape(value)));
            self.entries.push(("tblproperties", map(&all.collect())));
        }
    }

    fn add_hooks(&mut self, change: &Change) -> Result<(), Refusal> {
        let mut built = Table { features: Vec::new(), ..change.table.clone() };
        built.layout.partitions = change.partitions().to_vec();
        if (Change { table: &built, ..*change }).replaces_table() {
            return Err(Refusal::EngineCannotWrite(
                "dbt-spark has no config for it, so use the SQL",
            ));
        }
        let target = Target::new(&built, change.engine());
        let mut hooks = Vec::new();
        for step in steps(&built, change.layout, change.settings)? {
            match step {
                Step::Note(text) => self.notes.push(text),
                Step::Run(statement) => {
                    hooks.push(format!("\n        {},", hook(&statement, &target)))
                }
            }
        }
        self.entries.push(("post_hook", format!("[{}\n    ]", hooks.concat())));
        Ok(())
    }

    fn block(&self, change: &Change) -> String {
        let entries = self.entries.iter().map(|(key, value)| format!("    {key}={value},\n"));
        let config = format!("{{{{ config(\n{}) }}}}\n", entries.collect::<String>());
        let keys = ["partition_by", "partitioned_by", "liquid_clustered_by"];
        if !self.entries.iter().any(|(key, _)| keys.contains(key)) {
            return config;
        }
        // dbt-spark's microbatch overwrites partitions as well.
        let strategies = match change.engine() {
            Engine::Databricks => "['insert_overwrite']",
            _ => "['insert_overwrite', 'microbatch']",
        };
        format!(
            "{{% if config.get('incremental_strategy') in {strategies} %}}\n    \
             {{{{ exceptions.raise_compiler_error('lakeplan: the keys of this model decide what an \
             overwrite replaces, so they must stay') }}}}\n{{% endif %}}\n{config}"
        )
    }
}

/// dbt renders a hook once more, so any brace that is not ours is printed by an expression.
fn hook(statement: &Statement, target: &Target) -> String {
    const STAND_IN: &str = "\u{e000}";
    let sql = statement.sql(&Target { placeholder: Some(STAND_IN), ..target.clone() });
    let sql = sql.replace("(\n  ", "(").replace("\n  ", " ");
    let sql = sql.replace('{', "{{ '{' }}").replace(STAND_IN, THIS);
    let rewrites_everything = match statement {
        Statement::Optimize { zorder: keys, .. } | Statement::RewriteDataFiles { keys, .. } => {
            !keys.is_empty()
        }
        other => matches!(other, Statement::OptimizeFull | Statement::Rearrange(_)),
    };
    string(&if rewrites_everything { format!("{IF_REBUILT}{sql}{{% endif %}}") } else { sql })
}

fn comment(paragraphs: &[String]) -> String {
    let lines: Vec<_> = paragraphs.iter().flat_map(|text| comment_lines(text)).collect();
    format!("{{# {} #}}\n", lines.join("\n   "))
}

/// Jinja reads JSON's escapes.
fn string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn strings(items: impl Iterator<Item = String>) -> String {
    match list(items.map(|item| string(&item))) {
        items if items.is_empty() => "none".to_owned(),
        items => format!("[{items}]"),
    }
}

fn columns<'a>(names: impl Iterator<Item = &'a Name>) -> String {
    strings(names.map(|name| Dialect::Spark.name_if_needed(name)))
}

fn map(entries: &BTreeMap<String, String>) -> String {
    let pairs = entries.iter().map(|(key, value)| format!("{}: {}", string(key), string(value)));
    format!("{{{}}}", list(pairs))
}
