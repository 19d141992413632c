"""Show progress and results on a terminal."""
