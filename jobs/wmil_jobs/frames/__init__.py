"""What `wmil_jobs.ml` does with DataFrames: learn from one, and add the results to one."""
