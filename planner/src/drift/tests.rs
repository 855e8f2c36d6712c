use super::*;
use crate::Predicate;
use crate::predicate::Term;
use crate::workload::{Join, Query, Scan, ScanColumn};

/// `count` runs on `date` that filter `fact` on a column and join it to `other`.
fn template(date: i64, count: u64, filter: &str, other: &str) -> Template {
    let scan = |table: &str, predicate| Scan {
        table: table.into(),
        predicate,
        columns: None,
        runtime_filters: Vec::new(),
        required: Vec::new(),
    };
    let end = |scan| ScanColumn { scan, column: "k".into() };
    let query = Query {
        weight: count as f64,
        scans: vec![
            scan("fact", Predicate::IsNull(Term::plain(filter))),
            scan(other, Predicate::TRUE),
        ],
        joins: vec![Join { left: end(0), right: end(1) }],
        ..Query::default()
    };
    let day = Day { date: Some(date), count, samples: vec![query], ..Day::default() };
    Template { days: vec![day], ..Template::default() }
}

fn last_drift(templates: Vec<Template>) -> Drift {
    let workload = Workload { templates, ..Workload::default() };
    windows(&workload, &Statistics::default(), 7).pop().unwrap().drift.unwrap()
}

#[test]
fn the_score_is_the_mean_relative_change_over_the_joins_of_both_windows() {
    let before = [(100, "p"), (60, "q"), (20, "r")].map(|(n, other)| template(0, n, "a", other));
    let after = [(60, "p"), (100, "q"), (20, "s")].map(|(n, other)| template(70, n, "a", other));
    let drift = last_drift([before, after].concat());
    assert_eq!(drift.score, (0.5 + 0.5 + 0.0 + 0.0) / 4.0);
    let partners = [drift.new, drift.gone, drift.up, drift.down].map(|list| list[0].right.clone());
    assert_eq!(partners, ["s.k", "r.k", "q.k", "p.k"]);
}

#[test]
fn other_filters_on_the_same_joins_call_for_a_plan() {
    let drift = last_drift(vec![template(0, 100, "a", "p"), template(7, 100, "b", "p")]);
    assert_eq!((drift.score, drift.filter_score, drift.replan), (0.0, 1.0, true));
}

#[test]
fn more_of_the_same_is_no_drift() {
    let drift = last_drift(vec![template(0, 100, "a", "p"), template(7, 900, "a", "p")]);
    assert_eq!(drift, Drift::default());
}

#[test]
fn a_change_that_chance_explains_in_few_queries_counts_only_in_many() {
    let drift = |scale: u64| {
        let runs = [(0, 12, "a"), (0, 8, "b"), (7, 8, "a"), (7, 12, "b")];
        last_drift(runs.map(|(day, runs, column)| template(day, runs * scale, column, "p")).into())
    };
    assert_eq!(drift(1), Drift::default());
    assert!(drift(50).replan && (drift(50).filter_score - 1.0 / 3.0).abs() < 1e-9);
}

/// A letter for each week's filter column in, and for each week's trigger out.
fn triggers(weeks: &str) -> String {
    let (mut memory, mut workload) = (Memory::default(), Workload::default());
    let triggers = (0..).zip(weeks.chars()).map(|(week, column)| {
        workload.templates.push(template(week * 7, 100, &column.to_string(), "p"));
        let decision = decide(&memory, &workload, &Statistics::default(), 7, 7).unwrap();
        memory = decision.memory;
        match decision.trigger {
            Trigger::Steady => '.',
            Trigger::Changed => '?',
            Trigger::CameBack => 'B',
            Trigger::First | Trigger::Lasted | Trigger::Expired => 'P',
        }
    });
    triggers.collect()
}

#[test]
fn a_change_is_acted_on_once_it_has_lasted() {
    assert_eq!(triggers("abbb"), "P?P.");
    assert_eq!(triggers("abaa"), "P?..");
}

#[test]
fn a_workload_that_flips_gets_one_plan_for_both_sides() {
    assert_eq!(triggers("abababab"), "P?.B....");
    assert_eq!(triggers("aabbaabbaabb"), "P.?PB.......");
}

#[test]
fn an_old_plan_is_made_afresh() {
    assert_eq!(triggers("aaaaaaaaaa"), "P.......P.");
}

#[test]
fn a_window_is_whole_days() {
    assert_eq!(["7d", "1 week", "168h", "7"].map(|text| parse_window(text).unwrap()), [7; 4]);
    assert!(["0d", "5h", "-1d", "d", "1.5d", "3m"].iter().all(|text| parse_window(text).is_err()));
}
