"""A Spark session that runs one Python snippet for each line of JSON on standard input."""

import json
import os
import sys
import textwrap
import traceback

from pyspark.sql import SparkSession

# Spark and the snippets print too, so replies get the real standard output to themselves.
replies = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)

builder = SparkSession.builder.master("local[2]")
for key, value in json.loads(sys.argv[1]):
    builder = builder.config(key, value)
spark = builder.getOrCreate()
spark.sparkContext.setLogLevel("ERROR")


def sql(text):
    frame = spark.sql(text)
    names = [f"c{index}" for index in range(len(frame.columns))]
    if not names:
        return []
    rows = frame.toDF(*names).selectExpr(*[f"CAST({name} AS STRING)" for name in names])
    return [["NULL" if cell is None else cell for cell in row] for row in rows.collect()]


scope = {"spark": spark, "sql": sql}
for line in sys.stdin:
    try:
        scope["result"] = None
        exec(textwrap.dedent(json.loads(line)), scope)  # noqa: S102
        reply = json.dumps({"result": scope["result"]}, default=str)
    except Exception:  # noqa: BLE001 - the test is told of any failure
        reply = json.dumps({"error": traceback.format_exc()[-4000:]})
    print(reply, file=replies, flush=True)
spark.stop()
