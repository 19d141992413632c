"""Turn sentences into the rows of numbers that a model takes."""
