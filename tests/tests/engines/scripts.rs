//! The statistics scripts for Trino, run on it.

use lakeplan_planner::collect::{Platform, script};
use lakeplan_planner::log::{Defaults, Log};
use lakeplan_planner::schema_text::read_statistics;
use lakeplan_planner::stats::{Format, Level};
use lakeplan_planner::{ColumnType, Engine, Statistics};

use crate::shell::other_engine;

const ROWS: &str =
    "SELECT id, CAST(id % 3 AS int) AS part, CAST(ROW('it''s') AS ROW(city varchar)) AS address,
    CAST(from_unixtime(1767225600 + id, 'UTC') AS timestamp(3) with time zone) AS ts
    FROM UNNEST(sequence(0, 2999)) u(id)";

#[test]
fn trino_fetches_what_its_tables_hold() {
    let Some(shell) = &mut other_engine(Engine::Trino) else { return };
    for (catalog, partitions, platform, format) in [
        ("delta", "partitioned_by", Platform::TrinoDelta, Format::Delta),
        ("ice", "partitioning", Platform::TrinoIceberg, Format::Iceberg),
    ] {
        let rows = if format == Format::Iceberg { ROWS.replace("(3)", "(6)") } else { ROWS.into() };
        shell.sql(&format!("CREATE SCHEMA {catalog}.db"));
        shell.sql(&format!(
            "CREATE TABLE {catalog}.db.t WITH ({partitions} = ARRAY['part']) AS {rows}"
        ));
        let (mut log, none) = (Log::default(), Statistics::default());
        let query = format!("SELECT 1 FROM {catalog}.db.t WHERE ts > now() AND address.city = 'x'");
        log.read("log", query.as_bytes()).unwrap();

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
        let table = &read_statistics("result", csv.as_bytes()).unwrap().tables[0];
        assert_eq!(
            (table.level(), table.format, table.rows, table.file_count),
            (Level::Sample, format, 3000, Some(3))
        );
        assert_eq!(
            table.column(&"ts".into()).unwrap().min,
            ColumnType::Timestamp.parse("2026-01-01")
        );
        assert!(table.layout.is_partitioned_by(&"part".into()));
    }
}
