"""Work on the codebook without Spark: a sample of the published reviews, and sheets to label."""
