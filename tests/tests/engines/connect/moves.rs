//! Layouts given and taken back.

use lakeplan_planner::stats::Format;
use lakeplan_planner::{LayoutKind, Name};

use super::{Client, create};
use crate::shell::{Rows, on_spark};
use crate::subject::{AWKWARD, Subject, layout, overlap};

const ONE_MORE_ROW: &str =
    "INSERT INTO {t} SELECT id + 1, * EXCEPT (id) FROM {t} ORDER BY 1 LIMIT 1";

/// Each file's bounds in two columns, whatever the file is called.
fn bounds(subject: &mut Subject) -> Rows {
    let files = subject.files(&[&AWKWARD.into(), &"id".into()]);
    let mut bounds: Rows = files.iter().map(|file| file[1..].to_vec()).collect();
    bounds.sort_by_key(|file| format!("{file:?}"));
    bounds
}

/// The row that was appended stays, in a file of its own.
fn assert_rolls_back(client: &Client, subject: &mut Subject, earlier: &Rows) -> String {
    let rows = subject.digest();
    let report = client.run("rollback", &[]);
    assert_eq!(subject.digest(), rows);
    let now = bounds(subject);
    assert!(earlier.iter().all(|file| now.contains(file)), "{earlier:?}\n{now:?}");
    assert_eq!(now.len(), earlier.len() + 1);
    assert_eq!(client.run("rollback", &[])["written"], false);
    report["tables"][0]["note"].to_string()
}

#[test]
fn a_delta_table_is_clustered_kept_up_and_rolled_back() {
    on_spark(|shell| {
        let client = Client::new(shell.port, "liquid");
        let mut subject = create(shell, "liquid", Format::Delta, "");
        let (rows, earlier) = (subject.digest(), bounds(&mut subject));
        client.plan(&layout("liquid(AWKWARD)"));
        assert!(
            client.try_run("apply", &["--where", "g = 1"]).unwrap_err().contains("no partitions")
        );
        assert_eq!(client.run("apply", &[])["tables"][0]["files_removed"], 6);
        let clustered = bounds(&mut subject);
        assert!(overlap(&clustered, 0) < 0.4 && subject.digest() == rows, "{clustered:?}");
        assert_eq!(client.run("apply", &[])["written"], false);

        subject.sql(ONE_MORE_ROW);
        assert_eq!(client.run("apply", &["--incremental"])["tables"][0]["files_removed"], 1);
        assert!(assert_rolls_back(&client, &mut subject, &earlier).contains("cannot be undone"));
        assert_eq!(client.tables(&["--no-sample"])[0].layout.kind, LayoutKind::None);
    });
}

#[test]
fn an_iceberg_table_gets_partitions_and_an_order_and_is_rolled_back() {
    on_spark(|shell| {
        let client = Client::new(shell.port, "ice.evolved");
        let bucketed = format!("PARTITIONED BY (bucket(2, `{AWKWARD}`))");
        let mut subject = create(shell, "evolved", Format::Iceberg, &bucketed);
        let (rows, earlier) = (subject.digest(), bounds(&mut subject));
        let wanted = layout("partition(month(d)) + sort(AWKWARD)");
        client.plan(&wanted);
        client.run("apply", &[]);
        assert!(overlap(&bounds(&mut subject), 0) < 0.9 && subject.digest() == rows);
        let found = client.tables(&[]).remove(0);
        assert_eq!(found.layout.to_string(), wanted.to_string());
        assert_eq!((found.rows, found.sample.unwrap().rows), (6000, 6000));
        assert_eq!(client.run("apply", &[])["written"], false);

        subject.sql(ONE_MORE_ROW);
        let files = subject.files(&[]).len() as u64;
        let march = client.run("apply", &["--where", "d >= '2026-03-01'"]);
        assert!((1..files / 2).contains(&march["tables"][0]["files_removed"].as_u64().unwrap()));
        assert_rolls_back(&client, &mut subject, &earlier);
        let found = client.tables(&["--no-sample"]).remove(0);
        assert_eq!(found.layout.to_string(), format!("partition(bucket(2, {AWKWARD}))"));
        let bucketed = found.files.unwrap().column(&Name::from(AWKWARD)).unwrap().buckets.clone();
        assert!(bucketed.contains(&Some(0)) && bucketed.contains(&Some(1)), "{bucketed:?}");

        let overwrite = "INSERT OVERWRITE {t} SELECT * FROM {t} LIMIT 1";
        let setting = "spark.sql.sources.partitionOverwriteMode";
        for sql in [&format!("SET {setting} = dynamic"), overwrite, &format!("RESET {setting}")] {
            subject.sql(sql);
        }
        assert!(client.try_run("apply", &[]).unwrap_err().contains("what an overwrite replaces"));
    });
}

#[test]
fn a_plan_is_for_one_table_and_one_schema() {
    on_spark(|shell| {
        let client = Client::new(shell.port, "replaced");
        let mut subject = create(shell, "replaced", Format::Delta, "");
        let rows = subject.digest();
        client.plan(&layout("partition(g) + zorder(select)"));
        client.run("apply", &[]);
        assert!(subject.digest() == rows && subject.sql("SHOW PARTITIONS {t}").len() == 5);
        assert!(client.try_run("rollback", &[]).unwrap_err().contains("replaced the table"));

        subject.sql(ONE_MORE_ROW);
        assert!(
            client.try_run("apply", &["--incremental"]).unwrap_err().contains("new files alone")
        );
        let files = subject.files(&[]).len() as u64;
        let one = client.run("apply", &["--where", "g = 1"]);
        assert!((1..files / 3).contains(&one["tables"][0]["files_removed"].as_u64().unwrap()));

        subject.sql("ALTER TABLE {t} DROP COLUMN d");
        assert!(client.try_run("apply", &[]).unwrap_err().contains("schema has changed"));
        subject.sql("DROP TABLE {t}");
        subject.sql("CREATE TABLE {t} USING delta AS SELECT 1 g");
        assert!(client.try_run("apply", &[]).unwrap_err().contains("another id"));
    });
}
