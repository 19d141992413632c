"""Raw records to candidate reviews. A candidate with a `reason` is a reject."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wmil.core.ragged import nest, offsets_of, owners, unnest
from wmil.settings import rated
from wmil.text.reviews import MAX_REVIEW_CHARS, clean_reviews, is_blank
from wmil_jobs.config import Config
from wmil_jobs.sources.readers import read
from wmil_jobs.sources.readers.batch import RawBatch, Request, as_text
from wmil_jobs.sources.records.columns import Columns
from wmil_jobs.sources.records.dates import AmbiguousDateError, parse_date, shows_day_first
from wmil_jobs.sources.records.values import parse_distinct, rating_parser
from wmil_jobs.stages.ingest import NO_TEXT
from wmil_jobs.warehouse.bags import key_of, rating_column, review_fields
from wmil_jobs.warehouse.storage import Location


def candidate_schema(config: Config) -> pa.Schema:
    strings = [(name, pa.string()) for name in ("supplied", "source", "reason", "record")]
    return pa.schema([*review_fields(config), ("content", pa.int64()), *strings])


def _joined_lists(parts: list[pa.Array]) -> pa.Array:
    """Row by row, one list of all the parts' sentences; a string counts as a sentence."""
    flat, rows = [], []
    for part in parts:
        if pa.types.is_list(part.type):
            values, offsets = unnest(part)
        else:
            is_filled = ~is_blank(part.fill_null(""))
            values, offsets = part.filter(is_filled), offsets_of(is_filled)
        flat.append(values)
        rows.append(owners(offsets))
    row = np.concatenate(rows)
    sentences = pa.concat_arrays(flat).take(np.argsort(row, kind="stable"))
    return nest(sentences, offsets_of(np.bincount(row, minlength=len(parts[0]))))


def _raw_text(parts: list[pa.Array]) -> pa.Array:
    if len(parts) == 1:
        return parts[0]
    if any(pa.types.is_list(part.type) for part in parts):
        return _joined_lists(parts)
    return pc.binary_join_element_wise(*(part.fill_null("") for part in parts), "\n")


@dataclass(frozen=True)
class FileCleaner:
    config: Config
    columns: Columns
    file: Location

    def candidates(self, row_groups: range | None = None) -> Iterator[pa.Table]:
        schema = candidate_schema(self.config)
        for batch in read(self.file, self.columns.request, row_groups):
            if batch.has_header:
                self.columns.require(batch.names, self.file)
            if batch.size:
                yield self._table(self._clean(batch), batch.size, schema)
            if batch.broken:
                record = pa.array(batch.broken)
                reason = pa.repeat("broken row", len(record))
                cells = {"key": key_of(record), "reason": reason, "record": record}
                yield self._table(cells, len(record), schema)

    def _table(self, cells: dict[str, pa.Array], size: int, schema: pa.Schema) -> pa.Table:
        cells = cells | {"source": pa.repeat(self.file.uri, size)}
        return pa.table([cells.get(f.name, pa.nulls(size, f.type)) for f in schema], schema=schema)

    @cached_property
    def _shows_day_first(self) -> bool | None:
        name = self.config.input.date
        assert name
        batches = read(self.file, Request((name, *self.columns.settings), self.columns.encoding))
        dates = (_cell(batch, name).drop_null().unique().to_pylist() for batch in batches)
        return shows_day_first(text for texts in dates for text in texts)

    def _is_day_first(self, text: str) -> bool:
        if self._shows_day_first is None:
            raise AmbiguousDateError(self.file.uri, text)
        return self._shows_day_first

    def _clean(self, batch: RawBatch) -> dict[str, pa.Array]:
        given = self.config.input
        absent = pa.nulls(batch.size, pa.string())
        text, spans = clean_reviews(_raw_text([batch.columns.get(n, absent) for n in given.text]))
        parse = partial(parse_date, form=given.date_format, is_day_first=self._is_day_first)
        date, date_fault = parse_distinct(_cell(batch, given.date), parse, pa.date32())
        cells = {"item_id": _identifier(batch, given.item), "date": date, "text": text}
        faults = [
            _where(is_blank(text), NO_TEXT),
            _where(pc.greater(pc.utf8_length(text), MAX_REVIEW_CHARS), "text too long"),
        ]
        for name, aspect in rated(self.config.aspects).items():
            parser = rating_parser(aspect, given.not_rated)
            cells[rating_column(name)], fault = parse_distinct(
                _cell(batch, aspect.column), parser, pa.float64()
            )
            faults.append(fault)
        faults.append(date_fault)

        cells["content"] = key_of(*cells.values())
        cells["review_id"] = _identifier(batch, given.id)
        if given.id:
            faults.append(_where(cells["review_id"].is_null(), "no id"))
        reason = pc.coalesce(*faults)
        # Rejects go by content, so that those without an id do not pile up in one partition.
        has_id = pc.and_(cells["review_id"].is_valid(), reason.is_null())
        return cells | {
            "key": pc.if_else(has_id, key_of(cells["review_id"]), cells["content"]),
            "spans": spans,
            "supplied": _cell(batch, self.config.supplied_vectors),
            "language": pc.utf8_lower(_cell(batch, given.language_column)),
            **{f"keep_{at}": _cell(batch, name) for at, name in enumerate(given.keep)},
            "reason": reason,
            "record": _records(batch, reason.is_valid()),
        }


def _cell(batch: RawBatch, name: str | None) -> pa.Array:
    """A column as trimmed strings, null where empty."""
    if name not in batch.columns:
        return pa.nulls(batch.size, pa.string())
    column = batch.columns[name]
    if pa.types.is_list(column.type):
        column = pa.array(map(as_text, column.to_pylist()), pa.string())
    trimmed = pc.utf8_trim_whitespace(column)
    return pc.if_else(pc.equal(trimmed, ""), None, trimmed)


def _identifier(batch: RawBatch, name: str | None) -> pa.Array:
    """pandas writes 101 as 101.0 once a column has an empty cell."""
    return pc.replace_substring_regex(_cell(batch, name), r"^(\d+)\.0$", r"\1")


def _where(condition: pa.Array | np.ndarray, reason: str) -> pa.Array:
    return pc.if_else(condition, reason, None)


def _records(batch: RawBatch, is_rejected: pa.Array) -> pa.Array:
    columns = {
        name: column.filter(is_rejected).to_pylist() for name, column in batch.columns.items()
    }
    records = [
        json.dumps({name: cells[row] for name, cells in columns.items()}, ensure_ascii=False)
        for row in range(is_rejected.true_count)
    ]
    absent = pa.nulls(batch.size, pa.string())
    return pc.replace_with_mask(absent, is_rejected, pa.array(records, pa.string()))
