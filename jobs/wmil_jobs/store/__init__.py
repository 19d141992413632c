"""Storage, and how files are committed, swapped in, verified and locked. It knows no stage."""
