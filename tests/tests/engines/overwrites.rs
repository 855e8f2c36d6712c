//! A script made without a table's history stops before it changes what an overwrite replaces.

use lakeplan_planner::Engine;
use lakeplan_planner::stats::{Format, Table};

use crate::shell::{Shell, on_spark, other_engine};
use crate::subject::{Subject, layout, outline};

const MAPPED: &str = "TBLPROPERTIES ('delta.columnMapping.mode' = 'name')";

fn stops_after_a_dynamic_overwrite(shell: &mut Shell, format: Format) {
    let location = format!("{}/overwritten", shell.folder().display());
    let (name, using) = match format {
        Format::Delta => ("overwritten", format!("delta LOCATION '{location}' {MAPPED}")),
        Format::Iceberg => ("ice.db.overwritten", "iceberg".to_owned()),
    };
    let table =
        Table { layout: layout("partition(g)"), location: Some(location), ..outline(name, format) };
    let create = format!("CREATE TABLE {{t}} USING {using} PARTITIONED BY (g) AS {{rows}}");
    let mut subject = Subject::create(shell, table, &[&create]);
    let keys = layout(if format == Format::Delta { "liquid(d)" } else { "partition(d)" });
    let script = subject.script(&keys);
    let check = script.split(";\n").find(|sql| sql.contains("overwrites write")).unwrap();
    subject.sql(check);
    subject.sql("SET spark.sql.sources.partitionOverwriteMode = dynamic");
    subject.sql("INSERT OVERWRITE {t} SELECT * FROM ({rows}) WHERE g = 1");
    subject.sql("RESET spark.sql.sources.partitionOverwriteMode");
    subject.is_stopped(&keys, "overwrites write this table");
}

#[test]
fn spark_finds_dynamic_overwrites_by_itself() {
    on_spark(|shell| {
        stops_after_a_dynamic_overwrite(shell, Format::Delta);
        stops_after_a_dynamic_overwrite(shell, Format::Iceberg);
    });
}

#[test]
fn spark_3_finds_dynamic_overwrites_by_itself() {
    let Some(shell) = &mut other_engine(Engine::Spark3) else { return };
    stops_after_a_dynamic_overwrite(shell, Format::Delta);
}
