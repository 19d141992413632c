"""Apply a model to a batch, and write its tables, ready to be published."""

import uuid
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import SparkSession

from wmil.models.rating import Rater
from wmil.settings import SummarySettings, primary
from wmil.tables import schemas
from wmil.tables.analysis import Analysis, analyse
from wmil.tables.explanation import in_own_scale
from wmil.tables.items import Tally
from wmil.text.hashing import hash_rows
from wmil_jobs.progress import Progress
from wmil_jobs.spark.runtime.tasks import run_tasks
from wmil_jobs.stages.score import Score, ScoreResult
from wmil_jobs.stages.train import RatingError
from wmil_jobs.warehouse import exchange
from wmil_jobs.warehouse.bags import REJECTS, KeyedFiles, KeyRange, ratings_of
from wmil_jobs.warehouse.registry.stored_model import load_model, trained_on
from wmil_jobs.warehouse.storage import Location
from wmil_jobs.warehouse.training_set import bag_files
from wmil_jobs.warehouse.writing import parquet_file

PARTS_PER_BUCKET = 4
TALLIES_HELD = 8
MAX_LANGUAGES = 50


@dataclass(frozen=True)
class Scoring:
    model: Location
    model_id: str
    summaries: SummarySettings
    keep: tuple[str, ...]
    bags: KeyedFiles
    rejects: KeyedFiles
    folder: Location
    # In every file's name, so that a reader who listed one generation cannot open another.
    generation: str

    @property
    def buckets(self) -> int:
        return -(-self.bags.count // PARTS_PER_BUCKET)

    def _file(self, table: str, part: int) -> Location:
        return self.folder / f"{table}/part-{part:05d}-{self.generation}.parquet"

    def _tally_file(self, kind: str, part: int) -> Location:
        return self.folder / f"scratch/{kind}-{part}"

    def score(self, part: int) -> dict[str, Any]:
        model, keys = load_model(self.model), KeyRange(part, self.bags.count)
        spec = model.rater.spec.model_copy(update={"summaries": self.summaries})
        rater, trained = replace(model.rater, spec=spec), trained_on(self.model, keys)
        kept = {f"keep_{at}": name for at, name in enumerate(self.keep)}
        layouts = {table.name: table.schema for table in schemas.analysis_tables()}
        layouts["reviews"] = pa.schema([*schemas.REVIEWS, *((n, pa.string()) for n in self.keep)])
        errors, tallies, summaries = _HeldOutErrors(rater), [], 0
        with ExitStack() as stack:
            writers = {
                name: stack.enter_context(
                    parquet_file(self._file(name, part), schema, schemas.TABLES[name].repetitive)
                )
                for name, schema in layouts.items()
            }
            for bags in self.bags.read(keys):
                observed = ratings_of(bags, model.aspects)
                in_training = np.isin(bags["fingerprint"].to_numpy(), trained)
                analysis = analyse(
                    rater, model.segmenter, model.model_id, bags, observed, in_training
                )
                reviews = bags.select([*schemas.REVIEWS.names, *kept])
                tables = vars(analysis) | {
                    "reviews": reviews.rename_columns(layouts["reviews"].names)
                }
                for name, writer in writers.items():
                    writer.write_table(tables[name])
                summaries += len(analysis.summaries)
                errors.add(analysis, bags["language"])
                tallies.append(Tally.of(analysis))
                if len(tallies) > TALLIES_HELD:
                    tallies = [Tally.reduce(tallies)]
        if tallies:
            for kind, table in vars(Tally.reduce(tallies)).items():
                pieces = exchange.by_hash(table, hash_rows(table["item_id"]), self.buckets)
                exchange.write(self._tally_file(kind, part), pieces)
        with parquet_file(self._file("rejects", part), REJECTS) as writer:
            for rejects in self.rejects.read_all(part):
                writer.write_table(rejects)
        return {"has_reviews": bool(tallies), "summaries": summaries, "errors": errors.sums}

    def write_items(self, parts: list[int], bucket: int) -> int:
        tallies: list[Tally] = []
        for part in parts:
            tables = (
                exchange.read(self._tally_file(kind, part), bucket) for kind in ("totals", "quotes")
            )
            tallies.append(Tally(*tables))
            if sum(len(tally.quotes) for tally in tallies[1:]) > 1_000_000:
                tallies = [Tally.reduce(tallies)]
        items = (
            Tally.reduce(tallies).to_items(self.model_id)
            if tallies
            else schemas.ITEMS.empty_table()
        )
        with parquet_file(
            self._file("items", bucket), schemas.ITEMS, schemas.TABLES["items"].repetitive
        ) as writer:
            writer.write_table(items)
        return len(items)


class _HeldOutErrors:
    """[ratings, squared errors, those of the mean] on reviews that the model did not train on."""

    def __init__(self, rater: Rater) -> None:
        self._primary = primary(rater.spec.aspects)
        self._means = in_own_scale(rater, rater.scorer.head.mean)
        self.sums: dict[str, list[float]] = {}

    def add(self, analysis: Analysis, languages: pa.ChunkedArray) -> None:
        ratings = analysis.ratings
        language = languages.take(np.arange(len(ratings)) // (len(ratings) // len(languages)))
        squares = {
            name: pc.power(pc.subtract(guess, ratings["observed"]), 2)
            for name, guess in (
                ("predicted", ratings["predicted"]),
                ("baseline", np.tile(self._means, len(languages))),
            )
        }
        table = pa.table({"aspect": ratings["aspect"], "language": language, **squares})
        table = table.filter(pc.and_not(squares["predicted"].is_valid(), ratings["in_training"]))
        of_primary = table.filter(pc.field("aspect") == self._primary)
        for by, rows in (("aspect", table), ("language", of_primary)):
            wanted = [("predicted", "count"), ("predicted", "sum"), ("baseline", "sum")]
            for row in rows.group_by(by).aggregate(wanted).to_pylist()[:MAX_LANGUAGES]:
                key = f"{by}:{row.pop(by)}"
                self.sums[key] = np.add(self.sums.get(key, 0), list(row.values())).tolist()


def _rmse(results: list[dict[str, Any]], by: str) -> dict[str, RatingError]:
    totals: defaultdict[str, np.ndarray] = defaultdict(lambda: np.zeros(3))
    for key, sums in (pair for result in results for pair in result["errors"].items()):
        if key.startswith(f"{by}:"):
            totals[key.removeprefix(f"{by}:")] += sums
    return {name: RatingError.of_squares(*sums) for name, sums in totals.items()}


def run(spark: SparkSession, stage: Score, progress: Progress) -> ScoreResult:
    config, ingest, bags = stage.config, stage.ingest, bag_files(stage.ingest)
    rejects = KeyedFiles(ingest.folder / "rejects", bags.count)
    generation = uuid.uuid4().hex[:12]
    scoring = Scoring(
        stage.model,
        stage.model_id,
        config.summaries,
        config.input.keep,
        bags,
        rejects,
        stage.folder,
        generation,
    )
    progress.step(f"{ingest.result.reviews:,} reviews")
    results = run_tasks(spark, bags.count, scoring.score)
    progress.step("items")
    parts = [part for part, result in enumerate(results) if result["has_reviews"]]
    items = run_tasks(spark, scoring.buckets, lambda bucket: scoring.write_items(parts, bucket))
    return ScoreResult(
        reviews=ingest.result.reviews,
        sentences=ingest.result.sentences,
        rejects=ingest.result.rejects,
        summaries=sum(result["summaries"] for result in results),
        items=sum(items),
        errors_by_aspect=_rmse(results, "aspect"),
        errors_by_language=_rmse(results, "language"),
    )
