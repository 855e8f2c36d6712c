//! Every move of an Iceberg table on Spark.

use lakeplan_planner::stats::Format;
use lakeplan_planner::{Engine, Layout, Name};

use crate::shell::{Shell, on_spark};
use crate::subject::{Subject, five_cuts, layout, outline};

#[test]
fn an_iceberg_table_makes_every_move() {
    on_spark(make_every_move);
}

#[test]
fn cuts_stop_on_row_lineage_that_the_plan_did_not_know() {
    on_spark(|shell| {
        let create =
            "CREATE TABLE {t} USING iceberg TBLPROPERTIES ('format-version' = '3') AS {rows}";
        Subject::create(shell, outline("ice.db.lineage", Format::Iceberg), &[create])
            .is_stopped(&five_cuts(), "tracks rows");
    });
}

pub fn make_every_move(shell: &mut Shell) {
    let is_spark_4 = shell.engine == Engine::Spark;
    let table = outline("ice.my db.it's-a table", Format::Iceberg);
    let mut subject = Subject::create(shell, table, &["CREATE TABLE {t} USING iceberg AS {rows}"]);
    assert_eq!(subject.move_to(Layout { file_bytes: Some(1 << 20), ..layout("compact") }), 1);
    subject.move_to(layout("sort(s.x, AWKWARD)"));
    if is_spark_4 {
        subject.move_to(five_cuts());
        subject.assert_has_five_cuts();
    }
    subject.move_to(layout("zorder(select, AWKWARD)"));
    if is_spark_4 {
        subject.move_to(layout("hilbert(AWKWARD, select)"));
    }
    let mut evolve = |layout| match is_spark_4 {
        true => drop(subject.move_to(layout)),
        false => subject.move_once(layout, "partition field"),
    };
    evolve(layout("partition(bucket(2, AWKWARD), truncate(500, select))"));
    evolve(layout("partition(g, year(d)) + sort(id)"));
    evolve(layout("sort(select)"));
    evolve(layout("partition(month(d)) + zorder(AWKWARD)"));

    subject.settings.cube_bytes = 1 << 30;
    let from_partition = Some("2026-02-01".into());
    subject.move_to(Layout { from_partition, ..layout("partition(month(d)) + sort(id)") });
    let statistics_columns = Some(vec![Name::from("d"), "id".into()]);
    subject.move_to(Layout { statistics_columns, ..layout("partition(month(d)) + sort(id)") });
    let counted = "SELECT DISTINCT cardinality(lower_bounds) FROM {t}.files";
    assert_eq!(subject.sql(counted), [[2]]);
}
