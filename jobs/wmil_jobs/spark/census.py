"""Count and hash the rows of each batch of a table, in one pass that stays in the JVM."""

import datetime as dt
import re
from collections.abc import Iterator

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.types import MapType, StructType

from wmil.errors import SettingsError
from wmil_jobs.config import DATE_FIELD, Config
from wmil_jobs.progress import Progress
from wmil_jobs.sources import table_at
from wmil_jobs.sources.records.columns import Columns
from wmil_jobs.sources.tables import days
from wmil_jobs.sources.tables.summary import (
    WHOLE,
    Rows,
    Span,
    TableSummary,
    column_names,
    store_summary,
    stored_summary,
)
from wmil_jobs.sources.tables.table import Table, explaining, quoted
from wmil_jobs.sources.tables.table_source import TablePart, needed_columns
from wmil_jobs.stages.base import Output
from wmil_jobs.stages.census import BY_HAND, SummariseTable, SummaryResult

# A condition with one of these can choose other rows although the table is as it was.
_CHANGING = re.compile(
    r"(?i)\b(select|current_\w+|curdate|now|getdate|localtimestamp|unix_timestamp)\b"
)
_DAY, _MONTH, _MARK = r"(1[3-9]|2\d|3[01])", "(0?[1-9]|1[0-2])", r"[-/. ,]{1,2}"
_TELLING_DATE = rf"^\s*({_DAY}{_MARK}{_MONTH}|{_MONTH}{_MARK}{_DAY}){_MARK}\d\d"


def _names(schema: StructType, wanted: list[str], prefix: str = "") -> Iterator[str]:
    """Name the columns and the fields of structs. A map may hold any key that is wanted of it."""
    for field in schema:
        name = prefix + field.name
        if isinstance(field.dataType, StructType):
            yield from _names(field.dataType, wanted, f"{name}.")
            continue
        yield name
        if isinstance(field.dataType, MapType):
            yield from (key for key in wanted if key.casefold().startswith(f"{name.casefold()}."))


def _by_batch(table: Table, rows: DataFrame, span: Span | None) -> DataFrame:
    """Choose the rows, and give each its day."""
    if not (table.where and DATE_FIELD.search(table.where)):
        labels = f"'{WHOLE}' AS {days.DAY}", f"false AS {days.IS_FAR}"
        return table.chosen(rows, None).selectExpr("*", *labels)
    days.on_day_column(table.where)  # mistakes show here, in the user's own words
    table.chosen(rows, dt.date.today())
    if not span:
        return days.with_days(rows, table.where)
    first, last = span
    asked = [first + dt.timedelta(n) for n in range((last - first).days + 1)]
    return days.of_days(rows, table.where, asked)


def _count(config: Config, rows: DataFrame, names: list[str]) -> tuple[dict[str, Rows], str | None]:
    """Return each batch's rows, and a date that shows the order of day and month."""
    cells = [sql.col(quoted(name)).cast("string") for name in names]
    # Spark's hash passes over a null, so that 5 stars for food would equal 5 for service.
    hashed = sql.xxhash64(sql.lit(str(names)), *cells, *(cell.isNull() for cell in cells))
    dates = needed_columns(names, [config.input.date or ""])
    date = sql.lit("")
    if dates and config.input.date:
        field = config.input.date.strip()[len(dates[0].strip()) :]  # such as `.posted`, in a struct
        date = sql.col(quoted(dates[0]) + field).cast("string")
    found = rows.groupBy(sql.col(days.DAY).cast("string").alias("batch")).agg(
        sql.count(sql.lit(1)).alias("rows"),
        sql.sum(sql.octet_length(sql.concat_ws("", *cells))).alias("bytes"),
        sql.sum(hashed.cast("decimal(20, 0)")).alias("digest"),
        sql.max(sql.when(date.rlike(_TELLING_DATE), date.substr(1, 100))).alias("date"),
        sql.max(days.IS_FAR).alias("is_far"),
    )
    totals = found.coalesce(1).collect()  # a row a day: not worth 200 tasks
    if any(total.is_far for total in totals):
        raise days.too_wide_error()
    batches = {
        total.batch: Rows(count=total.rows, text_bytes=total.bytes, digest=str(total.digest))
        for total in totals
    }
    return batches, max(filter(None, (total.date for total in totals)), default=None)


def _summarise(spark: SparkSession, stage: SummariseTable) -> TableSummary:
    config, table = stage.config, stage.table
    if table.is_folder and not table_at(table.address):
        raise SettingsError(
            f"`input.where` needs a table, and {table.name} is no Delta folder. Name the table in "
            "`input.table`; a folder of Parquet files is the table parquet.`/its/path`."
        )
    rows, wanted = table.open(spark, refresh=True), column_names(config)
    columns = list(_names(rows.schema, wanted))
    is_configured = bool(table.where) or table.address == config.input.address
    is_trained_on = is_configured and not config.input.history
    Columns.of(config, is_trained_on).require(columns, TablePart(table.name))

    # The version is read first, so a change during the pass leads to another summary.
    version = None if _CHANGING.search(table.where or "") else table.version(spark)
    if version:  # a column can be renamed, and a time's day can shift, without a new version
        version += f" {spark.conf.get('spark.sql.session.timeZone')} {rows.schema.simpleString()}"
    known = stored_summary(config, table)
    if version and known and known.version == version and known.covers(stage.span):
        return known
    rows = _by_batch(table, table.open(spark), stage.span)
    batches, date = _count(config, rows, needed_columns(rows.columns, wanted))
    if known and stage.span:  # a few days' own dates may not tell
        date = date or known.telling_date
    return TableSummary(
        version=version, columns=columns, telling_date=date, span=stage.span, batches=batches
    )


def run(spark: SparkSession, stage: SummariseTable, progress: Progress) -> Output[SummaryResult]:
    progress.step(stage.table.name)
    with explaining(f"read {stage.table.name}"):
        summary = _summarise(spark, stage)
    if stage.token == BY_HAND:
        store_summary(stage.config, stage.table, summary)
    return Output(SummaryResult(summary=summary))
