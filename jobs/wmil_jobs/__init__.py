"""The Spark jobs, and what they share with the pipeline: settings, readers, the warehouse."""
