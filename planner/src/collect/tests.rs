use serde_json::json;

use super::*;
use crate::log::{Defaults, Log};
use crate::schema_text::{is_statistics, read_statistics};
use crate::stats::{Level, Writes};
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
    for platform in Platform::ALL[1..].iter().copied() {
        assert_eq!(crate::sql::text::statements(&text(platform).text).count(), 1, "{platform}");
    }
}

const DAY: i64 = 86_400_000;

/// The writes of a table with these partition folders, file ages and history, on day 10.
fn writes(path: &str, days: &[i64], part: &str, history: &[serde_json::Value]) -> Writes {
    let files = days.iter().map(|day| json!(["100", "1", (day * DAY - 5).to_string()]));
    let totals = format!("1,{},1,{path}/f", 100 * days.len());
    let mut rows = vec![
        ["kept".into(), String::new(), "[]".into()],
        ["column".into(), "1".into(), json!(["d", "int"]).to_string()],
        ["files".into(), totals, serde_json::Value::from_iter(files).to_string()],
    ];
    rows.extend((part == "snapshot").then(|| ["format", "iceberg", "null"].map(str::to_owned)));
    rows.extend(history.iter().map(|row| [part.into(), (10 * DAY).to_string(), row.to_string()]));
    let line = |cells: &[String; 3]| {
        let cells = cells.each_ref().map(|cell| cell.replace('"', "\"\""));
        format!("{},\"{}\",t\n", rows.len(), cells.join("\",\""))
    };
    let text = "total_rows,part,about,data,lakeplan_table\n".to_owned();
    let text = text + &rows.iter().map(line).collect::<String>();
    let table = read_statistics("result.csv", text.as_bytes()).unwrap().tables.remove(0);
    assert!(table.has_history());
    table.writes
}

#[test]
fn commits_and_file_ages_tell_a_dynamic_overwrite_from_a_rebuild() {
    let commit = |day: i64, operation: &str, mode: &str| {
        let parameters = json!({"mode": mode});
        json!({"version": day + 1, "timestamp": day * DAY, "operation": operation, "operationParameters": parameters})
    };
    let overwritten = [commit(0, "WRITE", "Append"), commit(4, "WRITE", "Overwrite")];
    for path in ["t/d=1", "t/Xy"] {
        assert!(writes(path, &[0, 4], "commit", &overwritten).dynamic_overwrite);
        let rebuilt = writes(path, &[4, 4], "commit", &overwritten);
        assert_eq!((rebuilt.dynamic_overwrite, rebuilt.rebuilds_per_day), (false, 0.1));
    }
    let optimized = [&overwritten[..], &[commit(5, "OPTIMIZE", "")]].concat();
    assert!(writes("t/d=1", &[5], "commit", &optimized).dynamic_overwrite);
    assert!(!writes("t", &[5], "commit", &optimized).dynamic_overwrite);

    // The files of day 1 were compacted on day 2.
    let appended = [0, 1, 3].map(|day| commit(day, "WRITE", "Append"));
    let appended = [&appended[..], &[commit(2, "OPTIMIZE", "")]].concat();
    assert_eq!(writes("t", &[2, 2, 3], "commit", &appended).appended_bytes_per_day, 20);
}

#[test]
fn snapshots_give_rates_and_dynamic_overwrites() {
    let snapshot = |day: i64, operation: &str, total: &str, dynamic: &str| {
        let summary = json!({"added-files-size": "500", "added-records": "5", "total-records": total, "replace-partitions": dynamic});
        json!({"id": "7", "parent": "6", "timestamp": day * DAY, "operation": operation, "summary": summary})
    };
    let kinds = [
        ("append", "9"),
        ("append", "9"),
        ("overwrite", "9"),
        ("overwrite", "5"),
        ("replace", "5"),
    ];
    let history = (0..).zip(kinds).map(|(day, (kind, total))| snapshot(day, kind, total, ""));
    let expected = Writes {
        appended_bytes_per_day: 50,
        merged_bytes_per_day: 50,
        rebuilds_per_day: 0.1,
        ..Writes::default()
    };
    assert_eq!(writes("t", &[], "snapshot", &history.collect::<Vec<_>>()), expected);
    assert!(
        writes("t", &[], "snapshot", &[snapshot(1, "overwrite", "9", "true")]).dynamic_overwrite
    );
}

#[test]
fn a_result_saved_again_is_read_whole_or_refused() {
    let read = |text: String| read_statistics("result.csv", text.as_bytes());
    let saved = RESULT.replace("lakeplan_table", "Lakeplan Table").replace(",column,", ",COLUMN,");
    assert_eq!(read(saved + "Total,,,,25\n").unwrap(), read(RESULT.into()).unwrap());
    let renamed = read(RESULT.replace(",sample,", ",probe,")).unwrap_err();
    assert!(renamed.problem.contains("`probe` is not a part"));
    let moved = read(RESULT.replace("shop.t,sample", "shop.u,sample")).unwrap_err();
    assert!(moved.problem.contains("`shop.u`: some of its rows are missing"));
}
