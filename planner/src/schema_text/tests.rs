use super::*;
use crate::Layout;
use crate::layout::Transform;
use crate::stats::Format;

const SPARK: &str = "USE shop;
    CREATE TABLE IF NOT EXISTS `Orders` (
      id BIGINT NOT NULL COMMENT 'the key; unique', Day DATE, price DECIMAL(12, 2),
      address STRUCT<city: STRING, at:STRUCT<x:DOUBLE>>, tags MAP<STRING, ARRAY<INT>>,
      CONSTRAINT pk PRIMARY KEY (id))
    USING delta CLUSTER BY (day, address.city) TBLPROPERTIES ('delta.dataSkippingNumIndexedCols' = '5')
    CREATE VIEW recent AS SELECT * FROM orders WHERE day > '2026-01-01'";

fn read(text: &str) -> Statistics {
    assert!(is_statistics(text.as_bytes()), "{text}");
    read_statistics("test", text.as_bytes()).unwrap()
}

fn schema(table: &Table) -> String {
    table
        .columns
        .iter()
        .map(|column| format!("{} {}", column.name, column.column_type))
        .collect::<Vec<_>>()
        .join("; ")
}

#[test]
fn spark_ddl_gives_leaves_layout_and_views() {
    let statistics = read(&SPARK.replace("'5')", "'5');"));
    assert_eq!(statistics, read_statistics("no semicolon", SPARK.as_bytes()).unwrap());
    let table = statistics.table(&"shop.Orders".into()).unwrap();
    let leaves = "id bigint; Day date; price decimal(12,2); address.city string; address.at.x double; tags map<string, array<int>>";
    assert_eq!(schema(table), leaves);
    assert_eq!(table.layout, Layout::new(LayoutKind::Liquid, ["Day", "address.city"]));
    assert!(
        table.columns[0].not_null && table.has_feature("clustering") && table.properties.len() == 1
    );
    assert_eq!(statistics.views[0].name, "shop.recent".into());
}

#[test]
fn iceberg_partitions_are_the_same_in_every_dialect() {
    for text in [
        "CREATE TABLE t (id bigint, ts timestamp) USING iceberg PARTITIONED BY (days(ts), bucket(8, id))",
        "CREATE TABLE t (id bigint, ts timestamp(6) with time zone) WITH (partitioning = ARRAY['day(ts)', 'bucket(id, 8)'])",
        "CREATE TABLE t (id bigint, ts timestamp) PARTITIONED BY (day(`ts`), bucket(8, `id`)) TBLPROPERTIES ('table_type'='ICEBERG')",
    ] {
        let table = &read(text).tables[0];
        let fields: Vec<_> = table
            .layout
            .partitions
            .iter()
            .map(|field| (field.column.last(), field.transform))
            .collect();
        assert_eq!(fields, [("ts", Transform::Day), ("id", Transform::Bucket(8))], "{text}");
        assert_eq!(
            (table.format, schema(table).as_str()),
            (Format::Iceberg, "id bigint; ts timestamp")
        );
    }
}

#[test]
fn describe_detail_in_any_form_sizes_a_created_table() {
    for detail in [
        "format,name,partitionColumns,numFiles,sizeInBytes\ndelta,main.shop.t,\"[\"\"day\"\"]\",7,\"1,234,567\"\n",
        "+-+\n|format|name|partitionColumns|numFiles|sizeInBytes|\n+-+\n|delta |main.shop.t|[day]|7 |1234567 |\n+-+\n",
        "-RECORD 0----\n name | main.shop.t\n partitionColumns | [day]\n numFiles | 7\n sizeInBytes | 1234567\n",
        r#"{"name":"main.shop.t","partitionColumns":["day"],"numFiles":7,"sizeInBytes":1234567}"#,
    ] {
        let create = "CREATE TABLE t (id int, Day date);";
        let mut merged = read(detail);
        merged.merge(read(create));
        assert_eq!(merged, read(&format!("{create}\n{detail}")));
        let [table] = &merged.tables[..] else { panic!("{detail}") };
        assert_eq!(
            (table.name.to_string().as_str(), table.bytes, table.file_count),
            ("main.shop.t", 1_234_567, Some(7))
        );
        assert!(table.layout.is_partitioned_by(&"Day".into()) && table.columns.len() == 2);
    }
}

#[test]
fn errors_name_the_place_and_the_way_out() {
    let error = |text: &str| read_statistics("s.sql", text.as_bytes()).unwrap_err().to_string();
    assert!(
        error("CREATE TABLE a (x int);\nCREATE TABLE b (y int")
            .starts_with("s.sql: line 2: table `b`: its CREATE TABLE statement is cut short")
    );
    assert!(error("|name|sizeInBytes|\n|spark_catalog.sh...|5|").contains("truncate=False"));
    assert!(error("SELECT 1").contains("holds no table"));
}

#[test]
fn logs_are_not_statistics() {
    for log in [
        "SELECT * FROM t",
        "CREATE TABLE n AS SELECT * FROM t",
        "CREATE TABLE t (x int); SELECT x FROM t",
        r#"{"sql": "CREATE TABLE t (x int)"}"#,
    ] {
        assert!(!is_statistics(log.as_bytes()), "{log}");
    }
}

#[test]
fn typed_statistics_are_read_as_people_write_them() {
    let clean = r#"{"version": 1, "tables": [{"name": "t", "rows": 5000000, "file_count": 12,
        "columns": [{"name": "d", "type": "date", "min": "2025-01-15", "max": "2026-11-20", "distinct": 600}]}]}"#;
    let typed = (clean.replace(": 1,", ": 1.0,").replace("5000000", "5e6").replace("12", "\"12\""))
        .replace("2025-01-15", "15 Jan 2025")
        .replace("2026-11-20", "11/20/2026");
    let fenced = format!("```json\n{typed}\n```\n");
    assert!(is_statistics(fenced.as_bytes()));
    assert_eq!(read(&fenced), read(clean));
    assert!(read_statistics("s", clean.replace("2025-01-15", "1/2/2025").as_bytes()).is_err());
}
