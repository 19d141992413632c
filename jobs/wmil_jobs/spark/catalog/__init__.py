"""Copy published batches into Spark's catalog, with one write for each table that lacks any.

The tasks open the warehouse's files themselves, as in every other job. So Spark needs no
credentials or connector of its own for the warehouse.
"""

import re
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_schema

from wmil.tables.schemas import TABLES
from wmil_jobs.progress import Progress
from wmil_jobs.registry import deliveries
from wmil_jobs.registry.deliveries import Delivered, Delivery
from wmil_jobs.registry.snapshot import Snapshot
from wmil_jobs.sources.source import grouped
from wmil_jobs.sources.tables.table import explaining, quoted
from wmil_jobs.spark.catalog.database import BATCH, Database
from wmil_jobs.spark.runtime import tasks
from wmil_jobs.stages.base import Output
from wmil_jobs.stages.deliver import CatalogResult, Deliver
from wmil_jobs.store.attempts import must_exist
from wmil_jobs.store.layout import Warehouse
from wmil_jobs.store.ledger import MODELS
from wmil_jobs.store.parquet_files import read_in_pieces
from wmil_jobs.store.storage import Location, in_parallel

TASK_BYTES = 64_000_000  # of Parquet, which is about the size of the files that a task writes
_OPENING_BYTES = 1_000_000  # reading and writing a file takes as long as copying this much
_ROWS_AT_ONCE = 8192

_Share = list[tuple[str, Location]]  # the files of one task, each with its batch


def _plain_names(names: list[str]) -> list[str]:
    """Spell the names of kept columns as every format and metastore accepts them."""
    plain: list[str] = []
    for name in names:
        spelled = re.sub(r"\W", "_", name.strip().lower())
        while spelled in {*plain, BATCH}:
            spelled += "_"
        plain.append(spelled)
    return plain


def _footer(file: Location) -> pq.FileMetaData:
    with must_exist(file), file.open() as stream:
        return pq.read_metadata(stream)


def _schema(table: str, due: dict[str, Delivery]) -> pa.Schema:
    """Find a table's columns. Those of `reviews` depend on the settings of each batch."""
    known = {name: spec.schema for name, spec in TABLES.items()} | {deliveries.MODELS: MODELS}
    fixed = known.get(table, pa.schema([]))
    if len(fixed) and table != "reviews":
        return fixed
    firsts = [next(iter(each.files)) for each in due.values() if each.files]
    schemas = [footer.schema.to_arrow_schema() for footer in in_parallel(_footer, firsts)]
    plain = (zip(_plain_names(schema.names), schema.types, strict=True) for schema in schemas)
    return pa.unify_schemas([fixed, *map(pa.schema, plain)])


def _read(shares: list[_Share], schema: pa.Schema, numbers: tasks.Batches) -> tasks.Batches:
    for batch, file in (each for number in tasks.numbers_in(numbers) for each in shares[number]):
        for rows in read_in_pieces(file, rows=_ROWS_AT_ONCE):
            cells = dict(zip(_plain_names(rows.column_names), rows.columns, strict=True))
            cells[BATCH] = pa.repeat(batch, len(rows))
            columns = [cells.get(f.name, pa.nulls(len(rows), f.type)) for f in schema]
            yield pa.record_batch(columns, schema=schema)


def _rows(spark: SparkSession, due: dict[str, Delivery], schema: pa.Schema) -> DataFrame:
    files = [(batch, file) for batch in due for file in due[batch].files]
    sizes = [due[batch].files[file] + _OPENING_BYTES for batch, file in files]
    shares = [[files[at] for at in group] for group in grouped(sizes, TASK_BYTES)]
    schema = schema.append(pa.field(BATCH, pa.string()))
    read = tasks.on_executors(partial(_read, shares, schema))
    return tasks.numbered(spark, len(shares)).mapInArrow(read, from_arrow_schema(schema))


def _deliver(database: Database, table: str, due: dict[str, Delivery], exists: bool) -> None:
    schema = _schema(table, due)
    if not exists:
        database.create(table, schema)
    columns = [
        sql.col(quoted(name))
        if name.lower() in {*schema.names, BATCH}
        else sql.lit(None).alias(name)
        for name in database.widen(table, schema)
    ]
    database.replace(table, list(due), _rows(database.spark, due, schema).select(columns))
    if database.format == "parquet":
        for batch in database.partitions(table) & due.keys():
            if not any(_footer(file).num_rows for file in due[batch].files):
                database.drop_partition(table, batch)


def run(spark: SparkSession, stage: Deliver, progress: Progress) -> Output[CatalogResult]:
    config, delivered = stage.config, Delivered.read(stage.config)
    database = Database(spark, str(config.output.catalog), config.output.format)
    batches = set[str]()
    with explaining(f"write {database.format} tables to {database.name}"):
        progress.step(database.name)
        database.open()
        present = set(filter(database.has, deliveries.CATALOG_TABLES))
        # Forgotten before it is made anew, so that a kill cannot leave a dropped table empty.
        delivered.stamps = {table: delivered.stamps.get(table, {}) for table in present}
        if stage.only_prepares:
            if "reviews" not in present:
                database.create("reviews", TABLES["reviews"].schema)
            delivered.stamps.setdefault("reviews", {})
            delivered.write(config)
            return Output(CatalogResult(batches=0))
        delivered.write(config)
        for table, wanted in deliveries.deliveries(Snapshot.of(Warehouse.of(config))).items():
            if due := delivered.lacking(table, wanted):
                progress.step(table)
                _deliver(database, table, due, table in present)
                delivered.note(table, due)
                delivered.write(config)
                batches.update(due if table in TABLES else ())
    return Output(CatalogResult(batches=len(batches)))
