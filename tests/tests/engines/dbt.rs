//! Exported config, pasted into models that dbt builds.

use std::fs;

use lakeplan_planner::stats::Format;
use lakeplan_planner::{Engine, Layout, Settings, ddl};
use lakeplan_tests::spark::cache;
use serde_json::json;

use crate::shell::{Rows, Shell, other_engine};
use crate::subject::{Subject, five_cuts, layout, outline, overlap, plan_of, rows};

const TABLE: &str = "materialized='table'";
const OVERWRITE: &str = "materialized='incremental', incremental_strategy='insert_overwrite'";
const DELTA: &str = "{+file_format: delta, +tblproperties: {delta.columnMapping.mode: name}}";
/// Delta 3.2.1 cannot replace a table from a query on Spark 3.5.7, which is how dbt makes one.
const PLAIN_CREATE: &str = "{% macro create_table_as(temporary, relation, code, language='sql') %}\
    {{ dbt.create_table_as(temporary, relation, code, language) | replace(' or replace', '') }}\
    {% endmacro %}";

/// A name, the engine that it was planned for, its own config and the planned layout.
type Model<'a> = (&'a str, Engine, &'a str, Layout);

/// Builds the models in `schema`. Returns the name, status and message of each.
fn build(shell: &mut Shell, schema: &str, format: Format, models: &[Model]) -> Rows {
    let project = shell.folder().join(format!("dbt-{schema}"));
    let write = |name: &str, text: String| {
        fs::create_dir_all(project.join(name).parent().unwrap()).unwrap();
        fs::write(project.join(name), text).unwrap()
    };
    let (usual, connection) = match (shell.engine, format) {
        (Engine::Trino, _) => {
            let place =
                format!("host: 127.0.0.1, port: {}, database: ice, schema: built", shell.port);
            ("{}", format!("type: trino, user: test, {place}"))
        }
        (_, format) => (
            if format == Format::Delta { DELTA } else { "{+file_format: iceberg}" },
            format!("type: spark, method: session, host: none, schema: {schema}"),
        ),
    };
    write("dbt_project.yml", format!("{{name: test, profile: test, models: {usual}}}"));
    write("profiles.yml", format!("test: {{target: t, outputs: {{t: {{{connection}}}}}}}"));
    if shell.engine == Engine::Spark3 {
        write("macros/create.sql", PLAIN_CREATE.into());
    }
    for (name, engine, config, wanted) in models {
        let table = outline(&format!("{schema}.{name}"), format);
        let settings = Settings {
            engine: *engine,
            allow_replace: vec![table.name.clone()],
            ..Settings::default()
        };
        let block = ddl::dbt(&plan_of(&table, wanted, &settings));
        assert!(!block.contains("NO CONFIG"), "{block}");
        write(
            &format!("models/{name}.sql"),
            format!("{{{{ config({config}) }}}}\n{block}\n{}", rows(shell.engine)),
        );
    }
    let outcomes = shell.ask("dbt", project.to_str().unwrap()).unwrap();
    assert_eq!(outcomes.len(), models.len());
    outcomes
}

/// The model holds every row, in files that follow its layout's first column.
fn assert_built<'a>(
    shell: &'a mut Shell,
    schema: &str,
    format: Format,
    model: Model,
) -> Subject<'a> {
    let (name, first) = (model.0, model.3.columns[0].clone());
    let outcome = build(shell, schema, format, &[model]).remove(0);
    assert_eq!(outcome[1], "success", "{outcome:?}");
    fs::remove_dir_all(shell.folder().join(format!("dbt-{schema}"))).unwrap();
    let mut built = Subject::create(shell, outline(&format!("{schema}.{name}"), format), &[]);
    let files = built.files(&[&first]);
    assert!(files.len() >= 5 && overlap(&files, 1) < 0.8, "{name}: {files:?}");
    assert_eq!(built.sql("SELECT count(*) FROM {t}"), [[6000]]);
    built
}

pub fn build_on_spark(shell: &mut Shell) {
    let engine = shell.engine;
    let ordered = ("ordered", engine, TABLE, layout("partition(g) + zorder(AWKWARD)"));
    let detail = assert_built(shell, "built", Format::Delta, ordered).sql("DESCRIBE DETAIL {t}");
    assert!(detail[0].contains(&json!(["g"])), "{detail:?}");
    let overwritten = [
        ("overwritten", engine, OVERWRITE, layout("partition(g)")),
        ("overwritten_on_databricks", Engine::Databricks, OVERWRITE, layout("liquid(id)")),
    ];
    for outcome in build(shell, "kept", Format::Delta, &overwritten) {
        assert!(outcome[2].to_string().contains("they must stay"), "{outcome:?}");
    }
    let sorted = ("sorted", engine, TABLE, layout("partition(month(d)) + sort(AWKWARD)"));
    assert_built(shell, "ice.built", Format::Iceberg, sorted);
}

pub fn build_on_trino(shell: &mut Shell) {
    let wanted = Layout { file_bytes: Some(1 << 20), ..layout("partition(month(d), g)") };
    let mut built =
        assert_built(shell, "ice.built", Format::Iceberg, ("parted", Engine::Trino, TABLE, wanted));
    assert_eq!(built.files(&[]).len(), 15);
}

#[test]
fn dbt_builds_each_kind_of_layout_on_spark_4() {
    let Some(shell) = &mut other_engine(Engine::Spark) else { return };
    // dbt is installed beside Spark 3.5, whose own packages then come too late to matter.
    let packages = json!(cache().join("engines/venv/lib/*/site-packages"));
    shell.python(&format!("import glob, site; site.addsitedir(glob.glob({packages})[0])"));
    build_on_spark(shell);
    assert_built(
        shell,
        "built",
        Format::Delta,
        ("clustered", Engine::Spark, TABLE, layout("liquid(AWKWARD)")),
    );
    for (schema, format) in [("built", Format::Delta), ("ice.built", Format::Iceberg)] {
        assert_built(shell, schema, format, ("cut", Engine::Spark, TABLE, five_cuts()))
            .assert_has_five_cuts();
    }
}
