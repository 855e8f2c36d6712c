//! A query past a limit is skipped with a reason, and the rest still count.

use lakeplan_planner::Statistics;
use lakeplan_planner::log::{Defaults, Log};

const GOOD: &str = "SELECT * FROM t WHERE x = 1";
/// What the page's worker has.
const STACK_BYTES: usize = 4 << 20;

/// Why `sql` is skipped, the same in each format; `None` if it is understood.
fn reason(sql: String) -> Option<String> {
    let json = |sql: &str| serde_json::json!({ "sql": sql }).to_string();
    let texts = [
        format!("{GOOD};\n{sql};\n{GOOD}"),
        [GOOD, &sql, GOOD].map(json).join("\n"),
        format!("sql\n{GOOD}\n\"{sql}\"\n{GOOD}"),
    ];
    let read = move || {
        texts.map(|text| {
            let mut log = Log::default();
            log.read("log", text.as_bytes()).unwrap();
            let coverage = log.resolve(&Statistics::default(), &Defaults::default()).coverage;
            assert!(coverage.total == 3 && coverage.understood >= 2);
            coverage.skipped.first().map(|skipped| skipped.reason.clone())
        })
    };
    let [first, others @ ..] =
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn(read).unwrap().join().unwrap();
    assert!(others.iter().all(|other| *other == first));
    first
}

fn nested(depth: usize) -> [String; 7] {
    let wrap = |open: &str, core: &str, close: &str| {
        format!("{}{core}{}", open.repeat(depth), close.repeat(depth))
    };
    let ctes: Vec<_> =
        (1..=depth).map(|n| format!("c{n} AS (SELECT x + 1 AS x FROM c{})", n - 1)).collect();
    [
        format!("SELECT * FROM t WHERE {}", wrap("(", "x = 1", ")")),
        format!("SELECT * FROM t WHERE {}", wrap("NOT ", "x = 1", "")),
        format!("SELECT {} FROM t", wrap("CASE WHEN x = 1 THEN 1 ELSE ", "2", " END")),
        format!("SELECT {} FROM t", wrap("CAST(abs(", "x", ") AS int)")),
        format!("SELECT * FROM {}", wrap("(", "t", " JOIN u ON t.x = 1)")),
        wrap("SELECT * FROM (", GOOD, ") s"),
        format!("WITH {} SELECT * FROM c{depth} WHERE x = 1", ctes.join(", ")),
    ]
}

#[test]
fn deep_nesting_is_skipped_and_ordinary_nesting_is_not() {
    for (index, sql) in nested(60).into_iter().enumerate() {
        assert_eq!(reason(sql), None, "{index}");
    }
    for (index, sql) in nested(10_000).into_iter().enumerate() {
        assert!(reason(sql).is_some_and(|reason| reason.contains("more than")), "{index}");
    }
    // Around the limit either answer is right, so long as the stack holds.
    [64, 125, 250, 255].into_iter().flat_map(nested).for_each(|sql| drop(reason(sql)));
}

#[test]
fn a_mistake_deep_inside_is_refused_without_trying_every_reading() {
    for sql in nested(60) {
        assert!(
            reason(sql.replacen("x = 1", "x = = 1", 1).replacen("(x)", "(x x x)", 1)).is_some()
        );
    }
}

#[test]
fn long_lists_and_chains_are_read() {
    let joined = |count: usize, item: fn(usize) -> String, separator| {
        (0..count).map(item).collect::<Vec<_>>().join(separator)
    };
    assert_eq!(
        reason(format!(
            "SELECT * FROM t WHERE x IN ({})",
            joined(100_000, |n| n.to_string(), ", ")
        )),
        None
    );
    assert_eq!(
        reason(format!("SELECT * FROM t WHERE {}", joined(4_000, |n| format!("x = {n}"), " OR "))),
        None
    );
    assert_eq!(
        reason(format!("SELECT {} FROM t", joined(4_000, |n| format!("x{n}"), " + "))),
        None
    );
    assert_eq!(reason(joined(2_000, |_| GOOD.into(), " UNION ALL ")), None);
    assert!(
        reason(format!("SELECT * FROM t WHERE {}", joined(200_000, |_| "x".into(), " OR ")))
            .is_some()
    );
}

#[test]
fn a_query_that_doubles_at_every_step_is_skipped() {
    let ctes: Vec<_> =
        (1..40).map(|n| format!("c{n} AS (SELECT a.x FROM c{0} a, c{0} b)", n - 1)).collect();
    assert!(
        reason(format!("WITH {} SELECT * FROM c39", ctes.join(", ")))
            .unwrap()
            .contains("too large")
    );
}

#[test]
fn a_statement_of_100_mb_is_skipped() {
    let sql = format!("SELECT * FROM t WHERE x IN ({}1)", "123456789,".repeat(10 << 20));
    assert_eq!(reason(sql).unwrap(), "statement longer than 4 MB");
}
