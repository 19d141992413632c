"""Measure a model's errors on the rated reviews of a batch that it did not train on."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wmil.models.rating import Rater
from wmil.tables.explanation import in_own_scale
from wmil_jobs.stages.train import RatingError

MAX_LANGUAGES = 50  # whose errors are reported, in case the language column holds free text


@dataclass
class SquaredErrors:
    """Sums by aspect or language: of ratings, the model's squared errors, and the mean's."""

    sums: dict[str, np.ndarray] = field(default_factory=dict)

    def add(self, name: str, sums: np.ndarray) -> None:
        self.sums[name] = self.sums.get(name, 0) + sums

    def add_rows(self, squares: pa.Table, by: str) -> None:
        wanted = [("predicted", "count"), ("predicted", "sum"), ("baseline", "sum")]
        for row in squares.group_by(by).aggregate(wanted).to_pylist()[:MAX_LANGUAGES]:
            self.add(row.pop(by), np.array(list(row.values())))

    @classmethod
    def total(cls, parts: Iterable["SquaredErrors"]) -> dict[str, RatingError]:
        total = cls()
        for part in parts:
            for name, sums in part.sums.items():
                total.add(name, sums)
        return {name: RatingError.of_squares(*sums) for name, sums in total.sums.items()}


def held_out_squares(rater: Rater, ratings: pa.Table, languages: pa.ChunkedArray) -> pa.Table:
    """Square the errors of the model and of the mean, on ratings that it did not train on."""
    language = languages.take(np.arange(len(ratings)) // (len(ratings) // len(languages)))
    means = np.tile(in_own_scale(rater, rater.head.mean), len(languages))
    squares = {
        name: pc.power(pc.subtract(guess, ratings["observed"]), 2)
        for name, guess in (("predicted", ratings["predicted"]), ("baseline", means))
    }
    table = pa.table({"aspect": ratings["aspect"], "language": language, **squares})
    return table.filter(pc.and_not(squares["predicted"].is_valid(), ratings["in_training"]))
