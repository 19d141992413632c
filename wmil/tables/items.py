"""The table `items`: ratings, mentions and quotes per item and aspect.

It is built from tallies that can be reduced in any grouping with the same result, and that stay
small however many reviews an item has.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wmil.core.ragged import contiguous, nest, offsets_of, owners, positions, unnest
from wmil.tables import schemas
from wmil.tables.analysis import Analysis
from wmil.tables.passage_rows import quotable
from wmil.tables.quotes import MIN_STRENGTH, pick_quotes, quote_strength
from wmil.text.hashing import hash_rows

QUOTES = 3
CANDIDATES = 10  # kept per item, aspect and side, since near-repeats go only at the end

# The totals of a tally. To merge rows with equal keys, add up the sums.
KEYS = ["item_id", "aspect"]
SUMS = ["reviews", "mentions", "predicted", "predicted_count", "observed", "observed_count"]
TOTALS = pa.schema(
    [
        *((name, pa.string()) for name in KEYS),
        *(
            (name, pa.float64() if name in {"predicted", "observed"} else pa.int64())
            for name in SUMS
        ),
    ]
)
CANDIDATE_ROWS = pa.schema(
    [
        *((name, pa.string()) for name in KEYS),
        *schemas.QUOTE,
        ("strength", pa.float32()),
        *((name, pa.uint64()) for name in ("group", "wording", "tie")),
    ]
)
_LISTS = {"praise": True, "complaints": False}  # whether each holds praise


def _strongest(quotes: pa.Table) -> pa.Table:
    """Keep the best candidates of each group, in order, without exact repeats."""
    group, wording = quotes["group"].to_numpy(), quotes["wording"].to_numpy()
    order = np.lexsort([quotes["tie"].to_numpy(), -quotes["strength"].to_numpy(), group])
    _, first = np.unique(group[order] + wording[order], return_index=True)
    order = order[np.sort(first)]
    _, sizes = np.unique(group[order], return_counts=True)
    return quotes.take(order[positions(offsets_of(sizes)) < CANDIDATES])


def _picked(candidates: pa.Table) -> pa.Table:
    strength, groups = (candidates[name].to_numpy() for name in ("strength", "group"))
    return candidates.take(
        pick_quotes(candidates["text"], strength, QUOTES, groups, candidates["review_id"])
    )


def merge_quotes(lists: pa.Array | pa.ChunkedArray) -> pa.ListArray:
    """Cut down each list of quotes, gathered from several batches, as one batch's would be."""
    quotes, offsets = unnest(lists)
    text, groups = quotes.field("text"), owners(offsets)
    strength = quote_strength(text, quotes.field("polarity").to_numpy())
    picked = pick_quotes(text, strength, QUOTES, groups, quotes.field("review_id"))
    return nest(quotes.take(picked), offsets_of(np.bincount(groups[picked], minlength=len(lists))))


def _summed(totals: pa.Table) -> pa.Table:
    sums = totals.group_by(KEYS, use_threads=False).aggregate([(name, "sum") for name in SUMS])
    return sums.select([*KEYS, *(f"{name}_sum" for name in SUMS)]).rename_columns(TOTALS.names)


def _groups(rows: pa.Table, is_praise: np.ndarray | bool) -> np.ndarray:
    """Number the lists of quotes. Each item and aspect has one of praise and one of complaints."""
    return hash_rows(rows["item_id"], rows["aspect"]) * np.uint64(2) + np.uint64(1) * is_praise


def _with_hashes(quotes: pa.Table) -> pa.Table:
    """Add what candidates are grouped by, told from repeats by, and ordered by when equal."""
    hashes = {
        "group": _groups(quotes, quotes["polarity"].to_numpy() > 0),
        "wording": hash_rows(pc.ascii_lower(quotes["text"])),
        "tie": hash_rows(quotes["review_id"], quotes["position"]),
    }
    columns = dict(zip(quotes.column_names, quotes.columns, strict=True))
    return pa.table(columns | hashes, schema=CANDIDATE_ROWS)


def _beside(totals: pa.Table, quotes: pa.Table) -> dict[str, pa.Array]:
    """Return the totals' columns, and each row's lists of quotes, which must be in group order."""
    group = quotes["group"].to_numpy()
    structs = contiguous(quotes.select(schemas.QUOTE.names).to_struct_array())
    columns = dict(zip(totals.column_names, totals.columns, strict=True))
    for name, is_praise in _LISTS.items():
        wanted = _groups(totals, is_praise)
        starts, ends = (np.searchsorted(group, wanted, side) for side in ("left", "right"))
        offsets = offsets_of(ends - starts)
        members = np.repeat(starts, ends - starts) + positions(offsets)
        columns[name] = nest(structs.take(members), offsets)
    return columns


@dataclass(frozen=True)
class Tally:
    """The sums and the candidate quotes of some reviews, for each item and aspect."""

    totals: pa.Table
    quotes: pa.Table

    @classmethod
    def of(cls, analysis: Analysis, passages: pa.Table | None = None) -> "Tally":
        ratings = analysis.ratings
        totals = ratings.select([*KEYS, "mentions"]).append_column(
            "reviews", pa.repeat(1, len(ratings))
        )
        for name in ("predicted", "observed"):
            totals = totals.append_column(name, ratings[name].fill_null(0))
            totals = totals.append_column(
                f"{name}_count", ratings[name].is_valid().cast(pa.int64())
            )

        # With a single aspect there is no doubt about which one a sentence concerns.
        has_several_aspects = pc.count_distinct(ratings["aspect"]).as_py() > 1
        columns = [*KEYS, *schemas.QUOTE.names, "polarity_label", "confidence"]
        quotes = quotable(analysis.sentences, passages, columns)
        confidence = quotes["confidence"].to_numpy() if has_several_aspects else 1
        strength = quote_strength(quotes["text"], quotes["polarity"].to_numpy(), confidence)
        quotes = quotes.append_column("strength", pa.array(strength, pa.float32())).filter(
            (pc.field("strength") >= MIN_STRENGTH)
            & pc.field("aspect").is_valid()
            & (pc.field("polarity_label") != "neutral")
        )
        return cls(_summed(totals), _with_hashes(quotes))

    @classmethod
    def join(cls, tallies: list["Tally"]) -> "Tally":
        return cls(
            pa.concat_tables(tally.totals for tally in tallies),
            pa.concat_tables(tally.quotes for tally in tallies),
        )

    def reduced(self) -> "Tally":
        """Keep one row of totals for each item and aspect, and only its best candidates."""
        return Tally(_summed(self.totals), _strongest(self.quotes))

    def to_items(self, model_id: str) -> pa.Table:
        reduced = self.reduced()
        totals = reduced.totals.sort_by([(key, "ascending") for key in KEYS])
        columns = _beside(totals, _picked(reduced.quotes))
        for name in ("predicted", "observed"):
            count = totals[f"{name}_count"]
            columns[name] = pc.divide(totals[name], pc.if_else(pc.equal(count, 0), None, count))
        return pa.table(
            columns | {"model_id": pa.repeat(model_id, len(totals))}, schema=schemas.ITEMS
        )
