"""What a task does to score a batch: analyse a range of its reviews, and write their tables."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace

import pyarrow as pa
import pyarrow.compute as pc

from wmil.settings import SummarySettings, TopicSettings, primary
from wmil.tables import schemas
from wmil.tables.analysis import analyse
from wmil.tables.items import Tally
from wmil.tables.mentions import complaints_without_topic, topics_table
from wmil_jobs.registry.stored_model import load_model, was_trained_on
from wmil_jobs.spark.score.errors import SquaredErrors, held_out_squares
from wmil_jobs.stages import Score
from wmil_jobs.stages.base import numbered_files
from wmil_jobs.stages.training_set import bag_files
from wmil_jobs.store.attempts import Attempt
from wmil_jobs.store.bags import KeyedFiles, KeyRange, part_file, ratings_of
from wmil_jobs.store.parquet_files import parquet_file
from wmil_jobs.store.storage import Location

TALLIES_HELD = 8  # a task condenses its tallies when it holds more, which bounds its memory


@dataclass
class Written:
    """What a task reports: its files, and the rows that it wrote to each table."""

    attempt: Attempt = field(default_factory=Attempt)
    rows: Counter[str] = field(default_factory=Counter)
    tallied_ratings: int = 0  # the rows of `ratings` that its rows of `items` sum up
    topic_warnings: tuple[str, ...] = ()
    by_aspect: SquaredErrors = field(default_factory=SquaredErrors)
    by_language: SquaredErrors = field(default_factory=SquaredErrors)


@dataclass(frozen=True)
class Scoring:
    """What the executors need to know to score one batch."""

    model: Location
    model_id: str
    provenance: dict[str, str]
    summaries: SummarySettings
    topics: dict[str, TopicSettings]
    kept_columns: tuple[str, ...]
    bags: KeyedFiles
    rejects: KeyedFiles
    scratch: Location

    @classmethod
    def of(cls, stage: Score) -> "Scoring":
        config, bags = stage.config, bag_files(stage.ingest)
        rejected = sum(stage.ingest.result.rejects.values())
        return cls(
            stage.model,
            stage.model_id,
            stage.provenance,
            config.summaries,
            config.topics,
            config.input.kept,
            bags,
            KeyedFiles(numbered_files(stage.ingest.folder, "rejects"), bags.count, rejected),
            stage.scratch,
        )

    def _schema(self, table: str) -> pa.Schema:
        kept = self.kept_columns if table == "reviews" else ()
        return pa.schema([*schemas.TABLES[table].schema, *((name, pa.string()) for name in kept)])

    @contextmanager
    def _writing(
        self, written: Written, index: int, tables: list[str]
    ) -> Iterator[Callable[[str, pa.Table], None]]:
        """Open a file for each table, and yield a function that writes and counts its rows."""
        with ExitStack() as stack:
            writers = {}
            for name in tables:
                file = written.attempt.own(part_file(self.scratch / name, index))
                writers[name] = stack.enter_context(
                    parquet_file(file, self._schema(name), schemas.TABLES[name].repetitive)
                )

            def write(name: str, rows: pa.Table) -> None:
                writers[name].write_table(rows)
                written.rows[name] += len(rows)

            yield write

    def score(self, index: int) -> tuple[Written, Tally | None]:
        """Write the tables of one range of keys, and return their tally for `items`."""
        model, keys = load_model(self.model), KeyRange(index, self.bags.count)
        spec = model.rater.spec.model_copy(update={"summaries": self.summaries})
        rater = replace(model.rater, spec=spec)
        topics = replace(model.topic_finder, settings=self.topics)
        copied = [*schemas.REVIEWS.names, *(f"keep_{at}" for at in range(len(self.kept_columns)))]
        analysed = [table.name for table in schemas.analysis_tables()]
        written, tallies = Written(), list[Tally]()
        with self._writing(written, index, ["reviews", *analysed, "rejects"]) as write:
            for bags in self.bags.read(keys):
                observed = ratings_of(bags, model.aspects)
                in_training = was_trained_on(self.model, keys, bags)
                analysis = analyse(
                    rater, model.segmenter, model.model_id, bags, observed, in_training, topics
                )
                write("reviews", bags.select(copied).rename_columns(self._schema("reviews").names))
                for name in analysed:
                    write(name, getattr(analysis, name))
                if topics.topics:
                    left, complaints = complaints_without_topic(
                        analysis.passages, analysis.mentions
                    )
                    written.rows.update(complaints=complaints, complaints_without_topic=left)
                squares = held_out_squares(rater, analysis.ratings, bags["language"])
                written.by_aspect.add_rows(squares, "aspect")
                is_primary = pc.field("aspect") == primary(spec.aspects)
                written.by_language.add_rows(squares.filter(is_primary), "language")
                tallies.append(Tally.of(analysis, analysis.passages))
                if len(tallies) > TALLIES_HELD:
                    tallies = [Tally.join(tallies).reduced()]
            for rejects in self.rejects.read_all(index):
                write("rejects", rejects)
        if index == 0:
            written.topic_warnings = topics.warnings
            with self._writing(written, index, ["topics", "provenance"]) as write:
                write("topics", topics_table(topics, self.model_id))
                write("provenance", pa.Table.from_pylist([self.provenance], schemas.PROVENANCE))
        return written, Tally.join(tallies) if tallies else None

    def write_items(self, index: int, tallies: Iterable[Tally]) -> Written:
        """Write a file of `items`, from tallies that each hold all there is on their rows."""
        written = Written()
        with self._writing(written, index, ["items"]) as write:
            for tally in tallies:
                write("items", items := tally.to_items(self.model_id))
                written.tallied_ratings += pc.sum(items["reviews"], min_count=0).as_py()
        return written

    def score_whole(self) -> list[Written]:
        """Score a batch that has one range of keys, and whose items therefore need no shuffle."""
        written, tally = self.score(0)
        return [written, self.write_items(0, [tally] if tally else [])]
