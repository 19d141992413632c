"""Publish batches without Spark, for tests of what reads a warehouse."""

from dataclasses import dataclass, replace
from itertools import count

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import wmil
from tests.helpers import Project
from wmil.tables import schemas
from wmil.tables.analysis import analyse
from wmil.tables.mentions import topics_table
from wmil.text.reviews import prepare_reviews
from wmil_jobs.config import load_config
from wmil_jobs.stages.keys import digest
from wmil_jobs.stages.score import ScoreResult
from wmil_jobs.store.journal import swap_in
from wmil_jobs.store.layout import Warehouse

_CLOCK = count()


def _strings(rows, name):
    return pa.array(
        [None if row.get(name) is None else str(row[name]) for row in rows], pa.string()
    )


@dataclass
class Publisher:
    """Fills the warehouse of `project` with batches of synthetic reviews, scored by one model."""

    project: Project
    model: wmil.Model

    @classmethod
    def with_model_of(cls, trained, project):
        publisher = cls(project, wmil.load(trained.warehouse / "model"))
        for file in (trained.warehouse / "model").iterdir():
            (publisher.warehouse.current_model / file.name).write_bytes(file.read_bytes())
        return publisher

    @property
    def warehouse(self):
        return Warehouse.of(load_config(self.project.config))

    def _tables(self, rows, keep, topics):
        split = prepare_reviews([row["text"] for row in rows], "en", False)
        columns = {
            "review_id": _strings(rows, "review_id"),
            "item_id": _strings(rows, "hotel"),
            "date": pa.array([row["posted"] for row in rows], pa.date32()),
            "text": split["text"],
        }
        model, rated = self.model, [a.column for a in self.model.rater.spec.aspects.values()]
        observed = np.array([[row.get(name) for name in rated] for row in rows], float)
        finder = replace(model.topic_finder, settings=topics)
        bags, unseen = pa.table(columns | {"spans": split["spans"]}), np.zeros(len(rows), bool)
        analysis = analyse(model.rater, model.segmenter, "", bags, observed, unseen, finder)
        return {
            **{name: spec.schema.empty_table() for name, spec in schemas.TABLES.items()},
            **{spec.name: getattr(analysis, spec.name) for spec in schemas.analysis_tables()},
            "reviews": pa.table(columns | {name: _strings(rows, name) for name in keep}),
            "topics": topics_table(finder, model.model_id),
        }

    def publish(self, batch, rows, keep=(), topics=None, rejects=None):
        """Score rows like those of `helpers.reviews`, in place of any batch of this name."""
        warehouse, key = self.warehouse, digest(batch, rows, keep, topics, rejects)
        tables, draft = self._tables(rows, keep, topics or {}), warehouse.work / key
        for name, table in tables.items():
            with (draft / name / f"part-{key}.parquet").create() as file:
                pq.write_table(table, file)
        counts = {
            name: len(tables[name]) for name in ("reviews", "sentences", "summaries", "items")
        }
        result = ScoreResult(
            **counts, rejects=rejects or {}, errors_by_aspect={}, errors_by_language={}
        )
        manifest = {
            "key": key,
            "model_id": self.model.model_id,
            "published": f"{next(_CLOCK):09}",
            "ingest_key": key,
            "stats": result.model_dump(),
            "files": {name: (draft / name).sizes() for name in tables},
        }
        swaps = {draft / name: warehouse.table(name, batch) for name in tables}
        swap_in(warehouse, swaps, {warehouse.manifest_file(batch): manifest})
        draft.delete()
