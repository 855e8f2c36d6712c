//! The statistics scripts, run on real Spark.
