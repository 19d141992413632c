"""Raw records to bags and rejects, filed by key.

Spark shuffles and sorts the records of a batch. Small files, such as those of one day, need no
shuffle, and a task ingests several such batches, so that a year takes about as long as one file.
"""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from wmil.core.arrays import pack
from wmil.text.languages import unknown_language_warning
from wmil_jobs.progress import Progress
from wmil_jobs.registry.forgotten import Forgotten
from wmil_jobs.sources.file_source import FileSource
from wmil_jobs.sources.pretrained import fetch_encoder
from wmil_jobs.sources.records.columns import Columns
from wmil_jobs.sources.source import TASK_BYTES, Scan, grouped
from wmil_jobs.sources.tables.table_source import TableSource
from wmil_jobs.spark.ingest.counts import as_result, unknown_languages
from wmil_jobs.spark.ingest.ingestion import ORDER, Ingestion, Written
from wmil_jobs.spark.runtime import tasks
from wmil_jobs.spark.runtime.routing import ROUTE
from wmil_jobs.stages.base import Output
from wmil_jobs.stages.ingest import Ingest, IngestResult
from wmil_jobs.store.attempts import expect_rows
from wmil_jobs.store.cache import caching
from wmil_jobs.store.layout import Warehouse
from wmil_jobs.store.storage import Location

SMALL_BYTES = TASK_BYTES // 8  # a batch with less text is not worth dividing among tasks
BATCH_BYTES = 200_000  # a batch's files take about as long to write as this much text to ingest
ENCODING_COST = 16  # with its vectors, a text takes about this many times the room and the time


def _store_encoder(stage: Ingest, progress: Progress) -> Location | None:
    """Fetch the sentence encoder, if there is one, since the executors may not reach the hub."""
    if stage.config.features.space != "encoder":
        return None
    progress.step("fetching the encoder")
    file = stage.scratch / "encoder.npz"
    file.write_bytes(
        pack(fetch_encoder(str(stage.config.features.source), "features.source").to_arrays())
    )
    return file


def _parts_for(size: int) -> int:
    """Choose the number of key ranges for so many bytes: an even one, to keep two cores busy."""
    return 1 if size < SMALL_BYTES else 2 * max(1, -(-size // (2 * TASK_BYTES)))


def _plan(ingestion: Ingestion, scan: Scan, parts: int) -> DataFrame:
    read = tasks.on_executors(partial(ingestion.before_shuffle, scan.parts_in, parts))
    columns, ways = zip(*ORDER, strict=True)
    return (
        scan.rows.mapInArrow(read, from_arrow_schema(ingestion.shuffled_schema))
        .repartition(parts, ROUTE.name)
        .sortWithinPartitions(
            *columns, "place", ascending=[*(way == "ascending" for way in ways), True]
        )
        .mapInArrow(tasks.on_executors(ingestion.after_shuffle), tasks.RESULT)
    )


def _ingest_small(
    spark: SparkSession, stages: Sequence[Ingest], ingestions: dict[str, Ingestion], cost: int
) -> dict[str, list[Written]]:
    """Ingest those of the batches that are a few small files."""
    sizes, work = {}, []
    for stage in stages:
        source = stage.source
        if isinstance(source, FileSource) and (size := cost * source.guessed_bytes()) < SMALL_BYTES:
            sizes[stage.batch] = size + BATCH_BYTES
            work.append(partial(ingestions[stage.batch].without_shuffle, source.parts()))
    done = tasks.map_in_groups(spark, work, list(sizes.values()), TASK_BYTES)
    return {batch: [written] for batch, written in zip(sizes, done, strict=True) if written}


def _ingest_small_days(
    spark: SparkSession, stages: Sequence[Ingest], ingestions: dict[str, Ingestion], cost: int
) -> dict[str, list[Written]]:
    """Ingest the small days of a table in one pass, since each could take a pass of its own."""
    small = [
        (stage.batch, source.day, source.rows, source)
        for stage in stages
        if isinstance(source := stage.source, TableSource) and source.day and source.rows
        if cost * source.rows.text_bytes < SMALL_BYTES
    ]
    if len(small) < 2:
        return {}
    batches, days, counted, sources = zip(*small, strict=True)
    groups = grouped([cost * rows.text_bytes + BATCH_BYTES for rows in counted], TASK_BYTES)
    scan = sources[0].scan_days(spark, list(days), len(groups))
    parts_in = scan.parts_in

    def ingest(rows: tasks.Batches) -> tasks.Batches:
        for at, parts in parts_in(rows):
            yield tasks.result_row(at, (at, ingestions[batches[at]].without_shuffle(parts)))

    done = tasks.gather(scan.rows.mapInArrow(tasks.on_executors(ingest), tasks.RESULT))
    # A day that has lost rows since the summary is left to a scan of its own, which says so.
    return {batches[at]: [w] for at, w in done if w and sum(w.receipts) >= counted[at].count}


def _check_receipts(scan: Scan, written: list[Written]) -> None:
    receipts = [records for part in written for records in part.receipts]
    if scan.partitions:
        expect_rows("receipts of reading tasks", len(receipts), scan.partitions)
    scan.require_all(sum(receipts))


def _output(stage: Ingest, written: list[Written], parts: int) -> Output[IngestResult]:
    total = sum((part.counts for part in written), Counter[str]())
    result = as_result(stage.config, total, parts)
    records = sum(records for part in written for records in part.receipts)
    expect_rows("records", result.reviews + sum(result.rejects.values()), records)
    return Output(result, [file for part in written for file in part.files])


def run_each(
    spark: SparkSession, stages: Sequence[Ingest], progress: Progress
) -> list[Output[IngestResult]]:
    with caching():
        for stage in stages:
            stage.source.check()
    encoder_file = _store_encoder(stages[0], progress)
    cost = ENCODING_COST if encoder_file else 1
    forgotten = Forgotten.read(Warehouse.of(stages[0].config))
    ingestions = {
        stage.batch: Ingestion(
            stage.config,
            Columns.of(stage.config, stage.is_for_training),
            stage.folder,
            stage.id_prefix,
            encoder_file,
            forgotten.for_batch(stage),
        )
        for stage in stages
    }
    progress.step("reading")
    written = _ingest_small(spark, stages, ingestions, cost)
    written |= _ingest_small_days(spark, stages, ingestions, cost)

    scans = {s.batch: s.source.scan(spark) for s in stages if s.batch not in written}
    parts = {batch: _parts_for(cost * scan.text_bytes) for batch, scan in scans.items()}
    if len(scans) == 1:
        progress.step(*(scan.title for scan in scans.values()))
    plans = [partial(_plan, ingestions[batch], scan, parts[batch]) for batch, scan in scans.items()]
    for batch, reports in zip(scans, tasks.gather_each(plans), strict=True):
        _check_receipts(scans[batch], reports)
        written[batch] = reports

    found = (unknown_languages(part.counts) for reports in written.values() for part in reports)
    if warning := unknown_language_warning(sorted(set().union(*found))):
        progress.say(f"Warning: {warning}")
    return [_output(stage, written[stage.batch], parts.get(stage.batch, 1)) for stage in stages]
