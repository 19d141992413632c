"""Gather what the report shows, and cut it to the size limit."""

import datetime as dt
import re
import shlex
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

from wmil.settings import ModelSpec
from wmil_jobs.config import Config
from wmil_jobs.registry.alert_log import AlertLog
from wmil_jobs.registry.snapshot import Snapshot
from wmil_jobs.store.layout import Manifest
from wmil_pipeline.findings import digest
from wmil_pipeline.findings.api import Findings
from wmil_pipeline.findings.extract.folding import LONGEST_REVIEW
from wmil_pipeline.findings.extract.tables import Extract, Row
from wmil_pipeline.report import breakdown, trust
from wmil_pipeline.report.document import as_json, data_element, frame
from wmil_pipeline.report.examples import Examples
from wmil_pipeline.report.items import Items, name_column
from wmil_pipeline.report.periods import Periods, around, months
from wmil_pipeline.report.quote_lists import Quotes, nominate
from wmil_pipeline.report.subjects import subjects_of

MAX_BYTES = 14_500_000
ITEMS_SHARE = 0.5  # of the room; items also get what the quotes do not need
MAX_CHANGES = 500
NEW_DAYS = 30  # for which a new matter stays on the first screen
UNTOPICAL = 16


def _source_name(config: Config) -> str:
    """Name the input by its table, file or folder alone, since the report is passed on."""
    parts = re.split(r"[/\\]", (config.input.table or config.input.path).partition("?")[0])
    return next((part for part in reversed(parts) if part and not re.search(r"[{*\[@]", part)), "")


def _fitted(make: Callable[[int], Row], count: int, room: float) -> tuple[bytes, int]:
    """Return the JSON of as many of `count` things as fit the room, and their number."""
    while len(content := as_json(make(count))) > room and count:
        count = max(0, int(0.95 * count * room / len(content)))
    return content, count


@dataclass(frozen=True)
class Page:
    """`only_item` is the id or name of the one item that the page is about, if it is about one."""

    found: Findings
    snapshot: Snapshot
    card: Manifest
    config: Config
    config_file: str
    only_item: str | None = None

    @property
    def extract(self) -> Extract:
        return self.found.extract

    @cached_property
    def _spec(self) -> ModelSpec:
        return ModelSpec.model_validate(self.card["settings"])

    @cached_property
    def findings(self) -> Row:
        return digest.findings_of(self.snapshot, self.found)

    def _telling_words(self, subjects: list[Row]) -> dict[int, list[str]]:
        """With several aspects, a quote must show by its words which one it is about."""
        subject = self.extract.subjects
        return {
            number: row["words"]
            for number, row in enumerate(subjects)
            if not row["is_topic"] and len(subject.aspects) > 1 and row["id"] not in subject.labels
        }

    def _named(self, rows: list[Row], item: int | None) -> list[Row]:
        """Give changes their items' names. One item's page has only its own."""
        if item is not None:
            (own,) = self.extract.rows("FROM items WHERE item = ?", item)
            rows = [row for row in rows if row["item_id"] == own["item_id"]]
        ids = [row["item_id"] or "" for row in rows[:MAX_CHANGES]]
        named = self.extract.rows("FROM named_items WHERE item_id IN ?::TEXT[]", ids)
        names = {row["item_id"]: row["name"] for row in named}
        return [
            {key: value for key, value in row.items() if key not in {"is_new", "q_value"}}
            | {"item_name": names.get(row["item_id"])}
            for row in rows[:MAX_CHANGES]
        ]

    def _new_matters(self, last: dt.date | None) -> list[Row]:
        """List the alerts on matters without a topic that the newest reviews raised."""
        if not last or self.extract.part.where:
            return []
        alerts = AlertLog(self.snapshot.warehouse).rows()
        return [
            {key: value for key, value in alert.items() if key != "raised_at"}
            for alert in reversed(alerts)
            if alert["topic"] is None and 0 <= (last - alert["until"]).days <= NEW_DAYS
        ]

    def _without_topic(self) -> Row:
        """Count the complaints that have no topic, and choose some of the newest to read."""
        self.extract.db.execute(f"""
            CREATE OR REPLACE TEMP TABLE _untopical AS
            SELECT key, review_id, start_char, end_char FROM all_loose JOIN facts USING (key)
            WHERE end_char - start_char BETWEEN 30 AND 200 AND end_char <= {LONGEST_REVIEW}
            ORDER BY date DESC, hash(review_id, start_char) LIMIT {UNTOPICAL}""")
        self.extract.want_texts("_untopical")
        results = [batch.result for batch in self.snapshot.counted]
        return {
            "complaints": sum(result.complaints for result in results),
            "left": sum(result.complaints_without_topic for result in results),
            "quotes": self.extract.rows("SELECT * EXCLUDE key FROM _untopical"),
        }

    def _of_the_whole(self, items: Items, main: Row, last: dt.date | None) -> Row:
        """Gather what the page of one item leaves out."""
        change = main["rating_change"]
        return {
            "columns": breakdown.of_kept_columns(self.extract, items.column),
            "months": months(self.extract),
            "around": change and around(self.extract, change),
            "new_matters": self._new_matters(last),
        }

    def _overall(self, periods: Periods, items: Items, item: int | None) -> Row:
        extract, views = self.extract, self.found.views
        (span,) = extract.rows("""
            SELECT min(date) AS first, max(date) AS last, (SELECT count(*) FROM items) AS all_items
            FROM facts""")
        breakdown.prepare(extract, views.regression.of_items)
        subjects, main = (
            subjects_of(self.found, self.snapshot, self._spec),
            extract.subjects.primary,
        )
        (primary,) = (own for own in subjects if not own["is_topic"] and own["id"] == main)
        of_items = [row for row in self.findings["rating_changes"] if row["item_id"]]
        return span | {
            "made": dt.date.today(),
            "config_file": shlex.quote(Path(self.config_file).name),
            "source": _source_name(self.config),
            "slice": asdict(extract.part) if extract.part else None,
            "is_one_item": item is not None,
            "primary": main,
            "has_opinions": extract.subjects.has_opinions,
            "has_sentence_labels": bool(self.config.segment.labels),
            "subjects": subjects,
            "all": breakdown.of_all(extract),
            "periods": periods.figures(extract),
            "changes": self._named(self.findings["changes"], item),
            "all_changes": len(self.findings["changes"]),
            "item_rating_changes": self._named(of_items, item),
            "shifts": self.findings["shifts"],
            "are_changes_tested": views.finder.can_test,
            "notes": self.findings["notes"],
            "by_rating": trust.by_rating(extract, main, self._spec.aspects[main]),
            "model": trust.provenance(self.snapshot, self.card, self._spec),
            **(self._of_the_whole(items, primary, span["last"]) if item is None else {}),
        }

    def html(self) -> bytes:
        extract, periods = self.extract, Periods.of(self.extract)
        names = name_column(extract, self.config.input.item_name)
        items = Items(extract, self.found.views, periods, names)
        item = None if self.only_item is None else items.find(self.only_item)
        # These come first, so that all the reviews' texts are read in one pass.
        nominate(extract, item)
        has_examples = item is None and extract.subjects.has_ratings
        examples = Examples.choose(extract, self.snapshot) if has_examples else None
        untopical = self._without_topic() if item is None else {"quotes": []}
        overall: Row = self._overall(periods, items, item) | {"without_topic": untopical}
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
            lambda n: items.figures(range(first, first + n), overall["all"]), most, item_room
        )
        parts.append(data_element("items", content))

        shown, room = range(first, first + count), room - len(content)
        others = [
            quote["review_id"]
            for row in [*overall["changes"], untopical]
            for quote in row["quotes"]
        ]
        content, _ = _fitted(lambda n: quotes.figures(n, shown, others), len(quotes.passages), room)
        return b"".join([*parts, data_element("quotes", content), after])
