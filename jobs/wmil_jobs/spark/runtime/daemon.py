"""Spark's Python daemon for `local` masters, where workers share the driver's environment.

It imports the jobs once, before forking the workers. It also takes Spark's zipped copy of pyspark
off the path, which every worker would compile anew. `benchmarks.startup` measures the gain.
"""

import gc
import sys
from importlib import import_module

if __name__ == "__main__":
    sys.path[:] = [entry for entry in sys.path if not entry.endswith((".zip", ".jar"))]
    # Loaded before the fork, the workers share these modules' memory.
    for module in ("pyspark.worker", "pandas", "wmil_jobs.spark.ingest", "wmil_jobs.spark.score"):
        import_module(module)
    gc.freeze()  # a worker collects garbage after every task
    import_module("pyspark.daemon").manager()
