import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { file, lakeplan, scratch } from "./support/fixtures.js";
import { click, download, exportedPlan, open, type, visit } from "./support/page.js";

const CACHE = process.env.LAKEPLAN_CACHE ?? join(homedir(), ".cache/lakeplan");
const skip = !existsSync(join(CACHE, "spark-jars")) && "run scripts/install/spark.sh first";

const SETTINGS = {
  "spark.master": "local[2]",
  "spark.driver.extraClassPath": join(CACHE, "spark-jars/*"),
  "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
  "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
  "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
  "spark.sql.shuffle.partitions": "2",
  "spark.databricks.delta.snapshotPartitions": "1",
  "spark.ui.enabled": "false",
};

/** A notebook's session, in which the demo's tables have names. */
const SESSION = `
from pathlib import Path
from pyspark.sql import SparkSession
spark = SparkSession.builder.config(map=${JSON.stringify(SETTINGS)}).getOrCreate()
for table in Path("demo/lake").iterdir():
    spark.sql(f"CREATE TABLE {table.name} USING delta LOCATION '{table.absolute()}'")
exec(Path("script.py").read_text(), {})
`;

function advice(plan) {
  const rewritten = plan.tables.filter((table) => table.action === "rewrite");
  return Object.fromEntries(rewritten.map(({ name, layout }) => [name, layout.columns.toSorted()]));
}

test("the page's script, run on Spark, gives the advice of lakeplan stats", { skip }, async (t) => {
  const [demo, statistics] = ["demo", "stats.json"].map((name) => join(scratch, name));
  const log = join(demo, "log.jsonl");
  lakeplan("demo", demo, "--scale", "0.1", "--file-size", "256KB");
  lakeplan("stats", join(demo, "lake"), "--log", log, "-o", statistics);
  const flags = ["--json", "--log", log, "--stats", statistics, "--file-size", "256KB"];
  const native = JSON.parse(lakeplan("plan", ...flags));

  const page = await visit(t);
  await open(page, log);
  await type(page, "File size", "256KB");
  file("script.py", await download(page, () => click(page, "Download the script")));
  const env = { ...process.env, SPARK_LOCAL_IP: "127.0.0.1" };
  if (existsSync(join(CACHE, "java"))) env.JAVA_HOME = join(CACHE, "java/lib/jvm");
  execFileSync(join(CACHE, "venv/bin/python"), ["-c", SESSION], {
    cwd: scratch,
    env,
    stdio: "pipe",
  });
  await open(page, join(scratch, "lakeplan-statistics.csv"));

  const plan = await exportedPlan(page);
  assert.ok("lineitem" in advice(plan));
  assert.deepEqual(advice(plan), advice(native));
  assert.ok(Math.abs(plan.scan_bytes_after / native.scan_bytes_after - 1) < 0.15);
});
