"""One module per Spark job. Each has `run(spark, stage, progress)`, which returns its stats."""
