"""How the jobs run Python functions on Spark's executors, and gather their results."""
