//! What the planner advises, and why it keeps a table.

use lakeplan_planner::plan::{Action, BaselineKind, KeepReason, PlanError, plan};
use lakeplan_planner::settings::{Budget, Method};
use lakeplan_planner::stats::{Column, Format, Table};
use lakeplan_planner::synthetic::{ColumnRecipe, Recipe, Shape};
use lakeplan_planner::units::{GB, MB};
use lakeplan_planner::{Engine, LayoutKind, Name, Plan, Settings};

use crate::fixtures::{advice, day, events, planned, runs, sampled, statistics, workload};

fn by_account(table: &str, count: usize) -> Vec<String> {
    runs(count, 1, |random| {
        format!("SELECT * FROM {table} WHERE account = {}", random.u32(..1_000_000))
    })
}

fn by_week(count: usize) -> Vec<String> {
    runs(count, 2, |random| {
        let first = random.u64(..358);
        format!("SELECT * FROM events WHERE day BETWEEN {} AND {}", day(first), day(first + 6))
    })
}

fn on(engine: Engine) -> Settings {
    Settings { engine, ..Settings::default() }
}

fn sorted(names: &[Name]) -> Vec<String> {
    let mut names: Vec<_> = names.iter().map(Name::to_string).collect();
    names.sort();
    names
}

fn partitioned_by_day() -> Table {
    let mut recipe = Recipe { files: 365, bytes: 400 * GB, ..events() };
    recipe.rows = 365 * 1_000_000;
    Table { layout: "partition(day)".parse().unwrap(), ..sampled(&recipe) }
}

#[test]
fn two_kinds_of_filter_get_two_keys() {
    let table = advice(
        &[by_account("events", 60), by_week(60)].concat(),
        sampled(&events()),
        &Settings::default(),
    );
    assert_eq!(
        (table.layout.kind, sorted(&table.layout.columns)),
        (LayoutKind::Liquid, vec!["account".into(), "day".into()])
    );
    assert!(table.scan_bytes_after < table.scan_bytes_before / 4, "{}", table.reason);
    assert!(table.choice().unwrap().files <= 1000);
    assert!(table.options.len() > 1, "runners-up are kept");
}

#[test]
fn a_kept_table_has_its_reason() {
    let reason = |queries: &[String], table: Table, settings: &Settings| {
        let table = advice(queries, table, settings);
        assert_eq!(table.action, Action::Keep, "{}", table.reason);
        table.keep
    };
    let (table, usual) = (sampled(&events()), Settings::default());
    let lookups = by_account("events", 40);
    let fixed = Settings { file_bytes: Some(128 * MB), ..Settings::default() };
    assert!([KeepReason::AlreadyGood, KeepReason::WithinRange].contains(&reason(
        &by_week(40),
        events().table().unwrap(),
        &fixed
    )));
    assert_eq!(
        reason(&["SELECT * FROM events WHERE abs(account) = 1".into()], table.clone(), &usual),
        KeepReason::NoUsableFilter
    );
    assert_eq!(
        reason(&["SELECT account FROM events WHERE account = 7".into()], table.clone(), &usual),
        KeepReason::SlowPayback
    );
    assert_eq!(
        reason(&lookups, sampled(&Recipe { bytes: MB / 4, files: 1, ..events() }), &usual),
        KeepReason::TooSmall
    );
    let poor = Settings { budget: Some(Budget::Percent(50.0)), ..Settings::default() };
    assert_eq!(reason(&lookups, table.clone(), &poor), KeepReason::OverBudget);
    let pinned = Settings { pins: vec!["EVENTS".parse().unwrap()], ..Settings::default() };
    assert_eq!(reason(&lookups, table.clone(), &pinned), KeepReason::Pinned);
    assert_eq!(reason(&lookups, table.clone(), &on(Engine::Athena)), KeepReason::EngineCannotWrite);
    let mut overwritten = table;
    overwritten.writes.dynamic_overwrite = true;
    assert_eq!(reason(&lookups, overwritten, &usual), KeepReason::DynamicOverwrite);
}

#[test]
fn a_nightly_rebuild_can_cost_more_than_the_order_saves() {
    let mut table = sampled(&events());
    assert_eq!(
        advice(&by_account("events", 5), table.clone(), &Settings::default()).action,
        Action::Rewrite
    );
    table.writes.rebuilds_per_day = 1.0;
    assert_eq!(
        advice(&by_account("events", 5), table, &Settings::default()).keep,
        KeepReason::SlowPayback
    );
}

#[test]
fn a_writer_that_liquid_would_lock_out_gets_z_order() {
    let mut table = sampled(&events());
    table.writes.other_writers = vec!["delta-rs".into()];
    assert_eq!(
        advice(&by_account("events", 40), table, &Settings::default()).layout.to_string(),
        "zorder(account)"
    );
}

#[test]
fn a_replace_enters_a_plan_only_when_allowed() {
    let queries = by_account("events", 200);
    let table = advice(&queries, partitioned_by_day(), &Settings::default());
    assert_eq!(table.layout.to_string(), "partition(day) + zorder(account)");
    assert!(table.reason.contains("--allow-replace"), "{}", table.reason);
    let allowed = Settings { allow_replace: vec!["events".into()], ..Settings::default() };
    assert_eq!(
        advice(&queries, partitioned_by_day(), &allowed).layout.to_string(),
        "liquid(account)"
    );
}

#[test]
fn a_small_budget_buys_the_recent_partitions() {
    let queries = runs(300, 3, |random| {
        format!(
            "SELECT * FROM events WHERE day >= {} AND account = {}",
            day(345),
            random.u32(..1_000_000)
        )
    });
    let table = advice(
        &queries,
        partitioned_by_day(),
        &Settings { budget: Some(Budget::Percent(15.0)), ..Settings::default() },
    );
    assert!(
        table.layout.from_partition.as_deref().is_some_and(|first| first.starts_with("2026-11")),
        "{:?}",
        table.layout
    );
    assert!(table.scan_bytes_after < table.scan_bytes_before / 3);
}

#[test]
fn a_key_past_the_32nd_column_widens_the_statistics() {
    let mut table = sampled(&events());
    table.columns.splice(0..0, (0..40).map(|n| Column::new(format!("c{n}"), "int")));
    let layout = advice(&by_account("events", 40), table, &Settings::default()).layout;
    let listed = layout.statistics_columns.unwrap();
    assert!(listed.contains(&"account".into()) && listed.contains(&"c0".into()));
}

#[test]
fn trino_gets_at_most_100_partitions_and_no_sort() {
    let iceberg = sampled(&Recipe { format: Format::Iceberg, ..events() });
    let layout = advice(&by_account("events", 60), iceberg.clone(), &on(Engine::Trino)).layout;
    assert_eq!(layout.kind, LayoutKind::Partition, "{layout}");
    assert!(layout.to_string().starts_with("partition(truncate("), "{layout}");
    assert_eq!(
        advice(&by_account("events", 60), iceberg, &on(Engine::Spark)).layout.to_string(),
        "sort(account)"
    );
}

#[test]
fn tiny_files_are_compacted() {
    let table = sampled(&Recipe { bytes: GB, files: 10_000, ..events() });
    let table = advice(&vec!["SELECT * FROM events".to_owned(); 20], table, &Settings::default());
    assert_eq!(table.layout.kind, LayoutKind::Compact, "{}", table.reason);
}

fn star() -> ([Table; 2], Vec<String>) {
    let columns = vec![
        ColumnRecipe::new("id", "bigint", Shape::Rising { distinct: 50_000 }),
        ColumnRecipe::new("brand", "int", Shape::Rising { distinct: 100 }),
    ];
    let products =
        Recipe { name: "products".into(), rows: 50_000, bytes: MB, files: 1, columns, ..events() };
    let queries = runs(40, 4, |random| {
        format!(
            "SELECT count(*), max(body) FROM events JOIN products ON product = id WHERE brand = {}",
            random.u8(..100)
        )
    });
    ([sampled(&events()), sampled(&products)], queries)
}

#[test]
fn a_dimension_filter_earns_a_key_only_with_runtime_file_pruning() {
    let (tables, queries) = star();
    let fact =
        |engine| planned(&queries, &statistics(tables.clone()), &on(engine)).tables.remove(0);
    assert_eq!(fact(Engine::Spark).action, Action::Keep);
    assert_eq!(fact(Engine::Databricks).layout.to_string(), "liquid(product)");
}

#[test]
fn a_summary_plans_with_a_wider_range() {
    let sample = sampled(&events());
    let summary = Table { files: None, sample: None, ..sample.clone() };
    let width = |table: Table| {
        let table = advice(&by_account("events", 40), table, &Settings::default());
        assert_eq!(table.layout.to_string(), "liquid(account)");
        let [low, high] = table.choice().unwrap().scan_bytes_range;
        high - low
    };
    let widths = [sample.clone(), Table { sample: None, ..sample }, summary].map(width);
    assert!(widths.is_sorted_by(|a, b| a < b), "{widths:?}");
}

#[test]
fn unknown_parameters_are_drawn_from_the_column() {
    let table = advice(
        &vec!["SELECT * FROM events WHERE product = ?".to_owned(); 50],
        sampled(&events()),
        &Settings::default(),
    );
    assert_eq!(table.layout.to_string(), "liquid(product)");
}

#[test]
fn a_budget_buys_the_best_tables_and_the_plan_survives_its_file() {
    let tables = ["a", "b", "c"].map(|name| sampled(&Recipe { name: name.into(), ..events() }));
    let queries = [by_account("a", 20), by_account("b", 60), by_account("c", 40)].concat();
    let mut plan = planned(&queries, &statistics(tables), &Settings::default());
    let rewritten = |plan: &Plan| {
        plan.tables.iter().map(|table| table.action == Action::Rewrite).collect::<Vec<_>>()
    };
    assert_eq!(rewritten(&plan), [true; 3]);
    assert_eq!(
        plan.baselines.iter().map(|baseline| baseline.kind).collect::<Vec<_>>(),
        [BaselineKind::Current, BaselineKind::MostFiltered, BaselineKind::Paper]
    );
    plan.set_budget(Some(Budget::Bytes(90 * GB)));
    assert_eq!(rewritten(&plan), [false, true, true]);
    assert_eq!(plan.rewrite_bytes, 80 * GB);
    assert_eq!(Plan::from_json(&plan.to_json()).unwrap(), plan);
    assert!(Plan::from_json(&plan.to_json().replacen("\"rewrite\"", "\"keep\"", 1)).is_err());
}

#[test]
fn the_papers_method_aligns_a_join_that_replay_leaves() {
    let statistics =
        statistics(["a", "b"].map(|name| sampled(&Recipe { name: name.into(), ..events() })));
    let queries = vec!["SELECT * FROM a JOIN b ON a.account = b.account".to_owned(); 20];
    let aligned = |method| {
        let plan = planned(&queries, &statistics, &Settings { method, ..Settings::default() });
        plan.is_aligned(&plan.joins[0])
    };
    assert_eq!(
        [Method::Replay, Method::PaperGreedy, Method::PaperExact].map(aligned),
        [false, true, true]
    );
}

#[test]
fn a_pin_is_priced_or_refused_with_its_cause() {
    let statistics = statistics([sampled(&events())]);
    let workload = workload(&by_account("events", 10), &statistics);
    let pinned = |pin: &str| {
        plan(
            &workload,
            &statistics,
            &Settings { pins: vec![pin.parse().unwrap()], ..Settings::default() },
            &mut |_, _| {},
        )
    };
    assert_eq!(
        pinned("events=Region,day").unwrap().tables[0].layout.to_string(),
        "liquid(region, day)"
    );
    assert!(matches!(pinned("orders"), Err(PlanError::UnknownTable(_))));
    assert!(matches!(pinned("events=liquid(colour)"), Err(PlanError::UnknownColumn { .. })));
    assert!(matches!(pinned("events=sort(day)"), Err(PlanError::Unwritable { .. })));
    assert!(matches!(pinned("events=partition(region)"), Err(PlanError::NeedsReplace { .. })));
}
