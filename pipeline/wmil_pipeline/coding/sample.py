"""A random sample of the published reviews, read with the current model and its codebook."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from wmil.errors import DataError
from wmil.settings import TopicSettings
from wmil.topic_learning import passages_of, within
from wmil.topics.clusters import cluster
from wmil.topics.codebook import Centres, Codebook
from wmil.topics.described import with_described
from wmil.topics.finder import TopicFinder
from wmil.topics.found import MIN_PASSAGES
from wmil.topics.space import membership
from wmil.topics.topic import JudgedPassages, Topic, TopicSet
from wmil_jobs.config import Config
from wmil_jobs.registry.labelled_reviews import as_model_input
from wmil_jobs.registry.models import Registry
from wmil_jobs.registry.snapshot import Snapshot
from wmil_jobs.registry.stored_model import load_model
from wmil_jobs.store.layout import Warehouse
from wmil_pipeline.findings.database import connect

SAMPLE_REVIEWS, SAMPLE_BYTES = 20_000, 2_500_000
READ_BY_ENCODER = 400


@dataclass(frozen=True)
class CodedSample:
    """Reviews, their passages, and the topics that the model and the settings make."""

    config: Config
    learned: TopicSet
    reviews: pa.Table
    passages: JudgedPassages
    all_reviews: int

    @classmethod
    def draw(cls, config: Config) -> Self:
        model = load_model(Registry(config).current_model())
        if config.supplied_vectors:
            raise DataError(
                "This takes a model that reads text. Remove `features.space`, and run again."
            )
        with connect(Snapshot.of(Warehouse.of(config)), ["latest_reviews"]) as db:
            [(count,)] = db.sql("SELECT count(*) FROM latest_reviews").fetchall()
            drawn = db.sql(
                f"""SELECT review_id, text FROM latest_reviews WHERE text <> ''
                ORDER BY md5(review_id) LIMIT {SAMPLE_REVIEWS}"""
            ).to_arrow_table()
        if not drawn:
            raise DataError("No review has been published yet. Run `wmil run` first.")
        reviews = as_model_input(config, within(drawn, SAMPLE_BYTES))
        return cls(config, model.topic_finder.found, reviews, passages_of(model, reviews), count)

    @cached_property
    def vectors(self) -> np.ndarray:
        space = self._stored.space
        return space.embed(space.terms.read(self.passages.text.tokens))

    @property
    def _stored(self) -> Codebook:
        if not (isinstance(self.learned, Codebook) and self.learned.space.terms.count):
            raise DataError(
                "This model cannot find topics by meaning: it is of an earlier release, learned "
                "from too little text, or has no rating. Set `model.encoder = true`, and `wmil "
                "train`."
            )
        return self.learned

    def found_with(self, described: dict[str, TopicSettings]) -> TopicSet:
        """Return the model's topics as if it were trained with these definitions, in a quick form.

        The encoder reads none of their passages.
        """
        learned = {topic.topic: topic.definition for topic in self.learned.topics}
        new = {key: own for key, own in described.items() if own.definition != learned.get(key)}
        if not new:
            return (
                replace(self.learned, doubt=0)
                if isinstance(self.learned, Codebook)
                else self.learned
            )
        kept = [at for at, topic in enumerate(self.learned.topics) if topic.topic not in new]
        codebook = self._stored.regrouped([self.learned.topics[at] for at in kept], kept)
        # Described topics choose their own rivals among the found centres.
        is_kept = (codebook.centres.owners >= 0) | (np.abs(codebook.centres.sets) == 1)
        codebook = replace(
            codebook, centres=Centres(*(part[is_kept] for part in codebook.centres)), doubt=0
        )
        return with_described(codebook, new, self.vectors, self.passages.sides)

    def logits(self, codebook: Codebook, column: int) -> np.ndarray:
        """Return every topic's logits. The encoder reads some that are in doubt for one of them."""
        logits = codebook.logits(codebook.quick, self.vectors, self.passages.cues)
        if self._stored.doubt:
            rows = np.argsort(np.abs(logits[:, column]))[:READ_BY_ENCODER]
            logits[rows] = codebook.reread(self.passages, self.vectors, rows)
        return logits

    @cached_property
    def finder(self) -> TopicFinder:
        """Finds the topics of the settings as they are now."""
        described = {key: own for key, own in self.config.topics.items() if own.definition}
        return TopicFinder(self.found_with(described), self.config.topics)

    @property
    def topics(self) -> list[Topic]:
        return self.finder.topics

    @cached_property
    def mentions(self) -> np.ndarray:
        """Tell, for each passage and each of `topics`, whether it counts for the topic."""
        return self.finder.find(self.passages).counted(self.topics)

    def by_review(self, values: np.ndarray) -> np.ndarray:
        """Sum values of the passages over each review."""
        return membership(self.passages.review_of, len(self.reviews)) @ values

    def gaps(self, rows: np.ndarray, count: int, size: int) -> list[np.ndarray]:
        """Group some passages by their subject, and return `size` of each of the largest groups."""
        if not (
            isinstance(self.learned, Codebook) and self.learned.space.terms.count and len(rows)
        ):
            return []
        held = self.learned.space.terms.read(self.passages.text.tokens)[rows]
        mass = np.linalg.norm(held @ self.learned.space.table, axis=1)
        centres, nearest, _ = cluster(
            self.vectors[rows], held, mass.clip(0, 2.5), count, MIN_PASSAGES
        )
        return [rows[nearest == at][:size] for at in range(len(centres))]
