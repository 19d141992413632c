"""Raw records to bags and rejects: read and clean, shuffle by key, then settle ids and split."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from wmil.core.arrays import pack, unpack
from wmil.core.ragged import group_sums, positions, unnest
from wmil.features.encoder import SentenceEncoder
from wmil.settings import rated
from wmil.text.hashing import hash_rows
from wmil.text.languages import language_code, unknown_language_warning
from wmil_jobs.config import Config
from wmil_jobs.progress import Progress
from wmil_jobs.sources.pretrained import fetch_encoder
from wmil_jobs.sources.records.acceptance import accept
from wmil_jobs.sources.records.cleaning import Cleaner, candidate_schema
from wmil_jobs.sources.records.columns import Columns
from wmil_jobs.sources.source import TASK_BYTES, PartsIn
from wmil_jobs.spark.runtime import tasks
from wmil_jobs.spark.runtime.routing import ROUTE, routes
from wmil_jobs.stages.base import Output
from wmil_jobs.stages.ingest import Ingest, IngestResult
from wmil_jobs.warehouse.attempts import Attempt, expect_rows
from wmil_jobs.warehouse.bags import (
    REJECTS,
    bag_schema,
    part_file,
    range_of,
    rating_column,
    ratings_of,
)
from wmil_jobs.warehouse.storage import Location
from wmil_jobs.warehouse.writing import parquet_file

_ENCODER = "scratch/encoder.npz"
ENCODING_COST = 16  # with its vectors, a text takes about this many times the room
_MOST_LANGUAGES = 20  # per batch of reviews, in case the column holds something else


def _shuffled_schema(config: Config) -> pa.Schema:
    """Add to a candidate its range of keys, its place in the input, and a receipt's count."""
    routing = [ROUTE, ("part", pa.int32()), ("place", pa.int64()), ("records", pa.int64())]
    return pa.schema([*candidate_schema(config), *routing])


def _read(
    config: Config, columns: Columns, parts_in: PartsIn, parts: int, batches: tasks.Batches
) -> tasks.Batches:
    """Yield each task's candidates, and then a receipt: a row that holds only their number.

    The receipts travel through the shuffle to the driver, which checks them against the rows
    that were written.
    """
    schema = _shuffled_schema(config)
    for task, source_parts in parts_in(batches):
        records = 0
        for source_part in source_parts:
            for table in Cleaner(config, columns, source_part).candidates():
                part = range_of(table["key"].to_numpy(), parts).astype(np.int32)
                place = (task << 40) + records + np.arange(len(table))
                added = [routes(parts)[part], part, place, pa.nulls(len(table), pa.int64())]
                yield from pa.table([*table.columns, *added], schema=schema).to_batches()
                records += len(table)
        receipt = {"route": routes(parts)[task % parts], "part": task % parts, "records": records}
        yield pa.RecordBatch.from_pylist([receipt], schema)


@dataclass(frozen=True)
class _Part:
    """What the task that wrote one range of keys reports."""

    files: list[Location]
    counts: Counter[str]
    receipts: list[int]


def _candidates_in(batches: tasks.Batches, receipts: list[int]) -> Iterator[pa.Table]:
    """Yield the candidates, and set aside the receipts that are among them."""
    for table in map(pa.table, batches):
        if found := table["records"].drop_null().to_pylist():
            receipts += found
            table = table.filter(table["records"].is_null())
        if len(table):
            yield table


def _digest(table: pa.Table, *more: np.ndarray) -> int:
    """Hash the rows by summing, so that their order and grouping make no difference."""
    return int(hash_rows(*table.columns, *map(pa.array, more)).sum())


def _count(config: Config, bags: pa.Table, rejects: pa.Table) -> Counter[str]:
    aspects = list(rated(config.aspects))
    is_rated = ~np.isnan(ratings_of(bags, aspects))
    spans, offsets = unnest(bags["spans"])
    cuts = group_sums(spans.field("end_char").to_numpy(), offsets)
    # An encoder's vectors follow from the text, and their last digits differ between machines.
    name = config.features.vector_column
    if config.supplied_vectors:
        values, bounds = unnest(bags[name])
        cuts = cuts + group_sums(values.to_numpy() * np.sqrt(1 + positions(bounds)), bounds)
    plain = bags.drop_columns(["text", "spans", *[name] * bool(name)])
    learned = bags.select(["review_id", "fingerprint", *map(rating_column, aspects)])
    reasons = {
        row["values"]: row["counts"] for row in pc.value_counts(rejects["reason"]).to_pylist()
    }
    unknown = [name for name in bags["language"].unique().to_pylist() if not language_code(name)]
    return Counter(
        {
            "reviews": len(bags),
            "sentences": len(spans),
            "rated_reviews": int(is_rated.any(axis=1).sum()),
            "training_digest": _digest(learned, cuts),
            "digest": _digest(plain, cuts) + _digest(rejects),
            **{f"ratings:{a}": int(n) for a, n in zip(aspects, is_rated.sum(axis=0), strict=True)},
            **{f"rejects:{reason}": count for reason, count in reasons.items()},
            **{f"language:{name}": 1 for name in unknown[:_MOST_LANGUAGES]},
        }
    )


@lru_cache(maxsize=1)
def _read_encoder(file: Location) -> SentenceEncoder:
    return SentenceEncoder.from_arrays(unpack(file.read_bytes()))


def _write(
    config: Config, folder: Location, parts: int, id_prefix: str, batches: tasks.Batches
) -> tasks.Batches:
    is_encoded = config.features.space == "encoder"
    encoder = _read_encoder(folder / _ENCODER) if is_encoded else None
    for part, group in groupby(filter(len, batches), lambda batch: batch["part"][0].as_py()):
        attempt, counts, receipts = Attempt(), Counter[str](), list[int]()
        bag_path, reject_path = (
            attempt.own(part_file(folder / name, part)) for name in ("bags", "rejects")
        )
        with (
            parquet_file(bag_path, bag_schema(config)) as bag_file,
            parquet_file(reject_path, REJECTS) as reject_file,
        ):
            candidates = _candidates_in(group, receipts)
            for bags, rejects in accept(config, candidates, id_prefix, encoder):
                for writer, table in ((bag_file, bags), (reject_file, rejects)):
                    if len(table):
                        writer.write_table(table)
                counts += _count(config, bags, rejects)
        yield tasks.result_row(part, _Part(attempt.files, counts, receipts))


def run(spark: SparkSession, stage: Ingest, progress: Progress) -> Output[IngestResult]:
    stage.source.check()
    config, scan = stage.config, stage.source.scan(spark)
    size = scan.text_bytes
    if config.features.space == "encoder":
        progress.step("fetching the encoder")  # here, since executors may not reach the hub
        encoder = fetch_encoder(str(config.features.source))
        (stage.folder / _ENCODER).write_bytes(pack(encoder.to_arrays()))
        size *= ENCODING_COST
    parts = 1 if size < TASK_BYTES / 8 else 2 * -(-size // (2 * TASK_BYTES))
    columns = Columns.of(config, stage.is_for_training)

    progress.step(scan.title)
    read = tasks.on_executors(partial(_read, config, columns, scan.parts_in, parts))
    write = tasks.on_executors(partial(_write, config, stage.folder, parts, stage.id_prefix))
    written: list[_Part] = tasks.gather(
        scan.rows.mapInArrow(read, from_arrow_schema(_shuffled_schema(config)))
        .repartition(parts, ROUTE.name)
        .sortWithinPartitions("key", "review_id", "place")
        .mapInArrow(write, tasks.RESULT)
    )
    total = sum((part.counts for part in written), Counter[str]())
    languages = [name.removeprefix("language:") for name in total if name.startswith("language:")]
    if warning := unknown_language_warning(languages):
        progress.say(f"Warning: {warning}")
    reasons = sorted(name for name in total if name.startswith("rejects:"))
    result = IngestResult(
        parts=parts,
        reviews=total["reviews"],
        sentences=total["sentences"],
        rated_reviews=total["rated_reviews"],
        digest=f"{total['digest'] % 2**64:016x}",
        training_digest=f"{total['training_digest'] % 2**64:016x}",
        ratings={name: total[f"ratings:{name}"] for name in rated(config.aspects)},
        rejects={name.removeprefix("rejects:"): total[name] for name in reasons},
    )
    receipts = [records for part in written for records in part.receipts]
    if scan.partitions:
        expect_rows("receipts of reading tasks", len(receipts), scan.partitions)
    scan.require_all(sum(receipts))
    expect_rows("records", result.reviews + sum(result.rejects.values()), sum(receipts))
    return Output(result, [file for part in written for file in part.files])
