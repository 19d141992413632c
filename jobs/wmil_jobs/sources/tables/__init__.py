"""Reviews from a table or view of Spark's catalog, from a Delta folder, or from a DataFrame.

Only Spark can look into a table, but keys must be known without it. So the job `census` first
notes each batch's size and a hash of its rows, and `TableSource` answers from those notes.
"""
