//! What is printed and what is refused. The end-to-end tests run each form on its engine.

use proptest::prelude::proptest;
use sqlparser::dialect::{DatabricksDialect, GenericDialect};
use sqlparser::tokenizer::{Token, Tokenizer};

use super::quote::{Dialect, comment_lines};
use super::*;
use crate::layout::PartitionField;
use crate::stats::Column;

fn table(format: Format, layout: &str) -> Table {
    let columns = [("id", "bigint"), ("d", "date"), ("g", "int"), ("ok", "boolean")];
    Table {
        name: "lake.db.t".into(),
        format,
        columns: columns.map(|(name, column_type)| Column::new(name, column_type)).to_vec(),
        layout: layout.parse().unwrap_or_default(),
        features: layout.starts_with("liquid").then(|| "clustering".into()).into_iter().collect(),
        location: Some("s3://lake/t".into()),
        version: Some(1),
        ..Table::default()
    }
}

fn allowing(engine: Engine) -> Settings {
    Settings { engine, allow_replace: vec!["lake.db.t".into()], ..Settings::default() }
}

/// The statements that are not session settings.
fn sql(table: &Table, layout: &Layout, engine: Engine) -> Vec<String> {
    let settings = Settings { allow_replace: vec![table.name.clone()], ..allowing(engine) };
    let steps = steps(table, layout, &settings).unwrap();
    let statements = steps.iter().filter_map(|step| match step {
        Step::Run(Statement::Set { .. } | Statement::Reset(_)) | Step::Note(_) => None,
        Step::Run(statement) => Some(statement.sql(&Target::new(table, engine))),
    });
    statements.map(|sql| sql.replace("`lake`.`db`.`t`", "t")).collect()
}

fn layout(text: &str) -> Layout {
    text.parse().unwrap()
}

#[test]
fn clustering_warns_of_the_upgrade_and_optimizes_in_full() {
    let (plain, liquid) = (table(Format::Delta, ""), layout("liquid(id, d)"));
    let expected = ["ALTER TABLE t CLUSTER BY (`id`, `d`)", "OPTIMIZE t FULL"];
    assert_eq!(sql(&plain, &liquid, Engine::Spark), expected);
    let warns = |table| {
        let steps = steps(table, &liquid, &Settings::default()).unwrap();
        steps.iter().any(|step| matches!(step, Step::Note(text) if text.contains("permanently")))
    };
    assert!(warns(&plain));
    assert!(!warns(&table(Format::Delta, "liquid(g)")));
}

#[test]
fn a_key_past_the_statistics_gets_them_first() {
    let mut wide = table(Format::Delta, "");
    wide.layout.statistics_columns = Some(vec!["id".into(), "ok".into()]);
    assert_eq!(
        sql(&wide, &layout("zorder(d)"), Engine::Databricks),
        [
            "ALTER TABLE t SET TBLPROPERTIES ('delta.dataSkippingStatsColumns' = '`id`,`d`')",
            "ANALYZE TABLE t COMPUTE DELTA STATISTICS",
            "OPTIMIZE t ZORDER BY (`d`)",
        ]
    );
}

#[test]
fn moves_that_could_destroy_something_are_refused() {
    let refusal = |table: &Table, settings| steps(table, &layout("liquid(id)"), &settings).err();
    let partitioned = table(Format::Delta, "partition(g)");
    assert_eq!(refusal(&partitioned, Settings::default()), Some(Refusal::ReplaceNotAllowed));
    assert_eq!(refusal(&partitioned, allowing(Engine::Spark)), None);
    for feature in ["rowTracking", "identityColumns"] {
        let table = Table { features: vec![feature.into()], ..partitioned.clone() };
        assert!(matches!(
            refusal(&table, allowing(Engine::Spark)),
            Some(Refusal::EngineCannotWrite(_))
        ));
    }
    let mut overwritten = table(Format::Delta, "liquid(d)");
    overwritten.writes.dynamic_overwrite = true;
    assert_eq!(refusal(&overwritten, allowing(Engine::Spark)), Some(Refusal::DynamicOverwrite));
}

#[test]
fn without_a_history_the_script_looks_for_overwrites_before_it_changes_keys() {
    let checks = |format, from, to, engine| {
        let table = Table { version: None, ..table(format, from) };
        sql(&table, &layout(to), engine)[0].contains("overwrites write this table")
    };
    for engine in [Engine::Spark, Engine::Spark3, Engine::Databricks, Engine::Trino] {
        assert!(checks(Format::Delta, "partition(g)", "partition(d)", engine));
        assert!(checks(Format::Iceberg, "", "partition(d)", engine));
        assert!(!checks(Format::Iceberg, "partition(g)", "partition(g) + compact", engine));
    }
    assert!(checks(Format::Delta, "liquid(g)", "liquid(d)", Engine::Databricks));
    assert!(!checks(Format::Delta, "", "liquid(d)", Engine::Databricks));
}

#[test]
fn a_partition_value_is_a_literal_of_its_column_or_is_refused() {
    let table = table(Format::Delta, "partition(d)");
    let from = |text: &str| Layout {
        from_partition: Some(text.into()),
        ..layout("partition(d) + zorder(id)")
    };
    let expected = ["OPTIMIZE t WHERE `d` >= DATE '2026-01-01' ZORDER BY (`id`)"];
    assert_eq!(sql(&table, &from("2026-01-01"), Engine::Spark), expected);
    assert!(steps(&table, &from("1' OR true"), &Settings::default()).is_err());
}

#[test]
fn athena_partitions_by_a_checked_copy_and_keeps_the_old_table() {
    let sql = sql(&table(Format::Iceberg, ""), &layout("partition(bucket(8, id))"), Engine::Athena);
    assert_eq!(sql[2], r#"SELECT count(*) FROM "lake"."db"."t$files""#);
    assert!(
        sql[3]
            .contains("location = 's3://lake/t_lakeplan/', partitioning = ARRAY['bucket(id, 8)']")
    );
    assert_eq!(sql[5], "ALTER TABLE `db`.`t` RENAME TO `db`.`t_lakeplan_old`");
    assert!(!sql.concat().contains("DROP TABLE"));
}

#[test]
fn a_table_known_by_its_path_is_addressed_by_it() {
    for name in ["s3://a.b/t", "delta.`s3://a.b/t`", "`s3://a.b/t`"] {
        let table = Table { name: name.into(), ..table(Format::Delta, "") };
        assert_eq!(
            sql(&table, &layout("compact"), Engine::Spark),
            ["OPTIMIZE `delta`.`s3://a.b/t`"]
        );
    }
}

/// The kinds of token in `sql`, which no name or value may change.
fn shape(sql: &str, engine: Engine) -> Vec<std::mem::Discriminant<Token>> {
    let tokens = match Dialect::of(engine) {
        // sqlparser's Databricks dialect does not read Spark's escaped quotes.
        Dialect::Spark => {
            let sql = sql.replace("\\\\", "").replace("\\'", "");
            Tokenizer::new(&DatabricksDialect, &sql).tokenize()
        }
        Dialect::Trino => Tokenizer::new(&GenericDialect, sql).tokenize(),
    };
    tokens.unwrap().iter().map(std::mem::discriminant).collect()
}

proptest! {
    #![proptest_config(crate::testing::seeded(64))]
    #[test]
    fn names_and_values_stay_text(text in "x[a'\"` ;\n${}()-]{1,8}") {
        for engine in [Engine::Spark, Engine::Databricks, Engine::Trino] {
            for format in [Format::Delta, Format::Iceberg] {
                let shapes = ["x y", &text].map(|text| {
                    let mut table = table(format, "");
                    table.name = Name::new([text, text, "t"]);
                    table.columns[0].name = Name::new([text]);
                    table.comment = Some(text.into());
                    table.properties.insert(text.into(), text.into());
                    let layout = Layout::partitioned(vec![PartitionField::identity(Name::new([text]))]);
                    shape(&sql(&table, &layout, engine).join(";"), engine)
                });
                assert_eq!(shapes[0], shapes[1]);
            }
        }
        assert!(!comment_lines(&text).concat().contains(['\n', ';', '\'', '{', '}']));
    }
}
