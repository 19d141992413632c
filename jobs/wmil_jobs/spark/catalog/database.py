"""The statements that make wmil's tables in a database of Spark's catalog, and replace batches."""

from collections.abc import Collection
from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_type

from wmil.errors import SettingsError
from wmil.tables.comments import TABLE_COMMENTS, column_comment
from wmil_jobs.sources.tables.table import MANUAL, NOT_FOUND, description, quoted
from wmil_jobs.spark_errors import gist

BATCH = "batch"
_MARK = "wmil.format_version"  # a property by which wmil knows the tables that it may overwrite
_CLAUSES = {
    "delta": f"TBLPROPERTIES ('{_MARK}' = '1')",
    # By default Iceberg would shuffle all the rows of a batch into one task.
    "iceberg": f"TBLPROPERTIES ('{_MARK}' = '1', 'write.distribution-mode' = 'none')",
    # As the table's own option, since the session's setting is not wmil's to change.
    "parquet": f"OPTIONS (partitionOverwriteMode 'dynamic') TBLPROPERTIES ('{_MARK}' = '1')",
}


def _literal(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def _definitions(table: str, fields: Collection[pa.Field]) -> str:
    return ", ".join(
        f"{quoted(field.name)} {from_arrow_type(field.type).simpleString()} "
        f"COMMENT {_literal(column_comment(table, field.name))}"
        for field in fields
    )


@dataclass(frozen=True)
class Database:
    spark: SparkSession
    name: str
    format: str

    def _full(self, table: str) -> str:
        return f"{self.name}.{quoted(table)}"

    def open(self) -> None:
        """Make the database, unless it exists."""
        try:
            if not self.spark.catalog.databaseExists(self.name):
                self.spark.sql(f"CREATE DATABASE IF NOT EXISTS {self.name}")
        except Exception as error:
            if NOT_FOUND.search(str(error)):
                raise SettingsError(
                    f"Spark has no catalog for {self.name}. Check `output.catalog`, and that "
                    f"`spark.conf` names the catalog, as {MANUAL} shows. Spark said: {gist(error)}."
                ) from error
            raise

    def has(self, table: str) -> bool:
        """Tell whether wmil has made the table. If someone else has, raise an error."""
        if not self.spark.catalog.tableExists(self._full(table)):
            return False
        details = description(self.spark, self._full(table))
        if _MARK not in details.get("Table Properties", ""):
            raise SettingsError(
                f"{self.name} has a table '{table}' that wmil did not make, and will not "
                "overwrite. Give wmil a database of its own in `output.catalog`."
            )
        if (found := details["Provider"].lower()) != self.format:
            raise SettingsError(
                f"{self.name}.{table} is a table of the format '{found}'. Set `output.format` to "
                "that; or to change the format, drop wmil's tables or name another database."
            )
        return True

    def create(self, table: str, schema: pa.Schema) -> None:
        columns = _definitions(table, [*schema, pa.field(BATCH, pa.string())])
        self.spark.sql(
            f"CREATE TABLE {self._full(table)} ({columns}) USING {self.format} "
            f"PARTITIONED BY ({BATCH}) COMMENT {_literal(TABLE_COMMENTS[table])} "
            + _CLAUSES[self.format]
        )
        self.has(table)  # an Iceberg catalog makes an Iceberg table of `USING parquet`

    def widen(self, table: str, schema: pa.Schema) -> list[str]:
        """Add the columns that the table lacks, and list all of its columns in order."""
        known = {name.lower() for name in self.spark.table(self._full(table)).columns}
        if new := [field for field in schema if field.name.lower() not in known]:
            columns = _definitions(table, new)
            self.spark.sql(f"ALTER TABLE {self._full(table)} ADD COLUMNS ({columns})")
        return self.spark.table(self._full(table)).columns

    def replace(self, table: str, batches: list[str], rows: DataFrame) -> None:
        """Put the rows in place of these batches: in one commit, except in Parquet.

        In Parquet, a batch that has no new rows keeps its old ones until it is dropped.
        """
        if self.format == "parquet":
            rows.write.insertInto(self._full(table), overwrite=True)
        else:
            rows.writeTo(self._full(table)).overwrite(sql.col(BATCH).isin(batches))

    def partitions(self, table: str) -> set[str]:
        rows = self.spark.sql(f"SHOW PARTITIONS {self._full(table)}").collect()
        return {row[0].removeprefix(f"{BATCH}=") for row in rows}

    def drop_partition(self, table: str, batch: str) -> None:
        chosen = f"{BATCH} = {_literal(batch)}"
        self.spark.sql(f"ALTER TABLE {self._full(table)} DROP PARTITION ({chosen})")
