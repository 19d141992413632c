"""Candidates to bags and rejects: settle repeated ids, derive missing ones, split sentences."""

import json
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wmil.core.ragged import contiguous
from wmil.features.encoder import SentenceEncoder
from wmil.settings import rated
from wmil.text.languages import standard_language
from wmil.text.reviews import complete_spans
from wmil_jobs.config import Config
from wmil_jobs.sources.records.vectors import sentence_vectors
from wmil_jobs.sources.source import EXACT_REPEAT
from wmil_jobs.store.bags import REJECTS, bag_schema, key_of, rating_column


class _Runs:
    """Numbers the members of each run of equal values, also where a run spans two batches."""

    def __init__(self) -> None:
        self._last: tuple[object, int, int] = (None, 0, 0)

    def advance(self, values: list[object], contents: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """Return each value's number in its run, from 0, and the content of the run's first."""
        numbers, firsts = [], []
        previous, number, first = self._last
        for value, content in zip(values, contents, strict=True):
            previous, number, first = (
                (value, number + 1, first) if value == previous else (value, 0, content)
            )
            numbers.append(number)
            firsts.append(first)
        self._last = previous, number, first
        return np.array(numbers, np.int64), np.array(firsts, np.int64)


def _repeats(config: Config, candidates: pa.Table, is_exact: np.ndarray) -> pa.Table:
    """Turn repeated ids into rejects. Their raw cells are gone, so they show the cleaned ones."""
    given = config.input
    names = {
        "review_id": given.id,
        "text": given.text[0],
        "item_id": given.item,
        "date": given.date,
        **{rating_column(name): aspect.column for name, aspect in rated(config.aspects).items()},
        **{f"keep_{at}": name for at, name in enumerate(given.kept)},
    }
    records = [
        json.dumps(
            {name: row[c] for c, name in names.items() if name}, ensure_ascii=False, default=str
        )
        for row in candidates.select(list(names)).to_pylist()
    ]
    reasons = np.where(is_exact, EXACT_REPEAT, "repeated id").tolist()
    return pa.table([candidates["source"], reasons, records], schema=REJECTS)


def _languages(given: pa.ChunkedArray, default: str) -> pa.Array:
    """Return each review's language as a code, so that `en-GB` and `English` are both `en`."""
    encoded = contiguous(given).fill_null(default).dictionary_encode()
    codes = list(map(standard_language, encoded.dictionary.to_pylist()))
    return pa.array(codes, pa.string()).take(encoded.indices)


def accept(
    config: Config,
    batches: Iterable[pa.Table],
    id_prefix: str = "",
    encoder: SentenceEncoder | None = None,
) -> Iterator[tuple[pa.Table, pa.Table]]:
    """Yield the bags and the rejects of each batch of candidates.

    The candidates must be sorted by key, id, date from the latest, and then place in the input, so
    that the records with one id are adjacent and the one to keep comes first.
    """
    runs, schema = _Runs(), bag_schema(config)
    for candidates in batches:
        is_rejected = candidates["reason"].is_valid()
        rejects = candidates.select(REJECTS.names).filter(is_rejected).cast(REJECTS)
        reviews = candidates.filter(pc.invert(is_rejected))
        identities = reviews["review_id" if config.input.id else "key"].to_pylist()
        numbers, firsts = runs.advance(identities, reviews["content"].to_pylist())
        if config.input.id:
            is_repeat = numbers > 0
            is_exact = (reviews["content"].to_numpy() == firsts)[is_repeat]
            rejects = pa.concat_tables(
                [rejects, _repeats(config, reviews.filter(is_repeat), is_exact)]
            )
            reviews = reviews.filter(~is_repeat)
            ids = reviews["review_id"]
        else:
            # Two people may write the same words, so without ids nothing is a repeat.
            suffixes = [f"-{number + 1}" if number else "" for number in numbers]
            ids = [
                f"{id_prefix}{key:016x}{end}" for key, end in zip(identities, suffixes, strict=True)
            ]
        text, language = (
            contiguous(reviews["text"]),
            _languages(reviews["language"], config.input.language),
        )
        given_spans = contiguous(reviews["spans"]).cast(schema.field("spans").type)
        cells = dict(zip(reviews.column_names, reviews.columns, strict=True)) | {
            "review_id": ids,
            "language": language,
            "spans": complete_spans(
                text, given_spans, language.to_pylist(), config.input.unit == "clause"
            ),
            "fingerprint": key_of(reviews["key"], text),
        }
        if name := config.features.vector_column:
            split = pa.table({key: cells[key] for key in ("review_id", "text", "spans")})
            cells[name] = sentence_vectors(split, reviews["supplied"], encoder)
        yield pa.table([cells[name] for name in schema.names], schema=schema), rejects
