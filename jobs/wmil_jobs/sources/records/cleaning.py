"""Raw records to candidate reviews. A candidate with a `reason` is a reject."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial, reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wmil.core.ragged import nest, offsets_of, owners, unnest
from wmil.settings import rated
from wmil.text.reviews import MAX_REVIEW_CHARS, clean_reviews, is_blank, without_filler
from wmil_jobs.config import Config, InputSettings
from wmil_jobs.sources.readers.arrow import as_strings, is_day_or_time, is_number
from wmil_jobs.sources.readers.batch import RawBatch, as_text, strings_and_lists
from wmil_jobs.sources.records.columns import Columns
from wmil_jobs.sources.records.dates import AmbiguousDateError, days_of, parse_date, shows_day_first
from wmil_jobs.sources.records.values import ROUNDED_ID, parse_distinct, rating_parser
from wmil_jobs.sources.records.vectors import VECTORS, read_vectors
from wmil_jobs.sources.source import NO_TEXT, Part
from wmil_jobs.store.bags import key_of, rating_column, review_fields

MAX_REJECT_CHARS = 1_000_000  # of the record that a reject shows


def candidate_schema(config: Config) -> pa.Schema:
    """Return the columns of a candidate. `content` hashes its text, ratings, item and date."""
    strings = [(name, pa.string()) for name in ("source", "reason", "record")]
    added = [("content", pa.int64()), ("supplied", VECTORS), *strings]
    return pa.schema([*review_fields(config), *added])


def _all_sentences(columns: list[tuple[pa.Array, pa.Array]]) -> pa.Array:
    """Join the (strings, lists) of the text columns to one list a row. A string is one sentence."""
    flat, rows = [], []
    for strings, lists in columns:
        is_filled = ~is_blank(strings.fill_null(""))
        sentences, offsets = unnest(lists)
        flat += [strings.filter(is_filled), sentences]
        rows += [np.flatnonzero(is_filled), owners(offsets)]
    row = np.concatenate(rows)
    sentences = pa.concat_arrays(flat).take(np.argsort(row, kind="stable"))
    return nest(sentences, offsets_of(np.bincount(row, minlength=len(columns[0][0]))))


def _text_and_spans(batch: RawBatch, given: InputSettings) -> tuple[pa.Array, pa.Array]:
    """Join and clean the text columns. A record with a list in any of them is already split."""
    absent = pa.nulls(batch.size, pa.string())
    columns = [
        (without_filler(strings, given.remove), without_filler(lists, given.remove))
        for strings, lists in (strings_and_lists(batch.columns.get(n, absent)) for n in given.text)
    ]
    joined = pc.binary_join_element_wise(*(strings.fill_null("") for strings, _ in columns), "\n")
    text, spans = clean_reviews(joined)
    is_split = reduce(pc.or_, (lists.is_valid() for _, lists in columns))
    if not is_split.true_count:
        return text, spans
    split_text, split_spans = clean_reviews(_all_sentences(columns))
    return pc.if_else(is_split, split_text, text), pc.if_else(is_split, split_spans, spans)


@dataclass(frozen=True)
class Cleaner:
    """Turns the records of one part of a source into candidates."""

    config: Config
    columns: Columns
    part: Part
    id_prefix: str = ""

    def candidates(self) -> Iterator[pa.Table]:
        schema = candidate_schema(self.config)
        for batch in self.part.read(self.columns.request):
            if batch.has_header:
                self.columns.require(batch.names, self.part)
            if batch.size:
                yield self._table(self._clean(batch), batch.size, schema)
            if batch.broken:
                record = pa.array([_shortened(broken.text) for broken in batch.broken])
                reason = pa.array([broken.reason for broken in batch.broken])
                cells = {"key": key_of(record), "reason": reason, "record": record}
                yield self._table(cells, len(record), schema)

    def _table(self, cells: dict[str, pa.Array], size: int, schema: pa.Schema) -> pa.Table:
        cells = cells | {"source": pa.repeat(self.part.name, size)}
        return pa.table([cells.get(f.name, pa.nulls(size, f.type)) for f in schema], schema=schema)

    @cached_property
    def _shows_day_first(self) -> bool | None:
        name = self.config.input.date
        assert name
        batches = self.part.whole.read(self.columns.request)
        dates = (_cell(batch, name).drop_null().unique().to_pylist() for batch in batches)
        return shows_day_first(text for texts in dates for text in texts)

    def _is_day_first(self, text: str) -> bool:
        if self._shows_day_first is None:
            raise AmbiguousDateError(self.part.name, text)
        return self._shows_day_first

    def _dates(self, batch: RawBatch) -> tuple[pa.Array, pa.Array]:
        given = self.config.input
        if given.date in batch.columns and is_day_or_time(batch.columns[given.date].type):
            return days_of(batch.columns[given.date])
        parse = partial(
            parse_date,
            form=given.date_format,
            is_day_first=self._is_day_first,
            language=given.language,
        )
        return parse_distinct(_cell(batch, given.date), parse, pa.date32())

    def _clean(self, batch: RawBatch) -> dict[str, pa.Array]:
        given = self.config.input
        text, spans = _text_and_spans(batch, given)
        date, date_fault = self._dates(batch)
        cells = {"item_id": _identifier(batch, given.item), "date": date, "text": text}
        faults = [
            _where(is_blank(text), NO_TEXT),
            _where(pc.greater(pc.utf8_length(text), MAX_REVIEW_CHARS), "text too long"),
        ]
        for name, aspect in rated(self.config.aspects).items():
            parser = rating_parser(aspect, given.not_rated, given.rating_words)
            cells[rating_column(name)], fault = parse_distinct(
                _rating_cells(batch, aspect.column), parser, pa.float64()
            )
            faults.append(fault)
        faults.append(date_fault)
        review_ids = _identifier(batch, given.id)
        for ids in (cells["item_id"], review_ids):
            is_rounded = pc.match_substring_regex(ids, ROUNDED_ID)
            faults.append(_where(is_rounded, "id rounded by a spreadsheet"))

        cells["content"] = key_of(*cells.values())
        cells["review_id"] = pc.binary_join_element_wise(self.id_prefix, review_ids, "")
        if given.id:
            faults.append(_where(cells["review_id"].is_null(), "no id"))
        if self.config.supplied_vectors in batch.columns:
            cells["supplied"] = read_vectors(batch.columns[self.config.supplied_vectors])
        reason = pc.coalesce(*faults)
        # Rejects go by content, so that those without an id do not pile up in one partition.
        has_id = pc.and_(cells["review_id"].is_valid(), reason.is_null())
        return cells | {
            "key": pc.if_else(has_id, key_of(cells["review_id"]), cells["content"]),
            # A reject's text is in its record, and may be too long to carry twice.
            "text": pc.if_else(reason.is_null(), text, ""),
            "spans": pc.if_else(reason.is_null(), spans, None),
            "language": pc.utf8_lower(_cell(batch, given.language_column)),
            **{f"keep_{at}": _cell(batch, name) for at, name in enumerate(given.kept)},
            "reason": reason,
            "record": _records(batch, reason.is_valid()),
        }


def _cell(batch: RawBatch, name: str | None) -> pa.Array:
    """Return a column as trimmed strings, null where empty. A list is spelled as JSON."""
    if name not in batch.columns:
        return pa.nulls(batch.size, pa.string())
    column = as_strings(batch.columns[name])
    if not pa.types.is_string(column.type):
        column = pa.array(map(as_text, column.to_pylist()), pa.string())
    trimmed = pc.utf8_trim_whitespace(column)
    return pc.if_else(pc.equal(trimmed, ""), None, trimmed)


def _rating_cells(batch: RawBatch, name: str | None) -> pa.Array:
    """Return a column of numbers as it is, and any other as strings."""
    if name in batch.columns and is_number(batch.columns[name].type):
        return batch.columns[name]
    return _cell(batch, name)


def _identifier(batch: RawBatch, name: str | None) -> pa.Array:
    """Return a column of ids. 101.0 is 101: pandas writes it so once a cell is empty."""
    return pc.replace_substring_regex(_cell(batch, name), r"^(\d+)\.0$", r"\1")


def _where(condition: pa.Array | np.ndarray, reason: str) -> pa.Array:
    return pc.if_else(condition, reason, None)


def _shortened(record: str) -> str:
    return record if len(record) <= MAX_REJECT_CHARS else f"{record[:MAX_REJECT_CHARS]}…"


def _records(batch: RawBatch, is_rejected: pa.Array) -> pa.Array:
    """Return the raw cells of each rejected record as JSON, and null for the others."""
    columns = {
        name: as_strings(column.filter(is_rejected)).to_pylist()
        for name, column in batch.columns.items()
    }
    records = [
        json.dumps({name: cells[row] for name, cells in columns.items()}, ensure_ascii=False)
        for row in range(is_rejected.true_count)
    ]
    absent = pa.nulls(batch.size, pa.string())
    return pc.replace_with_mask(
        absent, is_rejected, pa.array(map(_shortened, records), pa.string())
    )
