"""No analysis: start Spark, run Python in it, read the input, and write wmil's tables again.

The tables are in FOLDER/warehouse. Having to read them first makes this floor a little high.
"""

import sys
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks.places import DATA
from benchmarks.rivals import session

corpus, folder = sys.argv[1:]
files = [DATA / corpus / "train.parquet", *Path(folder, "warehouse").glob("*/batch=*/*.parquet")]


def copy(batches):
    for batch in batches:
        for number in batch["id"].to_pylist():
            table = pq.ParquetFile(files[number]).read()
            if number:
                pq.write_table(table, f"{folder}/copy-{number}.parquet", use_dictionary=False)
        yield batch


spark = session.start()
spark.range(len(files), numPartitions=8).mapInArrow(copy, "id long").toArrow()
spark.stop()
