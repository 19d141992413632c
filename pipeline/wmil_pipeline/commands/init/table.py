"""Take a sample of a table's rows, in a Spark session that is started for it."""

import tempfile
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

import pyarrow as pa

from wmil.errors import SettingsError
from wmil_jobs.config import SparkSettings, ask_for_metastore
from wmil_jobs.sources.tables.table import Table, explaining, quoted
from wmil_jobs.sources.tables.table_source import TablePart
from wmil_pipeline.commands.init.sample import Sample, read_sample
from wmil_pipeline.runners.environment import load_spark

SAMPLE_ROWS = 5000  # they pass through the driver's memory


def parse_conf(options: Sequence[str]) -> dict[str, str]:
    """Read the values of `--conf`."""
    for option in options:
        if "=" not in option:
            raise SettingsError("Write each --conf as KEY=VALUE, as for spark-submit.")
    return dict(option.split("=", 1) for option in options)


def sample_of(table: Table, master: str | None, conf: dict[str, str]) -> Sample:
    given = SparkSettings(master=master or SparkSettings().master, conf=conf).model_dump()
    ask_for_metastore(given, [None if table.is_folder else table.name])
    load_spark(settings := SparkSettings(**given))
    from pyspark.sql.pandas.types import to_arrow_type

    from wmil_pipeline.runners.embedded import EmbeddedRunner

    with (
        tempfile.NamedTemporaryFile() as log,
        closing(EmbeddedRunner(settings, Path(log.name))) as runner,
        explaining(f"read {table.name}"),
    ):
        rows, types = table.open(runner.session(), refresh=True), {}
        for field in rows.schema:
            if field.dataType.typeName() != "variant" and "udt" not in field.dataType.json():
                with suppress(TypeError):  # a type that Arrow lacks is no part of a review
                    types[field.name] = to_arrow_type(field.dataType)
        # From all over the table, which may be sorted by anything.
        share = min(1.0, SAMPLE_ROWS / max(1, rows.count()))
        drawn = rows.selectExpr(*map(quoted, types)).sample(fraction=share, seed=0).collect()
    cells = pa.Table.from_pylist([row.asDict(recursive=True) for row in drawn], pa.schema(types))
    return read_sample([TablePart(table.name, batches=iter(cells.to_batches()))], "utf-8")
