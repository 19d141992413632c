"""Measurements on public corpora. docs/benchmarks.md has the commands and the results."""
