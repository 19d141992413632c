"""Gather what the report shows, and cut it to the size limit."""

import datetime as dt
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from wmil.inference.costs import ITEM_PRIOR_REVIEWS
from wmil.settings import ModelSpec
from wmil_jobs.config import Config
from wmil_jobs.registry.snapshot import Snapshot
from wmil_jobs.store.layout import Manifest
from wmil_pipeline.findings import digest
from wmil_pipeline.findings.api import Findings
from wmil_pipeline.findings.extract.tables import Extract, Row
from wmil_pipeline.report import breakdown, trust
from wmil_pipeline.report.document import as_json, data_element, frame
from wmil_pipeline.report.examples import Examples
from wmil_pipeline.report.items import Items, name_column
from wmil_pipeline.report.periods import Periods, add_trends
from wmil_pipeline.report.quote_lists import Quotes, nominate
from wmil_pipeline.report.telling import telling_words

MAX_BYTES = 14_500_000
ITEMS_SHARE = 0.5  # of the room; items also get what the quotes do not need
MAX_CHANGES = 500


def _fitted(make: Callable[[int], Row], count: int, room: float) -> tuple[bytes, int]:
    """Return the JSON of as many of `count` things as fit the room, and their number."""
    while len(content := as_json(make(count))) > room and count:
        count = max(0, int(0.95 * count * room / len(content)))
    return content, count


@dataclass(frozen=True)
class Page:
    """`only_item` is the id or name of the one item that the page is about, if it is about one."""

    extract: Extract
    snapshot: Snapshot
    card: Manifest
    config: Config
    config_file: str
    only_item: str | None = None

    @cached_property
    def _spec(self) -> ModelSpec:
        return ModelSpec.model_validate(self.card["settings"])

    @cached_property
    def _found(self) -> Findings:
        return Findings(self.extract)

    @cached_property
    def findings(self) -> Row:
        return digest.findings_of(self.snapshot, self._found)

    def _topics(self) -> list[Row]:
        counts = self._found.views.counts
        drivers = {row["topic"]: row for row in self._found.views.drivers.to_pylist()}
        return [
            {
                "id": topic["topic"],
                "name": topic["name"][:100],
                "is_topic": True,
                "aspect": topic["aspect"],
                "words": [phrase[:60] for phrase in topic["phrases"][:8]],
                "batch_sets": np.flatnonzero(counts.reach[:, number]).tolist(),
                "prior_reviews": self._found.views.prior_reviews(number),
                "driver": {
                    key: round(value, 6) if isinstance(value, float) else value
                    for key, value in drivers[topic["topic"]].items()
                },
            }
            for number, topic in enumerate(counts.topics.to_pylist())
        ]

    def _aspects(self, scores: Row) -> list[Row]:
        aspects, telling = self._spec.aspects, self.card["training"]["segmentation"].get("aspects")
        found = []
        for name, aspect in aspects.items():
            source = aspect if aspect.column else aspects[self.extract.subjects.primary]
            words = (telling or {}).get(name, {}).get("words", [])
            found.append(
                {
                    "id": name,
                    "name": name.replace("_", " "),
                    "is_topic": False,
                    "is_label": bool(source.label),
                    "is_rated": bool(aspect.column),
                    "bounds": source.bounds,
                    "spread": scores[name]["spread"][0],
                    "prior_reviews": ITEM_PRIOR_REVIEWS,
                    "words": telling_words(words, aspect.keywords),
                    "check": trust.check_of(self.extract, name, aspect),
                }
            )
        return found

    def _telling_words(self, subjects: list[Row]) -> dict[int, list[str]]:
        """With several aspects, a quote must show by its words which one it is about."""
        subject = self.extract.subjects
        return {
            number: row["words"]
            for number, row in enumerate(subjects)
            if not row["is_topic"] and len(subject.aspects) > 1 and row["id"] not in subject.labels
        }

    def _changes(self, item: int | None) -> list[Row]:
        """List the changes with their items' names. One item's page has only its own."""
        changes = self.findings["changes"]
        if item is not None:
            (own,) = self.extract.rows("FROM items WHERE item = ?", item)
            changes = [change for change in changes if change["item_id"] == own["item_id"]]
        changes = changes[:MAX_CHANGES]
        ids = [change["item_id"] or "" for change in changes]
        named = self.extract.rows("FROM named_items WHERE item_id IN ?::TEXT[]", ids)
        names = {row["item_id"]: row["name"] for row in named}
        return [
            {key: value for key, value in change.items() if key not in {"is_new", "q_value"}}
            | {"item_name": names.get(change["item_id"])}
            for change in changes
        ]

    def _overall(self, periods: Periods, items: Items, item: int | None) -> Row:
        extract = self.extract
        (span,) = extract.rows("""
            SELECT min(date) AS first, max(date) AS last, count(DISTINCT item) AS all_items
            FROM facts""")
        is_whole, main = item is None, extract.subjects.primary
        everything, by_period = breakdown.of_all(extract), periods.figures(extract)
        subjects = [*self._topics(), *self._aspects(everything["scores"])]
        add_trends(subjects, by_period)
        return span | {
            "made": dt.date.today(),
            "config_file": shlex.quote(Path(self.config_file).name),
            "is_one_item": not is_whole,
            "primary": main,
            "has_opinions": extract.subjects.has_opinions,
            "has_sentence_labels": bool(self.config.segment.labels),
            "subjects": subjects,
            "all": everything,
            "periods": by_period,
            "columns": breakdown.of_kept_columns(extract, items.column) if is_whole else [],
            "changes": self._changes(item),
            "all_changes": len(self.findings["changes"]),
            "are_changes_tested": bool(self._found.views.tested_series),
            "notes": self.findings["notes"],
            "by_rating": trust.by_rating(extract, main, self._spec.aspects[main]),
            "model": trust.provenance(self.snapshot, self.card, self._spec),
        }

    def html(self) -> bytes:
        extract, periods = self.extract, Periods.of(self.extract)
        names = name_column(extract, self.config.input.item_name)
        items = Items(extract, self._found.views, periods, names)
        item = None if self.only_item is None else items.find(self.only_item)
        # These come first, so that all the reviews' texts are read in one pass.
        nominate(extract, item)
        examples = Examples.choose(extract, self.snapshot) if item is None else None
        overall = self._overall(periods, items, item)
        before, after = frame(
            aspects=list(extract.subjects.aspects),
            primary=extract.subjects.primary,
            examples=examples.by_kind() if examples else {},
            findings=self.findings,
        )
        parts = [before, data_element("overall", as_json(overall))]
        room = MAX_BYTES - sum(map(len, [*parts, after]))

        quotes = Quotes.of_nominated(extract, self._telling_words(overall["subjects"]))
        first, item_room = item or 0, max(int(ITEMS_SHARE * room), room - quotes.likely_size())
        most = items.likely_to_fit(item_room) if item is None else 1
        content, count = _fitted(
            lambda n: items.figures(range(first, first + n), overall), most, item_room
        )
        parts.append(data_element("items", content))

        shown, room = range(first, first + count), room - len(content)
        others = [quote["review_id"] for row in overall["changes"] for quote in row["quotes"]]
        content, _ = _fitted(lambda n: quotes.figures(n, shown, others), len(quotes.passages), room)
        return b"".join([*parts, data_element("quotes", content), after])
