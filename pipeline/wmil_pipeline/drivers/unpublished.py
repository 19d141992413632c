"""The views of reviews that were analysed in this process, and are in no warehouse."""

import duckdb
import numpy as np
import pyarrow as pa

from wmil.model import Model
from wmil.settings import primary
from wmil.tables.analysis import analyse
from wmil.tables.mentions import topics_table
from wmil_pipeline.drivers.counts import Counts
from wmil_pipeline.drivers.views import Views

_BATCH = "sample"


def tables_of(model: Model, reviews: pa.Table, observed: np.ndarray) -> dict[str, pa.Table]:
    """Score reviews into the tables that the views read. `observed` has a column per aspect."""
    finder, unseen = model.topic_finder, np.zeros(len(reviews), bool)
    analysis = analyse(model.rater, model.segmenter, "", reviews, observed, unseen, finder)
    return {
        "topics": topics_table(finder, model.model_id),
        "latest_reviews": reviews.select(["review_id", "item_id", "date"]),
        "latest_ratings": analysis.ratings,
        "latest_mentions": analysis.mentions,
    }


def views_of(model: Model, tables: dict[str, pa.Table]) -> Views:
    db = duckdb.connect()
    for name, table in tables.items():
        db.register(name, table.append_column("batch", pa.repeat(_BATCH, len(table))))
    return Views(Counts(db, _BATCH, primary(model.rater.spec.aspects)))
