"""Luigi tasks, the ways to run a Spark job, and the command line."""
