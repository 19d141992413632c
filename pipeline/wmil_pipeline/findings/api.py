"""The findings that are worth telling: the costliest complaints and the changes, with quotes.

They are plain values, the same for the terminal, for JSON and for the report.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wmil.errors import SettingsError
from wmil.inference.shapes import MIN_REVIEWS
from wmil.settings import suggestion
from wmil.tables.findings import Group, ItemShare, Overall, RatingChange
from wmil_pipeline.findings.counts import Counts
from wmil_pipeline.findings.extract.folding import QUOTABLE
from wmil_pipeline.findings.extract.quoting import read_passages, without_repeats
from wmil_pipeline.findings.extract.tables import Extract
from wmil_pipeline.findings.labels import topic_settings
from wmil_pipeline.findings.views import Views

Row = dict[str, Any]

QUOTES, CANDIDATES = 2, 8
QUOTED_CHANGES = 20
WORST_ITEMS = 3
NAMED_DATES = 3
MAX_GROUPS = 200

_QUOTE = ["review_id", "text", "start_char", "end_char"]
_WANTED = pa.schema(
    [
        ("topic", pa.string()),
        ("side", pa.string()),
        ("label", pa.string()),
        ("since", pa.date32()),
        ("until", pa.date32()),
    ]
)


@dataclass(frozen=True)
class Grouping:
    """How the reviews are grouped, and which of the groups are wanted.

    Parameters
    ----------
    by
        The column whose values form the groups: `item_id`, or one of `input.keep`.
    values
        The groups that are wanted. With None, they are the largest.
    """

    by: str = "item_id"
    values: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Findings:
    """What the terminal, the report, the views and a catalog tell of the reviews.

    Parameters
    ----------
    extract
        The reviews and their opinions, from `extract_of`.

    Examples
    --------
    >>> Findings(extract).overall(top=3)["complaints"]  # doctest: +SKIP
    >>> Findings(extract, Grouping("country", ("DE", "AT"))).groups(top=3)  # doctest: +SKIP
    """

    extract: Extract
    grouping: Grouping = field(default_factory=Grouping)

    @cached_property
    def views(self) -> Views:
        """The tables `drivers`, `item_drivers` and `changes`, of every group."""
        known = ["item_id", *self.extract.kept_columns]
        if self.grouping.by not in known:
            raise SettingsError(
                f"The reviews have no column '{self.grouping.by}'. List it in `input.keep` and run "
                f"again, or {suggestion(self.grouping.by, known)}"
            )
        return Views(Counts(self.extract, self.grouping.by))

    def add_quotes(self, rows: list[Row], sides: list[str]) -> None:
        """Give each row `quotes`: of its topic, and of its `item_id` and `since` if it has them."""
        counts = self.views.counts
        wanted = [
            row | {"side": side, "label": row.get("item_id"), **_quoted_days(row)}
            for row, side in zip(rows, sides, strict=True)
        ]
        table = pa.Table.from_pylist(wanted, _WANTED)
        counts.db.register("_quoted", table.append_column("list", [np.arange(len(rows))]))
        counts.db.execute(f"""
            CREATE OR REPLACE TEMP TABLE _candidates AS
            WITH wanted AS (
                SELECT list, subject, side = 'negative' AS is_complaint, since, number,
                       coalesce(until, 'infinity') AS until
                FROM _quoted JOIN subjects ON is_topic AND id = topic
                LEFT JOIN _groups USING (label))
            FROM (
                SELECT list, s.* EXCLUDE rank FROM strongest s
                JOIN wanted USING (subject, is_complaint) WHERE number IS NULL AND since IS NULL
                UNION ALL
                SELECT list, o.* FROM opinions o JOIN wanted USING (subject, is_complaint)
                WHERE number IS NULL AND date BETWEEN since AND until
                UNION ALL
                SELECT list, o.* FROM item_opinions o JOIN (
                    SELECT key, wanted.* FROM _in_groups JOIN wanted USING (number)
                    WHERE since IS NULL OR date BETWEEN since AND until
                ) USING (key, subject, is_complaint)
            ) WHERE {QUOTABLE}
            QUALIFY row_number() OVER (PARTITION BY list ORDER BY strength DESC, key)
                <= {CANDIDATES}""")
        passages = without_repeats(counts.extract, read_passages(counts.extract, "_candidates"))
        for row in rows:
            row["quotes"] = []
        for quote in passages.select(["list", *_QUOTE]).to_pylist():
            if len(own := rows[quote.pop("list")]["quotes"]) < QUOTES:
                own.append(quote)

    def _worst_items(self, driver: Row) -> list[ItemShare]:
        """List the items whose share is clearly above the others'."""
        is_own = (pc.field("topic") == driver["topic"]) & pc.field("is_distinct")
        worst = self.views.item_drivers.filter(is_own)[:WORST_ITEMS]
        return worst.select(["item_id", "reviews", "all_reviews", "share"]).to_pylist()

    def notes(self) -> list[str]:
        """Say why something is missing, or to be read with care."""
        counts, notes = self.views.counts, []
        if not self.extract.subjects.has_ratings:
            notes.append("There are no ratings, so nothing has a cost in stars.")
        elif self.extract.meant[counts.aspect] == "predicted":
            notes.append("Too few reviews have ratings, so the costs are in predicted ratings.")
        if strays := counts.extract.rows("FROM stray_dates ORDER BY date"):
            named = ", ".join(str(row["date"]) for row in strays[:NAMED_DATES])
            more = f" and others up to {strays[-1]['date']}" * (len(strays) > NAMED_DATES)
            notes.append(
                f"Stray dates, on {sum(row['reviews'] for row in strays):,} of the reviews: {named}"
                f"{more}. They lie in the future or far from the others, so trends and changes "
                "take those reviews as undated."
            )
        if not len(counts.tally.days[0]):
            notes.append("Without dates no changes are looked for. Set `input.date`.")
        elif not self.views.finder.can_test:
            notes.append(
                f"No changes are looked for: that takes {MIN_REVIEWS} reviews on either side of a "
                "date."
            )
        if len(counts.groups) == 1 and counts.column == "item_id":
            notes.append("Without items there are none to compare. Set `input.item`.")
        return notes

    @property
    def watched(self) -> list[str]:
        """The ids of the topics that are always listed."""
        return [key for key, own in topic_settings(self.extract).items() if own.watch]

    def _finish(self, complaints: list[Row], praise: list[Row], changes: list[Row]) -> None:
        quoted = [*complaints, *changes[:QUOTED_CHANGES]]
        if quoted or praise:
            sides = ["negative"] * len(quoted) + ["positive"] * len(praise)
            self.add_quotes([*quoted, *praise], sides)
        for change in changes:
            change.setdefault("quotes", [])

    def overall(self, top: int) -> Overall:
        """Give the `top` complaints, requests and praise of all reviews, and every change."""
        drivers, changes = self.views.drivers, self.views.changes.to_pylist()
        if self.extract.subjects.has_ratings:
            weighs, worth = pc.field("stars") < 0, "praise_stars"
        else:
            weighs = (pc.field("reviews") > 0) & pc.field("kind").isin(["complaint", "own"])
            worth = "praise_reviews"
        complaints = drivers.filter(weighs)[:top].to_pylist()
        # The name of a complaint would misdescribe the praise of the same matter.
        praised = drivers.filter((pc.field(worth) > 0) & pc.field("kind").isin(["praise", "own"]))
        praise = praised.sort_by([(worth, "descending")])[:top].to_pylist()
        watched = [row for row in drivers.to_pylist() if row["topic"] in self.watched]
        for complaint in [*complaints, *watched]:
            complaint["worst_items"] = self._worst_items(complaint)
        asked = drivers.filter((pc.field("kind") == "request") & (pc.field("reviews") > 0))
        requests = asked.sort_by([("reviews", "descending")])[:top].to_pylist()
        self._finish([*complaints, *requests, *watched], praise, changes)
        return {
            "reviews": len(self.extract.db.table("facts")),
            "copies": len(self.extract.db.table("copies")),
            "complaints": complaints,
            "requests": requests,
            "praise": praise,
            "watched": watched,
            "changes": changes,
            "rating_changes": cast(list[RatingChange], self.views.rating_changes),
            "shifts": self.views.shifts,
        }

    def _wanted_groups(self) -> dict[str, Group]:
        counts, groups, asked = self.views.counts, dict[str, Group](), self.grouping.values
        order = (-counts.sizes[1:]).argsort(kind="stable") + 1
        for value, size in zip(
            counts.groups.take(order).to_pylist(), counts.sizes[order], strict=True
        ):
            if len(groups) < MAX_GROUPS if asked is None else value in asked:
                groups[value] = Group(
                    value=value, reviews=int(size), complaints=[], changes=[], rating_changes=[]
                )
        for value in (value for value in asked or () if value not in groups):
            within = f" {self.extract.part}" * bool(self.extract.part)
            raise SettingsError(
                f"No review{within} has the item '{value}'. Check its `{self.grouping.by}`."
            )
        return groups

    def groups(self, top: int) -> list[Group]:
        """Give each group, largest first, its `top` complaints and its changes.

        What sets it apart comes first. A watched topic is listed even beyond `top`.
        """
        groups, complaints, watched = self._wanted_groups(), [], self.watched
        is_wanted = pc.field("item_id").isin(pa.array(list(groups), pa.string()))
        drivers = self.views.item_drivers.filter(is_wanted).sort_by([("is_distinct", "descending")])
        for row in drivers.to_pylist():
            own = groups[row["item_id"]]["complaints"]
            weighs = row["shrunk_share"] > 0 if row["stars"] is None else row["stars"] < 0
            if (len(own) < top and (weighs or row["is_distinct"])) or row["topic"] in watched:
                own.append(row)
                complaints.append(row)
        changes = self.views.changes.filter(is_wanted).to_pylist()
        ratings: list[Any] = [
            dict(row) for row in self.views.rating_changes if row["item_id"] in groups
        ]
        self._finish(complaints, [], changes)
        for row in complaints:
            del row["item_id"]
        for change in changes:
            groups[change.pop("item_id")]["changes"].append(change)
        for change in ratings:
            groups[change.pop("item_id")]["rating_changes"].append(change)
        return list(groups.values())


def _quoted_days(row: Row) -> Row:
    """A rise is quoted from its own days, and a fall from any, since none may be left after it."""
    has_risen = row.get("kind") == "rise" or row.get("share_after", 0) > row.get("share_before", 0)
    return {"since": row["since"], "until": row["until"]} if has_risen else {"since": None}
