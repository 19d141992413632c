"""Count and hash what ingestion writes, piece by piece, and sum it up as the stage's result."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wmil.core.ragged import group_sums, positions, unnest
from wmil.settings import rated
from wmil.text.hashing import hash_rows
from wmil.text.languages import language_code
from wmil_jobs.config import Config
from wmil_jobs.stages.ingest import IngestResult
from wmil_jobs.store.bags import rating_column, ratings_of

_MOST_LANGUAGES = 20  # per batch of reviews, in case the column holds something else


def _digest(table: pa.Table, *more: np.ndarray) -> int:
    """Hash the rows by summing, so that their order and grouping make no difference."""
    return int(hash_rows(*table.columns, *map(pa.array, more)).sum())


def count(config: Config, bags: pa.Table, rejects: pa.Table) -> Counter[str]:
    """Describe some bags and rejects by numbers that can be added up."""
    aspects = list(rated(config.aspects))
    is_rated = ~np.isnan(ratings_of(bags, aspects))
    spans, offsets = unnest(bags["spans"])
    cuts = group_sums(spans.field("end_char").to_numpy(), offsets)
    # An encoder's vectors follow from the text, and their last digits differ between machines.
    name = config.features.vector_column
    if config.supplied_vectors:
        values, bounds = unnest(bags[name])
        cuts = cuts + group_sums(values.to_numpy() * np.sqrt(1 + positions(bounds)), bounds)
    plain = bags.drop_columns(["text", "spans", *[name] * bool(name)])
    learned = bags.select(["review_id", "fingerprint", *map(rating_column, aspects)])
    reasons = {
        row["values"]: row["counts"] for row in pc.value_counts(rejects["reason"]).to_pylist()
    }
    unknown = [name for name in bags["language"].unique().to_pylist() if not language_code(name)]
    return Counter(
        {
            "reviews": len(bags),
            "sentences": len(spans),
            "rated_reviews": int(is_rated.any(axis=1).sum()),
            "training_digest": _digest(learned, cuts),
            "digest": _digest(plain, cuts) + _digest(rejects),
            **{f"ratings:{a}": int(n) for a, n in zip(aspects, is_rated.sum(axis=0), strict=True)},
            **{f"rejects:{reason}": count for reason, count in reasons.items()},
            **{f"language:{name}": 1 for name in unknown[:_MOST_LANGUAGES]},
        }
    )


def unknown_languages(total: Counter[str]) -> list[str]:
    return [name.removeprefix("language:") for name in total if name.startswith("language:")]


def as_result(config: Config, total: Counter[str], parts: int) -> IngestResult:
    reasons = sorted(name for name in total if name.startswith("rejects:"))
    return IngestResult(
        parts=parts,
        reviews=total["reviews"],
        sentences=total["sentences"],
        rated_reviews=total["rated_reviews"],
        digest=f"{total['digest'] % 2**64:016x}",
        training_digest=f"{total['training_digest'] % 2**64:016x}",
        ratings={name: total[f"ratings:{name}"] for name in rated(config.aspects)},
        rejects={name.removeprefix("rejects:"): total[name] for name in reasons},
    )
