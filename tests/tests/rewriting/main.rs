//! Real Delta tables: statistics, rewriting and undoing it.

#[test]
fn spark_runs_delta() {
    let mut spark = lakeplan_tests::spark::Spark::start();
    spark.sql("CREATE TABLE t USING delta AS SELECT 'é\\'' a, NULL + 1 b");
    assert_eq!(spark.sql("SELECT * FROM t"), [["é'", "NULL"]]);
}
