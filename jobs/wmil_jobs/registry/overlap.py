"""Stop before the batches of a dated input are counted wrongly.

An id that comes again is taken for an edit, which is wrong if ids restart each day. With neither
ids nor dates every day is taken for new, which is wrong if the exports overlap. Both faults show
between a batch and its neighbours or the oldest batch, so only those are compared, by a sample.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, pairwise

import pyarrow as pa
import pyarrow.compute as pc

from wmil.errors import FormatError, SettingsError
from wmil.tables.schemas import REVIEWS
from wmil.text.similarity import DISTINCTIVE_BYTES, is_version_of
from wmil_jobs.stages import Ingest
from wmil_jobs.stages.ingest import day_of, was_scheduled
from wmil_jobs.stages.training_set import bag_files
from wmil_jobs.store.layout import Warehouse
from wmil_jobs.store.parquet_files import read_in_pieces
from wmil_jobs.store.storage import REQUESTS_AT_ONCE, Location, in_parallel

SAMPLE_REVIEWS = 8192
JUDGED_PAIRS = 200
# A fault needs so many reviews, and this share of the smaller batch.
LEAST_REVIEWS, REUSED_SHARE, REPEATED_SHARE = 3, 0.2, 0.01


@dataclass(frozen=True)
class _Sample:
    """A batch's first reviews. They are in order of a hash, so two samples hold the same ids."""

    rows: pa.Table
    of_reviews: int

    @classmethod
    def read(cls, files: list[Location], reviews: int) -> "_Sample":
        rows = REVIEWS.empty_table()
        with suppress(FormatError):  # a damaged batch is compared when it is made again
            for file in files:
                pieces = read_in_pieces(file, REVIEWS.names, SAMPLE_REVIEWS)
                rows = pa.concat_tables([rows, *map(pa.table, islice(pieces, 1))])
                if len(rows) >= SAMPLE_REVIEWS:
                    break
        return cls(rows, reviews)

    def comparable_with(self, other: "_Sample") -> float:
        """Estimate how many reviews the samples would share if one batch held all of the other."""
        shares = (len(each.rows) / max(each.of_reviews, 1) for each in (self, other))
        return min(shares) * min(self.of_reviews, other.of_reviews)


def _reused_ids(earlier: _Sample, later: _Sample) -> list[str]:
    """List some ids that both batches give to plainly different reviews, if that is their habit."""
    pairs = earlier.rows.join(later.rows, "review_id", join_type="inner", right_suffix="_2")
    judged = pairs.sort_by("review_id")[:JUDGED_PAIRS].to_pylist()
    # A review that was rewritten keeps its date and its item. An item that most have shows nothing.
    items = pc.value_counts(later.rows["item_id"]).field("counts").to_numpy()
    signs = ["item_id"] * bool(2 * items.max(initial=0) <= items.sum())
    signs += ["date"] * (later.rows["date"].null_count < len(later.rows))
    reused = [
        pair["review_id"]
        for pair in judged
        if not (signs and all(pair[sign] == pair[f"{sign}_2"] for sign in signs))
        if not is_version_of(pair["text"], pair["text_2"])
    ]
    share = len(reused) / max(len(judged), 1)
    is_habit = share > 0.5 and share * len(pairs) >= REUSED_SHARE * earlier.comparable_with(later)
    return reused if is_habit and len(reused) >= LEAST_REVIEWS else []


def _is_overlapping(earlier: _Sample, later: _Sample) -> bool:
    """Tell whether the batches share long reviews. A derived id ends in a hash of content."""

    def contents(sample: _Sample) -> pa.ChunkedArray:
        is_long = pc.greater_equal(pc.binary_length(sample.rows["text"]), DISTINCTIVE_BYTES)
        return pc.utf8_slice_codeunits(sample.rows["review_id"].filter(is_long), -16)

    shared = pc.sum(pc.is_in(contents(later), contents(earlier).combine_chunks()), min_count=0)
    return bool(
        shared.as_py() >= max(LEAST_REVIEWS, REPEATED_SHARE * earlier.comparable_with(later))
    )


def _require_apart(stage: Ingest, names: tuple[str, str], earlier: _Sample, later: _Sample) -> None:
    both, column = f"The batches {names[0]} and {names[1]}", stage.config.input.id
    if column and (reused := _reused_ids(earlier, later)):
        raise SettingsError(
            f"{both} give the same ids to different reviews, such as '{reused[0]}'. Taken for "
            f"edits, they would displace each other. Set `input.id` to a column that is unique "
            f"over all days, in place of '{column}', or remove it. If each day holds only new "
            "reviews, `input.overlap = false` keeps their ids apart; if these are edits, set it to "
            "true."
        )
    if not column and _is_overlapping(earlier, later):
        raise SettingsError(
            f"{both} hold the same reviews, which would be counted twice. Set `input.id` or "
            "`input.date`, or else `input.overlap = true`, so that a repeated review counts once. "
            "If they are new reviews all the same, set it to false."
        )


def require_counted_once(stages: Sequence[Ingest]) -> None:
    """Raise if ingested batches would displace reviews of other batches, or count them again."""
    given, warehouse = stages[0].config.input, Warehouse.of(stages[0].config)
    if not given.is_dated or given.overlap is not None or (given.date and not given.id):
        return
    batches = {
        name: (
            [warehouse.table("reviews", name) / file for file in manifest["files"]["reviews"]],
            manifest["stats"]["reviews"],
        )
        for name, manifest in warehouse.manifests().items()
        if was_scheduled(name, manifest)
    }
    for stage, bags in zip(stages, in_parallel(bag_files, stages), strict=True):
        batches[stage.batch] = list(bags.files.values()), bags.rows
    order = sorted(
        (name for name in batches if batches[name][1]), key=lambda n: (bool(day_of(n)), n)
    )
    new = {stage.batch for stage in stages}
    pairs = {pair for pair in pairwise(order) if new & {*pair}}
    pairs |= {(order[0], name) for name in order[1:] if name in new}
    wanted = sorted(pairs, key=lambda pair: pair[::-1])
    for start in range(0, len(wanted), REQUESTS_AT_ONCE):
        some = wanted[start : start + REQUESTS_AT_ONCE]
        names = list({name for pair in some for name in pair})
        samples = dict(
            zip(names, in_parallel(lambda n: _Sample.read(*batches[n]), names), strict=True)
        )
        for pair in some:
            _require_apart(stages[0], pair, samples[pair[0]], samples[pair[1]])
