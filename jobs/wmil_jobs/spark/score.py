"""Apply a model to a batch, and write its tables, ready to be published."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import SparkSession

from wmil.models.rating import Rater
from wmil.settings import SummarySettings, TopicSettings, primary
from wmil.tables import schemas
from wmil.tables.analysis import Analysis, analyse
from wmil.tables.explanation import in_own_scale
from wmil.tables.items import Tally
from wmil.tables.mentions import topics_table
from wmil.text.hashing import hash_rows
from wmil.topics.finder import TopicFinder
from wmil_jobs.progress import Progress
from wmil_jobs.spark.runtime.tasks import run_tasks
from wmil_jobs.stages.base import Output, numbered_files
from wmil_jobs.stages.score import Score, ScoreResult
from wmil_jobs.stages.train import RatingError
from wmil_jobs.warehouse import exchange
from wmil_jobs.warehouse.attempts import Attempt, expect_rows, must_exist
from wmil_jobs.warehouse.bags import KeyedFiles, KeyRange, part_file, ratings_of
from wmil_jobs.warehouse.registry.stored_model import load_model, trained_on
from wmil_jobs.warehouse.storage import Location
from wmil_jobs.warehouse.training_set import bag_files
from wmil_jobs.warehouse.writing import parquet_file

PARTS_PER_BUCKET = 4  # one task sums up items for every so many tasks that score
# A task condenses its tallies when it holds more than these, which bounds its memory.
TALLIES_HELD = 8
QUOTES_HELD = 1_000_000
MAX_LANGUAGES = 50  # whose errors are reported, in case the language column holds free text
PARALLEL_MOVES = 32


@dataclass
class _SquaredErrors:
    """Sums by aspect or language: of ratings, the model's squared errors, and the mean's."""

    sums: dict[str, np.ndarray] = field(default_factory=dict)

    def add(self, name: str, sums: np.ndarray) -> None:
        self.sums[name] = self.sums.get(name, 0) + sums

    def add_rows(self, squares: pa.Table, by: str) -> None:
        wanted = [("predicted", "count"), ("predicted", "sum"), ("baseline", "sum")]
        for row in squares.group_by(by).aggregate(wanted).to_pylist()[:MAX_LANGUAGES]:
            self.add(row.pop(by), np.array(list(row.values())))

    @classmethod
    def total(cls, parts: Sequence["_SquaredErrors"]) -> dict[str, RatingError]:
        total = cls()
        for part in parts:
            for name, sums in part.sums.items():
                total.add(name, sums)
        return {name: RatingError.of_squares(*sums) for name, sums in total.sums.items()}


def _held_out_squares(rater: Rater, analysis: Analysis, languages: pa.ChunkedArray) -> pa.Table:
    """Square the errors of the model and of the mean, on ratings that it did not train on."""
    ratings = analysis.ratings
    language = languages.take(np.arange(len(ratings)) // (len(ratings) // len(languages)))
    means = np.tile(in_own_scale(rater, rater.head.mean), len(languages))
    squares = {
        name: pc.power(pc.subtract(guess, ratings["observed"]), 2)
        for name, guess in (("predicted", ratings["predicted"]), ("baseline", means))
    }
    table = pa.table({"aspect": ratings["aspect"], "language": language, **squares})
    return table.filter(pc.and_not(squares["predicted"].is_valid(), ratings["in_training"]))


@dataclass
class _Part:
    """What a task reports: its files, and the rows that it wrote to each table."""

    attempt: Attempt = field(default_factory=Attempt)
    rows: Counter[str] = field(default_factory=Counter)
    tally: dict[str, exchange.Sent] = field(default_factory=dict)  # by the field of `Tally`
    topic_warnings: tuple[str, ...] = ()
    by_aspect: _SquaredErrors = field(default_factory=_SquaredErrors)
    by_language: _SquaredErrors = field(default_factory=_SquaredErrors)


@dataclass(frozen=True)
class Scoring:
    """What the executors do: score each range of keys, then sum up each bucket of items."""

    model: Location
    model_id: str
    summaries: SummarySettings
    topics: dict[str, TopicSettings]
    keep: tuple[str, ...]
    bags: KeyedFiles
    rejects: KeyedFiles
    scratch: Location

    @property
    def buckets(self) -> int:
        return -(-self.bags.count // PARTS_PER_BUCKET)

    def _topic_finder(self) -> TopicFinder:
        return replace(load_model(self.model).topic_finder, settings=self.topics)

    def _schema(self, table: str) -> pa.Schema:
        kept = self.keep if table == "reviews" else ()
        return pa.schema([*schemas.TABLES[table].schema, *((name, pa.string()) for name in kept)])

    @contextmanager
    def _writing(
        self, part: _Part, index: int, tables: list[str]
    ) -> Iterator[Callable[[str, pa.Table], None]]:
        """Open a file for each table, and yield a function that writes and counts its rows."""
        with ExitStack() as stack:
            writers = {}
            for name in tables:
                file = part.attempt.own(part_file(self.scratch / name, index))
                writers[name] = stack.enter_context(
                    parquet_file(file, self._schema(name), schemas.TABLES[name].repetitive)
                )

            def write(name: str, rows: pa.Table) -> None:
                writers[name].write_table(rows)
                part.rows[name] += len(rows)

            yield write

    def score(self, index: int) -> _Part:
        """Write the tables of one range of keys, and send its tallies to the items' buckets."""
        model, keys = load_model(self.model), KeyRange(index, self.bags.count)
        spec = model.rater.spec.model_copy(update={"summaries": self.summaries})
        rater, trained = replace(model.rater, spec=spec), trained_on(self.model, keys)
        copied = [*schemas.REVIEWS.names, *(f"keep_{at}" for at in range(len(self.keep)))]
        analysed = [table.name for table in schemas.analysis_tables()]
        part, tallies, topics = _Part(), [], self._topic_finder()
        with self._writing(part, index, ["reviews", *analysed, "rejects"]) as write:
            for bags in self.bags.read(keys):
                observed = ratings_of(bags, model.aspects)
                in_training = np.isin(bags["fingerprint"].to_numpy(), trained)
                analysis = analyse(
                    rater, model.segmenter, model.model_id, bags, observed, in_training, topics
                )
                write("reviews", bags.select(copied).rename_columns(self._schema("reviews").names))
                for name in analysed:
                    write(name, getattr(analysis, name))
                squares = _held_out_squares(rater, analysis, bags["language"])
                part.by_aspect.add_rows(squares, "aspect")
                is_primary = pc.field("aspect") == primary(spec.aspects)
                part.by_language.add_rows(squares.filter(is_primary), "language")
                tallies.append(Tally.of(analysis, analysis.passages))
                if len(tallies) > TALLIES_HELD:
                    tallies = [Tally.reduce(tallies)]
            for rejects in self.rejects.read_all(index):
                write("rejects", rejects)
        if tallies:
            for kind, table in vars(Tally.reduce(tallies)).items():
                pieces = exchange.by_hash(table, hash_rows(table["item_id"]), self.buckets)
                part.tally[kind] = exchange.send(self.scratch / f"{kind}-{index}.arrow", pieces)
        return part

    def sum_up_items(
        self, totals: list[exchange.Sent], quotes: list[exchange.Sent], bucket: int
    ) -> tuple[_Part, int]:
        """Write one bucket's items, and also return the number of tallied rows that it read."""
        inboxes = exchange.Inbox(totals, bucket), exchange.Inbox(quotes, bucket)
        part, tallies = _Part(), list[Tally]()
        for tables in zip(*inboxes, strict=True):
            tallies.append(Tally(*tables))
            if sum(len(tally.quotes) for tally in tallies[1:]) > QUOTES_HELD:
                tallies = [Tally.reduce(tallies)]
        if bucket == 0:
            topics = self._topic_finder()
            part.topic_warnings = topics.warnings
            with self._writing(part, bucket, ["topics"]) as write:
                write("topics", topics_table(topics, self.model_id))
        with self._writing(part, bucket, ["items"]) as write:
            if tallies:
                write("items", Tally.reduce(tallies).to_items(self.model_id))
        return part, sum(inbox.rows for inbox in inboxes)


def _move_out_of_scratch(stage: Score, files: list[Location]) -> list[Location]:
    """Move the reported files to where no attempt writes, since publishing moves whole folders."""

    def move(file: Location) -> Location:
        target = stage.folder / file.parent.name / file.name
        with must_exist(file):
            file.rename(target)
        return target

    with ThreadPoolExecutor(PARALLEL_MOVES) as pool:
        return list(pool.map(move, files))


def run(spark: SparkSession, stage: Score, progress: Progress) -> Output[ScoreResult]:
    config, ingested, bags = stage.config, stage.ingest.result, bag_files(stage.ingest)
    rejects = KeyedFiles(numbered_files(stage.ingest.folder, "rejects"), bags.count)
    scoring = Scoring(
        stage.model,
        stage.model_id,
        config.summaries,
        config.topics,
        config.input.kept,
        bags,
        rejects,
        stage.scratch,
    )
    progress.step(f"{ingested.reviews:,} reviews")
    parts = run_tasks(spark, bags.count, scoring.score)
    rows = sum((part.rows for part in parts), Counter[str]())
    expect_rows("reviews", rows["reviews"], ingested.reviews)
    expect_rows("sentences", rows["sentences"], ingested.sentences)
    expect_rows("rejects", rows["rejects"], sum(ingested.rejects.values()))

    progress.step("items")
    totals, quotes = ([p.tally[kind] for p in parts if p.tally] for kind in ("totals", "quotes"))
    sum_up = partial(scoring.sum_up_items, totals, quotes)
    buckets, rows_read = zip(*run_tasks(spark, scoring.buckets, sum_up), strict=True)
    exchange.expect_delivered("tallies of items", [*totals, *quotes], rows_read)

    result = ScoreResult(
        reviews=rows["reviews"],
        sentences=rows["sentences"],
        rejects=ingested.rejects,
        summaries=rows["summaries"],
        mentions=rows["mentions"],
        topic_warnings=buckets[0].topic_warnings,
        items=sum(bucket.rows["items"] for bucket in buckets),
        errors_by_aspect=_SquaredErrors.total([part.by_aspect for part in parts]),
        errors_by_language=_SquaredErrors.total([part.by_language for part in parts]),
    )
    files = [file for part in [*parts, *buckets] for file in part.attempt.files]
    return Output(result, _move_out_of_scratch(stage, files))
