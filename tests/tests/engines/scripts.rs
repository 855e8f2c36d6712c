//! The statistics scripts for Trino, run on it.

use lakeplan_planner::collect::{Platform, script};
use lakeplan_planner::log::{Defaults, Log};
use lakeplan_planner::schema_text::read_statistics;
use lakeplan_planner::stats::{Format, Level, Table};
use lakeplan_planner::{ColumnType, Engine, Settings, Statistics, ddl};
use serde_json::json;

use crate::shell::{Shell, other_engine};
use crate::subject::{layout, plan_of};

const ROWS: &str =
    "SELECT id, CAST(id % 3 AS int) AS part, CAST(ROW('it''s') AS ROW(city varchar)) AS address,
    CAST(from_unixtime(1767225600 + id, 'UTC') AS timestamp(3) with time zone) AS ts
    FROM UNNEST(sequence(0, 2999)) u(id)";

/// Trino cannot overwrite, so the commit that Delta 3.2 would write is put into the log of `t0`.
fn overwrite_as_spark_does(shell: &mut Shell) {
    let file = shell.sql(r#"SELECT min("$path") FROM delta.db.t0"#).remove(0).remove(0);
    let (folder, _) =
        file.as_str().unwrap().trim_start_matches("file:").split_once("/part=").unwrap();
    let now = shell.sql("SELECT CAST(to_unixtime(now()) * 1000 AS bigint)").remove(0).remove(0);
    let commit = json!({"commitInfo": {
        "version": 1, "timestamp": now, "operation": "WRITE", "readVersion": 0,
        "operationParameters": {"mode": "Overwrite", "partitionBy": "[]"},
    }});
    std::fs::write(format!("{folder}/_delta_log/{:020}.json", 1), commit.to_string()).unwrap();
}

#[test]
fn trino_fetches_what_its_tables_hold() {
    let Some(shell) = &mut other_engine(Engine::Trino) else { return };
    for (catalog, partitions, platform, format) in [
        ("delta", "partitioned_by", Platform::TrinoDelta, Format::Delta),
        ("ice", "partitioning", Platform::TrinoIceberg, Format::Iceberg),
    ] {
        let rows = if format == Format::Iceberg { ROWS.replace("(3)", "(6)") } else { ROWS.into() };
        shell.sql(&format!("CREATE SCHEMA {catalog}.db"));
        // As many tables as a script takes, since Trino limits the stages of a query.
        let mut queries = String::new();
        for name in (0..12).map(|number| format!("{catalog}.db.t{number}")) {
            shell
                .sql(&format!("CREATE TABLE {name} WITH ({partitions} = ARRAY['part']) AS {rows}"));
            queries += &format!("SELECT 1 FROM {name} WHERE ts > now() AND address.city = 'x';");
        }
        if format == Format::Delta {
            overwrite_as_spark_does(shell);
        }
        let (mut log, none) = (Log::default(), Statistics::default());
        log.read("log", queries.as_bytes()).unwrap();

        let mut csv = "lakeplan_table,part,about,data,total_rows\n".to_owned();
        for row in
            shell.sql(&script(&log.resolve(&none, &Defaults::default()), &none, platform).text)
        {
            let cells = row.iter().map(|cell| {
                cell.as_str()
                    .map_or(cell.to_string(), |text| format!("\"{}\"", text.replace('"', "\"\"")))
            });
            csv += &(cells.collect::<Vec<_>>().join(",") + "\n");
        }
        let tables = read_statistics("result", csv.as_bytes()).unwrap().tables;
        assert_eq!(tables.iter().filter(|table| table.has_history()).count(), 12);
        let (table, is_delta) = (&tables[0], format == Format::Delta);
        assert_eq!(
            (table.writes.dynamic_overwrite, tables[1].writes.dynamic_overwrite),
            (is_delta, false)
        );
        assert_eq!(table.writes.other_writers == ["trino"], is_delta);
        assert_eq!(
            (table.level(), table.format, table.rows, table.file_count),
            (Level::Sample, format, 3000, Some(3))
        );
        assert_eq!(
            table.column(&"ts".into()).unwrap().min,
            ColumnType::Timestamp.parse("2026-01-01")
        );
        assert!(table.layout.is_partitioned_by(&"part".into()));

        for table in &tables[..2] {
            let typed = Table { version: None, writes: Default::default(), ..table.outline() };
            let allow_replace = vec![typed.name.clone()];
            let settings = Settings { engine: Engine::Trino, allow_replace, ..Settings::default() };
            let script = ddl::script(&plan_of(&typed, &layout("partition(id)"), &settings));
            let check = script.split(";\n").find(|sql| sql.contains("overwrites write")).unwrap();
            let error = shell.ask("sql", check).err();
            assert_eq!(error.is_some(), table.writes.dynamic_overwrite, "{error:?}");
            assert!(error.is_none_or(|error| error.contains("overwrites write this table")));
        }
    }
}
