use super::*;
use crate::log::{Defaults, Log};
use crate::schema_text::{is_statistics, read_statistics};
use crate::stats::Level;
use crate::{Layout, Value};

const RESULT: &str = r#"lakeplan_table,part,about,data,total_rows
shop.t,sample,,"[[""3"",""2026-01-01 10:00:00.000 UTC""],[""9"",null]]",5
shop.t,column,2,"[""at"",""timestamp(3) with time zone""]",5
shop.t,column,1,"[""Id"",""bigint""]",5
shop.t,kept,,"[[""id""],[""at""]]",5
shop.t,files,"40,900,3,s3://b/t/at_day=2026-01-01/f","[[""300"",""10"",""1"",""9"",""0"",null,null,""10""]]",5
"#;

#[test]
fn a_result_gives_files_and_a_sample_in_any_row_order() {
    assert!(is_statistics(RESULT.as_bytes()));
    let statistics = read_statistics("result.csv", RESULT.as_bytes()).unwrap();
    let table = &statistics.tables[0];
    assert_eq!(
        (table.level(), table.rows, table.bytes, table.file_count),
        (Level::Sample, 40, 900, Some(3))
    );
    assert_eq!(
        (table.columns[0].max.clone(), table.columns[1].nulls),
        (Some(Value::Integer(9)), Some(40))
    );
    assert_eq!(table.layout, "partition(day(at))".parse::<Layout>().unwrap());
    assert_eq!(Statistics::from_json(&statistics.to_json()).unwrap(), statistics);
}

#[test]
fn a_result_that_is_cut_anywhere_is_refused() {
    let body = RESULT.find('\n').unwrap();
    for end in body..RESULT.len() - 1 {
        let error =
            read_statistics("result.csv", &RESULT.as_bytes()[..end]).unwrap_err().to_string();
        assert!(error.contains("cut short"), "{end}: {error}");
    }
    let clipped = RESULT.replace(r#",[""9"",null]]"#, ",[");
    assert!(
        read_statistics("result.csv", clipped.as_bytes())
            .unwrap_err()
            .to_string()
            .contains("cut short")
    );
}

#[test]
fn scripts_cover_the_costliest_tables_and_quote_their_names() {
    let mut log = Log::default();
    let records = serde_json::json!([
        {"sql": "SELECT * FROM cheap WHERE x = 1", "read_bytes": 1, "count": 9},
        {"sql": "SELECT * FROM `it's``; \"odd` WHERE `a\"b` > 1 AND tags['k'] = 1", "read_bytes": 100},
    ]);
    log.read("log", records.to_string().as_bytes()).unwrap();
    let none = Statistics::default();
    let text = |platform| script(&log.resolve(&none, &Defaults::default()), &none, platform);
    let tables = text(Platform::Spark).tables;
    assert_eq!(
        (tables[0].name.last(), &tables[0].columns[..]),
        ("it's`; \"odd", &["a\"b".into()][..])
    );
    assert!(text(Platform::Spark).text.contains(r#""parts":["it's`; \"odd"]"#));
    for platform in [Platform::Databricks, Platform::TrinoDelta, Platform::TrinoIceberg] {
        assert_eq!(crate::sql::text::statements(&text(platform).text).count(), 1, "{platform}");
    }
}
