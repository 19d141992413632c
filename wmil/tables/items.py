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
from wmil.tables.passages import quotable
from wmil.tables.quotes import pick_quotes, quote_strength
from wmil.text.hashing import hash_rows

QUOTES = 3
CANDIDATES = 10  # kept per item, aspect and side, since near-repeats go only at the end
MIN_STRENGTH = 0.15
_KEYS = ["item_id", "aspect"]
_SUMS = ["reviews", "mentions", "predicted", "predicted_count", "observed", "observed_count"]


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
    sums = totals.group_by(_KEYS, use_threads=False).aggregate([(name, "sum") for name in _SUMS])
    return sums.rename_columns([name.removesuffix("_sum") for name in sums.column_names])


def _groups(rows: pa.Table, is_praise: np.ndarray | bool) -> np.ndarray:
    """Number the lists of quotes. Each item and aspect has one of praise and one of complaints."""
    return hash_rows(rows["item_id"], rows["aspect"]) * np.uint64(2) + np.uint64(1) * is_praise


@dataclass(frozen=True)
class Tally:
    """The sums and the candidate quotes of some reviews, for each item and aspect."""

    totals: pa.Table
    quotes: pa.Table

    @classmethod
    def of(cls, analysis: Analysis, passages: pa.Table | None = None) -> "Tally":
        ratings = analysis.ratings
        totals = ratings.select([*_KEYS, "mentions"]).append_column(
            "reviews", pa.repeat(1, len(ratings))
        )
        for name in ("predicted", "observed"):
            totals = totals.append_column(name, ratings[name].fill_null(0))
            totals = totals.append_column(
                f"{name}_count", ratings[name].is_valid().cast(pa.int64())
            )

        # With a single aspect there is no doubt about which one a sentence concerns.
        has_several_aspects = pc.count_distinct(ratings["aspect"]).as_py() > 1
        columns = [*_KEYS, *schemas.QUOTE.names, "polarity_label", "confidence"]
        quotes = quotable(analysis.sentences, passages, columns)
        confidence = quotes["confidence"].to_numpy() if has_several_aspects else 1
        strength = quote_strength(quotes["text"], quotes["polarity"].to_numpy(), confidence)
        quotes = quotes.append_column("strength", pa.array(strength, pa.float32())).filter(
            (pc.field("strength") >= MIN_STRENGTH)
            & pc.field("aspect").is_valid()
            & (pc.field("polarity_label") != "neutral")
        )
        hashes = {
            "group": _groups(quotes, quotes["polarity"].to_numpy() > 0),
            "wording": hash_rows(pc.ascii_lower(quotes["text"])),
            "tie": hash_rows(quotes["review_id"], quotes["position"]),
        }
        for name, values in hashes.items():
            quotes = quotes.append_column(name, pa.array(values))
        return cls(_summed(totals), quotes.drop_columns(["polarity_label", "confidence"]))

    @classmethod
    def reduce(cls, tallies: list["Tally"]) -> "Tally":
        return cls(
            _summed(pa.concat_tables(tally.totals for tally in tallies)),
            _strongest(pa.concat_tables(tally.quotes for tally in tallies)),
        )

    def to_items(self, model_id: str) -> pa.Table:
        reduced = Tally.reduce([self])
        totals = reduced.totals.sort_by([(key, "ascending") for key in _KEYS])
        quotes = _picked(reduced.quotes)
        group = quotes["group"].to_numpy()
        structs = contiguous(quotes.select(schemas.QUOTE.names).to_struct_array())
        columns = dict(zip(totals.column_names, totals.columns, strict=True))
        for name, is_praise in (("praise", True), ("complaints", False)):
            starts, ends = (
                np.searchsorted(group, _groups(totals, is_praise), side)
                for side in ("left", "right")
            )
            offsets = offsets_of(ends - starts)
            columns[name] = nest(
                structs.take(np.repeat(starts, ends - starts) + positions(offsets)), offsets
            )
        for name in ("predicted", "observed"):
            count = totals[f"{name}_count"]
            columns[name] = pc.divide(totals[name], pc.if_else(pc.equal(count, 0), None, count))
        return pa.table(
            columns | {"model_id": pa.repeat(model_id, len(totals))}, schema=schemas.ITEMS
        )
