"""What a fine-tuned transformer hands on to its student: scores of passages, and word vectors."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from wmil.core.bags import Bags
from wmil.core.pooling import Head, SentenceScores
from wmil.core.ragged import as_lists, as_matrix
from wmil.models.by_passage import ByPassage
from wmil.models.rating import Rater
from wmil.models.transformer.scorer import TransformerScorer
from wmil.text.bags import TextBags
from wmil.training.calibration import Calibrated

VECTOR_SIZE = 96


@dataclass(frozen=True)
class Teacher:
    rater: Rater

    @property
    def _scorer(self) -> TransformerScorer:
        """The network before calibration, which suits a star-balanced sample like the student's."""
        assert isinstance(self.rater.scorer, Calibrated)
        assert isinstance(self.rater.scorer.raw, TransformerScorer)
        return self.rater.scorer.raw

    @property
    def head(self) -> Head:
        return self._scorer.head

    def _rows(self, texts: pa.Array) -> Bags:
        assert isinstance(self.rater.featuriser, ByPassage)
        return self.rater.featuriser.inner.transform(TextBags(texts, np.array([0, len(texts)])))

    def read(self, passages: pa.Array) -> pa.Table:
        """Score passages, as a table that `scores_in` reads."""
        scores = self._scorer.score(self._rows(passages))
        tone = {} if scores.tone is None else {"tone": scores.tone}
        return pa.table(
            {"attention": as_lists(scores.attention), "opinion": as_lists(scores.opinion), **tone}
        )

    def embed(self, words: pa.Array) -> pa.Table:
        """Encode each word on its own, as a table with the column `vector`."""
        vectors = self._scorer.network.embed(self._rows(words))
        return pa.table({"vector": as_lists(vectors.cpu().numpy())})


def scores_in(table: pa.Table) -> SentenceScores:
    tone = table["tone"].to_numpy() if "tone" in table.column_names else None
    return SentenceScores(as_matrix(table["attention"]), as_matrix(table["opinion"]), tone)
