//! Every move on Trino.

use lakeplan_planner::stats::Format;
use lakeplan_planner::{Engine, Layout};

use crate::shell::other_engine;
use crate::subject::{Subject, layout, outline};

const SMALL_FILES: [&str; 3] = [
    "CREATE TABLE {t} AS SELECT * FROM ({rows}) WHERE id % 3 = 0",
    "INSERT INTO {t} SELECT * FROM ({rows}) WHERE id % 3 = 1",
    "INSERT INTO {t} SELECT * FROM ({rows}) WHERE id % 3 = 2",
];

fn large(text: &str) -> Layout {
    Layout { file_bytes: Some(1 << 20), ..layout(text) }
}

#[test]
fn trino_makes_every_move_that_it_is_offered() {
    let Some(shell) = &mut other_engine(Engine::Trino) else { return };
    shell.sql("CREATE SCHEMA ice.db");
    shell.sql("CREATE SCHEMA delta.db");
    crate::dbt::build_on_trino(shell);

    let mut iceberg =
        Subject::create(shell, outline("ice.db.it's-a table", Format::Iceberg), &SMALL_FILES);
    assert_eq!(iceberg.move_to(large("compact")), 1);
    assert_eq!(iceberg.move_to(large("partition(bucket(2, AWKWARD), truncate(500, select))")), 4);
    assert_eq!(iceberg.move_to(large("partition(month(d), g)")), 15);
    iceberg.sql("INSERT INTO {t} {rows}");
    let table = iceberg.table.clone();
    let mut iceberg = Subject::create(shell, table, &[]);
    let recent = Layout {
        from_partition: Some("2026-02-01".into()),
        ..large("partition(month(d), g) + compact")
    };
    assert_eq!(iceberg.move_to(recent), 20);

    shell.s3.as_ref().unwrap().upload("/dev/null".as_ref(), "lake/empty");
    let on_s3 = SMALL_FILES.map(|sql| sql.replace(" AS ", " WITH (location = 's3://lake/t') AS "));
    let table = outline("delta.db.it's-a table", Format::Delta);
    let mut delta = Subject::create(shell, table, &on_s3.each_ref().map(String::as_str));
    assert_eq!(delta.move_to(large("compact")), 1);

    let mut table = outline("delta.db.order", Format::Delta);
    table.comment = Some("it's".into());
    table.properties.insert("delta.enableChangeDataFeed".into(), "true".into());
    table.properties.insert("delta.columnMapping.mode".into(), "name".into());
    let setup = ["CREATE TABLE {t} WITH (column_mapping_mode = 'name') AS {rows}"];
    let mut delta = Subject::create(shell, table, &setup);
    delta.move_once(large("partition(g)"), "already exists");
    let created = delta.sql("SHOW CREATE TABLE {t}")[0][0].to_string();
    assert!(
        created.contains("it''s") && created.contains("change_data_feed_enabled = true"),
        "{created}"
    );

    for (name, message) in [("filtered", "row filter"), ("masked", "column mask")] {
        let table = outline(&format!("delta.db.{name}"), Format::Delta);
        Subject::create(shell, table, &setup).is_stopped(&large("partition(g)"), message);
    }
}
