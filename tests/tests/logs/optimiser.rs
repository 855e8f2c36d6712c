//! Joins and filter columns, against those in real Spark's optimised plans.

use std::collections::BTreeSet;
use std::fs;

use lakeplan_planner::Statistics;
use lakeplan_planner::analysis::filtered_columns;
use lakeplan_planner::workload::ScanColumn;
use lakeplan_tests::spark::Spark;
use serde_json::json;

use crate::{benchmark_tables, corpus, files, workload};

type Pairs = BTreeSet<(String, String)>;

#[derive(Debug, Default)]
struct Score {
    ours: usize,
    sparks: usize,
    shared: usize,
}

impl Score {
    fn add<T: Ord + std::fmt::Debug>(
        &mut self,
        query: &str,
        ours: &BTreeSet<T>,
        sparks: &BTreeSet<T>,
    ) {
        if ours != sparks {
            eprintln!(
                "{query}: only ours {:?}, only Spark's {:?}",
                ours.difference(sparks).collect::<Vec<_>>(),
                sparks.difference(ours).collect::<Vec<_>>()
            );
        }
        self.ours += ours.len();
        self.sparks += sparks.len();
        self.shared += ours.intersection(sparks).count();
    }
}

/// Every pair of columns that the joins make equal: an optimiser may join on any of them.
/// A column comes as `name#scan`, and leaves as its name.
fn closure(joins: Pairs) -> Pairs {
    let mut classes: Vec<BTreeSet<&String>> = Vec::new();
    for (a, b) in &joins {
        let touched: Vec<_> =
            classes.extract_if(.., |class| class.contains(a) || class.contains(b)).collect();
        classes.push(touched.into_iter().flatten().chain([a, b]).collect());
    }
    let pairs = classes.iter().flat_map(|class| {
        class.iter().flat_map(|a| class.iter().map(|b| ((*a).clone(), (*b).clone())))
    });
    let name = |column: &str| column.split('#').next().unwrap().to_owned();
    pairs.filter(|(a, b)| a < b).map(|(a, b)| (name(&a), name(&b))).collect()
}

fn create_empty_tables(spark: &mut Spark, statistics: &Statistics) {
    for table in &statistics.tables {
        let columns: Vec<_> = table
            .columns
            .iter()
            .map(|column| format!("{} {}", column.name, column.column_type))
            .collect();
        // The TPC-H schema's bare DECIMAL has no places, which would make query 6 match nothing.
        let columns = columns.join(", ").replace("decimal(10,0)", "decimal(15,2)");
        spark.sql(&format!("DROP TABLE IF EXISTS {}", table.name.last()));
        spark.sql(&format!("CREATE TABLE {} ({}) USING parquet", table.name.last(), columns));
    }
}

#[test]
fn joins_and_filters_agree_with_sparks_optimised_plans() {
    let Some(sets) =
        ["tpch-spark", "tpcds-spark"].map(corpus).into_iter().collect::<Option<Vec<_>>>()
    else {
        return;
    };
    let mut spark = Spark::with_settings(&[
        ("spark.sql.ansi.enabled", "false"),
        (
            "spark.sql.optimizer.excludedRules",
            "org.apache.spark.sql.catalyst.optimizer.MergeScalarSubqueries",
        ),
    ]);
    spark.python(include_str!("optimised_plan.py"));
    let (mut filters, mut joins) = (Score::default(), Score::default());
    for set in sets {
        let statistics = benchmark_tables(&set);
        create_empty_tables(&mut spark, &statistics);
        for file in files(&set.join("queries")) {
            let reply = spark.python(&format!(
                "result = read(spark, {})",
                json!(fs::read_to_string(&file).unwrap())
            ));
            let (sparks_filters, sparks_joins): (BTreeSet<String>, Pairs) =
                serde_json::from_value(reply).unwrap();
            let workload = workload(&file, &statistics);
            let query = workload.templates[0].queries().next().unwrap();
            let name = file.file_name().unwrap().to_string_lossy();
            // In both schemas a column's name tells its table.
            filters.add(
                &name,
                &filtered_columns(query).iter().map(|(_, column)| column.to_string()).collect(),
                &sparks_filters,
            );
            let end = |end: &ScanColumn| format!("{}#{}", end.column, end.scan);
            let ours = query.joins.iter().map(|join| (end(&join.left), end(&join.right)));
            joins.add(&name, &closure(ours.collect()), &closure(sparks_joins));
        }
    }
    eprintln!("filters: {filters:?}\njoins: {joins:?}");
    for score in [filters, joins] {
        assert!(
            score.shared > 0 && 100 * score.shared >= 99 * score.ours.max(score.sparks),
            "{score:?}"
        );
    }
}
