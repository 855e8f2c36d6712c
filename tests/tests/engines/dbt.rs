//! Exported config, pasted into models that dbt-spark builds.

use std::fs;

use lakeplan_planner::stats::Format;
use lakeplan_planner::{Engine, Settings, ddl};

use crate::shell::Shell;
use crate::subject::{Subject, layout, outline, plan_of, rows};

const PROJECT: &str = "{name: test, profile: test, models: {+file_format: delta, \
                       +tblproperties: {delta.columnMapping.mode: name}}}";
const PROFILE: &str =
    "test: {target: t, outputs: {t: {type: spark, method: session, host: none, schema: built}}}";

pub fn build_models(shell: &mut Shell) {
    let project = shell.folder().join("dbt");
    fs::create_dir_all(project.join("models")).unwrap();
    fs::write(project.join("dbt_project.yml"), PROJECT).unwrap();
    fs::write(project.join("profiles.yml"), PROFILE).unwrap();
    let overwrite = "materialized='incremental', incremental_strategy='insert_overwrite'";
    for (name, engine, config, wanted) in [
        ("ordered", Engine::Spark3, "materialized='table'", "partition(g) + zorder(AWKWARD)"),
        ("overwritten", Engine::Spark3, overwrite, "partition(g)"),
        ("overwritten_on_databricks", Engine::Databricks, overwrite, "liquid(id)"),
    ] {
        let settings = Settings { engine, allow_replace: vec![name.into()], ..Settings::default() };
        let block = ddl::dbt(&plan_of(&outline(name, Format::Delta), &layout(wanted), &settings));
        let model = format!("{{{{ config({config}) }}}}\n{block}\n{}", rows(Engine::Spark3));
        fs::write(project.join(format!("models/{name}.sql")), model).unwrap();
    }

    let outcomes = shell.ask("dbt", project.to_str().unwrap()).unwrap();
    assert_eq!(outcomes.len(), 3);
    for outcome in outcomes {
        match outcome[0] == "ordered" {
            true => assert_eq!(outcome[1], "success", "{outcome:?}"),
            false => assert!(outcome[2].to_string().contains("they must stay"), "{outcome:?}"),
        }
    }
    let mut built = Subject::create(shell, outline("built.ordered", Format::Delta), &[]);
    let files = built.files(&[&"g".into()]);
    assert!(files.len() > 5 && files.iter().all(|file| file[1] == file[2]), "{files:?}");
    assert!(built.sql("DESCRIBE HISTORY {t} LIMIT 1")[0].contains(&"OPTIMIZE".into()));
}
