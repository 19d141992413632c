"""The findings of reviews that were analysed in this process, and are in no warehouse."""

import numpy as np
import pyarrow as pa

from wmil.model import Model
from wmil.tables import schemas
from wmil.tables.analysis import analyse
from wmil.tables.mentions import topics_table
from wmil_pipeline.findings.api import Findings
from wmil_pipeline.findings.extract.folding import Subjects
from wmil_pipeline.findings.extract.tables import Extract, Row

_BATCH = "sample"


def tables_of(model: Model, reviews: pa.Table, observed: np.ndarray) -> dict[str, pa.Table]:
    """Score reviews into the tables that the views read. `observed` has a column per aspect."""
    finder, unseen = model.topic_finder, np.zeros(len(reviews), bool)
    analysis = analyse(model.rater, model.segmenter, "", reviews, observed, unseen, finder)
    return {
        "topics": topics_table(finder, model.model_id),
        "reviews": reviews.select(schemas.REVIEWS.names),
        "ratings": analysis.ratings,
        "sentences": analysis.sentences,
        "mentions": analysis.mentions,
    }


def findings_in(model: Model, tables: dict[str, pa.Table], card: Row | None = None) -> Findings:
    batched = {
        name: table.append_column("batch", pa.repeat(_BATCH, len(table)))
        for name, table in tables.items()
    }
    return Findings(Extract.of_tables(batched, Subjects.of(model.rater.spec), card))
