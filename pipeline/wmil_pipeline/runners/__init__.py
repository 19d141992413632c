"""Run a stage's Spark job, in this process or through spark-submit."""
