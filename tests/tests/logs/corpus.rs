//! Public query sets and logs.

use std::collections::BTreeSet;
use std::fs;

use lakeplan_planner::analysis::filtered_columns;
use lakeplan_planner::graph::distinct_joins;
use lakeplan_planner::workload::Query;
use lakeplan_planner::{Predicate, Statistics, Workload};
use serde_json::Value;

use crate::{benchmark_tables, corpus, files, statistics, workload};

/// The runs in which every name was traced to a base column.
fn resolved(workload: &Workload) -> u64 {
    let coverage = &workload.coverage;
    coverage.skipped.iter().chain(&coverage.partial).for_each(|miss| eprintln!("{miss:?}"));
    coverage.understood - coverage.partial.iter().map(|partial| partial.count).sum::<u64>()
}

#[test]
fn every_benchmark_query_resolves_to_base_columns() {
    for (set, queries) in
        [("tpch-spark", 22), ("tpcds-spark", 105), ("tpcds-trino", 103), ("ssb", 13)]
    {
        let Some(folder) = corpus(set) else { return };
        let statistics = benchmark_tables(&folder);
        let workload = workload(&folder.join("queries"), &statistics);
        assert_eq!((resolved(&workload), workload.coverage.total), (queries, queries), "{set}");
        let mut scans =
            workload.templates.iter().flat_map(|t| t.queries()).flat_map(|query| &query.scans);
        assert!(scans.all(|scan| statistics.table(&scan.table).is_some()), "{set}");
    }
}

#[test]
fn public_bi_resolves_to_base_columns() {
    let Some(folder) = corpus("public-bi") else { return };
    let books = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_dir());
    let workloads: Vec<_> = books
        .map(|book| workload(&book.join("queries"), &statistics(&book.join("tables"))))
        .collect();
    let (resolved, total): (u64, u64) =
        (workloads.iter().map(resolved).sum(), workloads.iter().map(|w| w.coverage.total).sum());
    eprintln!("Public BI: {resolved} of {total}");
    assert!(total >= 270 && 100 * resolved >= 99 * total);
}

#[test]
fn the_tables_of_templated_queries_are_found() {
    let Some(folder) = corpus("dune-trino") else { return };
    let files = files(&folder);
    let coverages: Vec<_> =
        files.iter().map(|file| workload(file, &Statistics::default()).coverage).collect();
    coverages.iter().flat_map(|coverage| &coverage.skipped).for_each(|miss| eprintln!("{miss:?}"));
    let found = coverages.iter().filter(|coverage| coverage.understood > 0).count();
    eprintln!("Dune: {found} of {}", files.len());
    assert!(100 * found >= 95 * files.len());
}

/// What a query reads, whatever the order of its scans, conjuncts and list items.
fn summary(query: &Query) -> String {
    let conjunct = |part: &Predicate| match part {
        Predicate::In(term, items) => format!(
            "{term} IN {:?}",
            items.iter().map(ToString::to_string).collect::<BTreeSet<_>>()
        ),
        _ => part.to_string(),
    };
    let scans = query.scans.iter().map(|scan| {
        let Predicate::And(parts) = &scan.predicate else { unreachable!() };
        format!(
            "{} {:?} {:?}",
            scan.table,
            scan.columns,
            parts.iter().map(conjunct).collect::<BTreeSet<_>>()
        )
    });
    format!(
        "{:?} {:?} {:?}",
        scans.collect::<BTreeSet<_>>(),
        filtered_columns(query),
        distinct_joins(query)
    )
}

fn summaries(workload: &Workload) -> Vec<String> {
    let queries = workload.templates.iter().flat_map(|template| template.queries());
    let mut all: Vec<_> =
        queries.flat_map(|query| vec![summary(query); query.weight as usize]).collect();
    all.sort();
    all
}

/// The captured tables, which have TPC-H's columns under a schema of their own.
fn captured_tables() -> Option<Statistics> {
    let mut statistics = statistics(&corpus("tpch-spark/schema.sql")?);
    statistics.tables.iter_mut().for_each(|table| table.name = table.name.last().into());
    Some(statistics)
}

#[test]
fn captured_event_logs_read_as_their_sql_does() {
    let Some((folder, tables)) = corpus("captured").zip(captured_tables()) else { return };
    for name in ["spark-delta", "spark-iceberg"] {
        let expected = folder.join(format!("{name}.expected.jsonl"));
        let from_plans = workload(&folder.join(name), &tables);
        for (found, wanted) in
            summaries(&from_plans).iter().zip(summaries(&workload(&expected, &tables)))
        {
            assert_eq!(*found, wanted, "{name}");
        }
        let records = fs::read_to_string(expected).unwrap();
        let records = records.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let scans = records.flat_map(|record| record["spark_scans"].as_array().unwrap().clone());
        let bytes = scans.map(|scan| scan["bytes"].as_u64().unwrap()).sum::<u64>();
        let coverage = from_plans.coverage;
        assert_eq!((coverage.understood, coverage.total - coverage.left_out), (30, 30), "{name}");
        assert!(
            coverage.understood_bytes.abs_diff(bytes) < 30,
            "{name}: {} of {bytes}",
            coverage.understood_bytes
        );
    }
}

#[test]
fn the_captured_trino_log_has_its_queries_and_their_bytes() {
    let Some((file, tables)) = corpus("captured/trino-delta.jsonl.gz").zip(captured_tables())
    else {
        return;
    };
    let workload = workload(&file, &tables);
    assert_eq!(workload.coverage.understood, 40);
    assert!(
        workload
            .coverage
            .skipped
            .iter()
            .any(|skipped| skipped.reason == "failed" && skipped.count == 1)
    );
    assert!(
        workload.coverage.partial.is_empty()
            && workload.templates.iter().all(|t| t.logged().read_bytes.sum > 0.0)
    );
}

#[test]
fn other_event_logs_give_the_scans_that_they_hold() {
    for (file, tables, has_joins) in [
        ("nds_q88_photon_db_13_3.zstd", "household_demographics store store_sales time_dim", true),
        ("nds_q66_cpu.zstd", "catalog_sales date_dim ship_mode time_dim warehouse web_sales", true),
        ("db_subExecution_id.zstd", "people_large_2", false),
        ("jdbc_eventlog.zstd", "", false),
        ("eventlog_v2_local-1623876083964", "", false),
        ("local-1776286786993.zstd", "", false),
    ] {
        let Some(path) = corpus(&format!("spark-events/{file}")) else { return };
        let workload = workload(&path, &Statistics::default());
        let queries = || workload.templates.iter().flat_map(|template| template.queries());
        let found: BTreeSet<_> = queries()
            .flat_map(|q| &q.scans)
            .filter_map(|scan| scan.table.last().rsplit('/').next())
            .collect();
        assert_eq!(Vec::from_iter(found).join(" "), tables, "{file}");
        assert_eq!(queries().any(|query| !query.joins.is_empty()), has_joins, "{file}");
        assert_eq!(
            workload.coverage.total,
            workload.coverage.understood + workload.coverage.left_out,
            "{file}"
        );
    }
}
