"""Open a table in Spark, and put Spark's refusals into words."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from wmil.core.uris import hadoop_uri
from wmil.errors import InputMissingError, SettingsError, SparkError, WmilError
from wmil_jobs import progress
from wmil_jobs.config import TABLE_PREFIX
from wmil_jobs.sources.files import path_on
from wmil_jobs.spark_errors import gist

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

MANUAL = "docs/spark-tables.md"
# The DataFrames that `Wmil.fit` is learning from, by the table names that stand for them.
# A temporary view would do the same, but it would show in the caller's session.
given_frames: dict[str, DataFrame] = {}

_LACKS_JARS = re.compile(
    "DATA_SOURCE_NOT_FOUND|Failed to find (the )?data source|Cannot find catalog plugin"
    "|ClassNotFoundException|NoClassDefFoundError|NoSuchMethodError|No suitable driver"
    "|DELTA_CONFIGURE_SPARK_SESSION|UNSUPPORTED_DATASOURCE_FOR_DIRECT_QUERY"
)
NOT_FOUND = re.compile(
    "TABLE_OR_VIEW_NOT_FOUND|SCHEMA_NOT_FOUND|CATALOG_NOT_FOUND|PATH_NOT_FOUND|PATH_DOES_NOT_EXIST"
    "|REQUIRES_SINGLE_PART_NAMESPACE|DELTA_MISSING_DELTA_TABLE|DELTA_TABLE_NOT_FOUND"
    "|_LEGACY_ERROR_TEMP_1055"  # Spark 3.5, for a database in a catalog that it does not know
)


def quoted(name: str) -> str:
    """Quote a column's name, or one part of a table's, for Spark SQL."""
    return "`" + name.replace("`", "``") + "`"


@contextmanager
def explaining(doing: str) -> Iterator[None]:
    """Turn what Spark raises into an error with a remedy. `doing` is such as "read db.reviews"."""
    try:
        yield
    except WmilError:
        raise
    except Exception as error:
        if event := progress.decode(str(error)):  # from one of wmil's own tasks
            raise progress.as_error(*event) from error
        if _LACKS_JARS.search(str(error)):
            raise SettingsError(
                f"Spark cannot {doing}, since it lacks the jars or settings for the format, or has "
                f"those of another Spark version. {MANUAL} shows what to put into `spark.conf`. "
                f"Spark said: {gist(error)}."
            ) from error
        raise SparkError(f"Spark could not {doing}: {gist(error)}.") from error


def description(spark: SparkSession, name: str) -> dict[str, str]:
    """Read a table's details, such as `Type` and `Provider`, which is its format."""
    rows = spark.sql(f"DESCRIBE TABLE EXTENDED {name}").collect()
    labels = [row[0] for row in rows]
    heading = "# Detailed Table Information"  # the columns come before it
    return {row[0]: row[1] for row in rows[labels.index(heading) :]} if heading in labels else {}


@dataclass(frozen=True)
class Table:
    """The rows of a table that a condition chooses."""

    address: str  # `table:NAME`, or the URI of a Delta folder
    where: str | None = None  # may hold `{date}`

    @property
    def is_folder(self) -> bool:
        return not self.address.startswith(TABLE_PREFIX)

    @property
    def name(self) -> str:
        return self.address.removeprefix(TABLE_PREFIX)

    @property
    def _in_sql(self) -> str:
        return f"delta.{quoted(hadoop_uri(self.address))}" if self.is_folder else self.name

    @property
    def _folder_format(self) -> str | None:
        """The format of a table such as parquet.`/a/folder`, which no catalog knows."""
        found = re.fullmatch(r"(\w+)\.`.*/.*`", self._in_sql)
        return found[1] if found else None

    def open(self, spark: SparkSession, refresh: bool = False) -> DataFrame:
        """Return all the table's rows. `refresh` makes Spark forget the files that it listed."""
        if self.name in given_frames:
            return given_frames[self.name]
        with explaining(f"read {self.name}"):
            try:
                if self.is_folder:
                    return _analysed(spark.read.format("delta").load(hadoop_uri(self.address)))
                if refresh and not self._folder_format:
                    _refresh(spark, self.name)
                return _analysed(spark.table(self.name))
            except Exception as error:
                if NOT_FOUND.search(str(error)):
                    raise InputMissingError(
                        f"Spark finds no table or view {self.name}. Check the name, and that "
                        f"`spark.conf` names its catalog or metastore, as {MANUAL} shows. "
                        f"Spark said: {gist(error)}."
                    ) from error
                raise

    def chosen(self, rows: DataFrame, day: dt.date | None) -> DataFrame:
        """Apply `where`, for one day if it is dated."""
        if not self.where:
            return rows
        try:
            return _analysed(rows.where(path_on(self.where, day) if day else self.where))
        except Exception as error:
            raise SettingsError(
                f"`input.where` does not work on {self.name}: {gist(error)}. Write a condition in "
                "Spark SQL, such as \"day = '{date}'\"."
            ) from error

    def version(self, spark: SparkSession) -> str | None:
        """Name the present state of a Delta or Iceberg table. Others have no version."""
        if self.name in given_frames:
            return None
        details = (
            {"Provider": form} if (form := self._folder_format) else description(spark, self.name)
        )
        kind = None if "VIEW" in details.get("Type", "") else details.get("Provider", "").lower()
        if kind == "delta":
            # With its time, since a table that is dropped and made again counts from 0 again.
            history = spark.sql(f"DESCRIBE HISTORY {self._in_sql} LIMIT 1")
            latest = history.selectExpr("concat(version, ' of ', timestamp)").collect()
            return str(latest[0][0]) if latest else None
        snapshot = re.search(r"current-snapshot-id=(\d+)", details.get("Table Properties", ""))
        return snapshot[1] if kind == "iceberg" and snapshot else None


def _refresh(spark: SparkSession, name: str) -> None:
    try:
        spark.sql(f"REFRESH TABLE {name}")
    except Exception as error:
        if "NOT_SUPPORTED_WITH_SERVERLESS" not in str(error):  # which keeps no such list
            raise


def _analysed(rows: DataFrame) -> DataFrame:
    """Have Spark check a DataFrame now. Over Spark Connect it would wait for the first action."""
    _ = rows.schema
    return rows
