"""Find the reviews inside a JSON document: in a wrapper, keyed by id, or under their product.

A path is the keys that lead to them. Arrays on the way need no key, and `ANY` stands for keys
that are data, such as ids. A review also gets the fields of the objects around it, as
`parent.name`, and each key that `ANY` stood for, as `_key`, `_key2` and so on.
"""

import io
import json
import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice

from wmil_jobs.sources.readers.batch import BrokenRecord, Request, fold
from wmil_jobs.sources.readers.json_stream import JsonStream
from wmil_jobs.sources.readers.limits import MAX_NAMES, MAX_RECORD_CHARS
from wmil_jobs.sources.readers.objects import Record, SizedRecords, as_record, flatten

ANY = None
Path = tuple[str | None, ...]
PARENT, KEY = "parent.", "_key"
_LONGEST_PATH = 8
_OBJECTS_LOOKED_AT = 200  # in each array or keyed object
_LONGEST_OFFERED = 2000  # characters of a parent's field that was not asked for by name


def _first_object(value: object) -> Record:
    value = value[0] if isinstance(value, list) and value else value
    return value if isinstance(value, dict) else {}


def _is_keyed(value: Record) -> bool:
    """Tell whether an object's keys are data: its values are records of one kind, or lists."""
    if not (value and all(isinstance(inner, dict | list) for inner in value.values())):
        return False
    kinds = [set(inner) for inner in map(_first_object, value.values()) if inner]
    if len(kinds) < 2:
        return bool(kinds) and all(any(map(str.isdigit, key)) for key in value)
    is_alike = [len(kind & kinds[0]) >= max(2, len(kind | kinds[0]) / 2) for kind in kinds]
    return sum(is_alike) > 0.8 * len(kinds)


@dataclass
class _Collection:
    """What the start of a file shows of the objects at one path."""

    count: int = 0
    names: set[str] = field(default_factory=set)
    prose: set[str] = field(default_factory=set)

    def add(self, record: Record) -> None:
        flat = flatten(record, {})
        self.count += 1
        self.names.update(map(fold, flat))
        texts = (value for value in flat.values() if isinstance(value, str))
        self.prose.update(text for text in texts if " " in text or not text.isascii())

    @property
    def weight(self) -> float:
        return sum(map(len, self.prose)) * math.sqrt(self.count)


def _survey(value: object, path: Path, found: dict[Path, _Collection], is_member: bool) -> None:
    """Add to `found` the objects in and below `value` that are one of many."""
    if len(path) > _LONGEST_PATH:
        return
    if isinstance(value, list):
        for inner in value[:_OBJECTS_LOOKED_AT]:
            _survey(inner, path, found, is_member=True)
    if isinstance(value, list | dict) and not value:
        found.setdefault(path, _Collection())
    elif isinstance(value, dict):
        is_keyed = _is_keyed(value)
        for key, inner in islice(value.items(), _OBJECTS_LOOKED_AT):
            _survey(inner, (*path, ANY if is_keyed else key), found, is_member=is_keyed)
        if is_member:
            found[path].add(value)


def find_reviews(values: Iterable[object], request: Request) -> Path:
    """Return the path of the reviews, given a file's first values. Plain records have none.

    They are the objects with the most requested columns, and among equals, with the most text.
    """
    found = defaultdict[Path, _Collection](_Collection)
    for value in values:
        _survey(value, (), found, is_member=True)
    wanted = set(map(fold, request.columns or ()))
    if not any(objects.prose or objects.names & wanted for objects in found.values()):
        # A day without reviews has an empty list in its wrapper.
        return next((path for path, objects in found.items() if not objects.count), ())

    def merit(path: Path) -> tuple[int, float, int]:
        outer = {name for name in wanted if path and name.startswith((PARENT, KEY))}
        return len(wanted & (found[path].names | outer)), found[path].weight, -len(path)

    return max(found, key=merit)


@dataclass(frozen=True)
class _Walk:
    """Follows a path through a stream, and yields the records at its end."""

    stream: JsonStream
    path: Path
    wanted: frozenset[str] | None  # the folded names of the requested columns

    def records(self, keys: tuple[str, ...] = ()) -> SizedRecords:
        """Take the next value, which lies under `keys`."""
        opening = self.stream.peek()
        if opening == "[":
            for _ in self.stream.elements():
                yield from self.records(keys)
        elif len(keys) == len(self.path):
            value, text = self.stream.parse()
            self.stream.record += 1
            if isinstance(record := as_record(value, text), dict) and ANY in self.path:
                data = (key for key, step in zip(keys, self.path, strict=True) if step is ANY)
                record |= {f"{KEY}{at if at > 1 else ''}": key for at, key in enumerate(data, 1)}
            if value is not None or not self.path:  # a product without reviews has null
                yield record, len(text)
        elif opening == "{":
            yield from self._inside_object(keys)
        else:
            self.stream.parse()

    def _parent_field(self, keys: tuple[str, ...]) -> Record:
        """Take the value at `keys`, and return those of its columns that are asked for."""
        value, text = self.stream.parse()
        steps = [key for key, step in zip(keys[:-1], self.path, strict=False) if step is not ANY]
        if not isinstance(record := as_record({".".join([*steps, keys[-1]]): value}, text), dict):
            return {}
        flat = flatten(record, {}, PARENT)
        if self.wanted is None:
            return flat if len(text) <= _LONGEST_OFFERED else {}
        return {name: value for name, value in flat.items() if fold(name) in self.wanted}

    def _inside_object(self, keys: tuple[str, ...]) -> SizedRecords:
        """Hold an object's reviews back until its end, since its other fields may follow them."""
        fields: Record = {}
        held, size, has_yielded = [], 0, False
        for key in self.stream.keys():  # noqa: SIM118
            if self.path[len(keys)] in {key, ANY}:
                for record in self.records((*keys, key)):
                    held.append(record)
                    if (size := size + record[1] + 100) > MAX_RECORD_CHARS:
                        yield from _with_fields(held, fields)
                        held, size, has_yielded = [], 0, True
            elif (found := self._parent_field((*keys, key))) and not has_yielded:
                fields |= found if len(fields) < MAX_NAMES else {}
            elif found and self.wanted:
                raise ValueError(
                    f"its field '{key}' comes after over {MAX_RECORD_CHARS:,} characters of "
                    "reviews; move it before them, or do not use it"
                )
        yield from _with_fields(held, fields)


def _with_fields(
    records: Iterable[tuple[Record | BrokenRecord, int]], fields: Record
) -> SizedRecords:
    added = len(str(fields))
    for record, size in records:
        yield (fields | record if isinstance(record, dict) else record), size + added


def reviews_in(stream: JsonStream, path: Path, request: Request) -> SizedRecords:
    """Yield the records at `path` in each of a stream's values."""
    wanted = None if request.columns is None else frozenset(map(fold, request.columns))
    while stream.peek():
        yield from _Walk(stream, path, wanted).records()


def reviews_in_records(records: SizedRecords, path: Path, request: Request) -> SizedRecords:
    """Yield the records at `path` in each line's record. A broken line stays one reject."""
    for record, size in records:
        if isinstance(record, dict):
            yield from reviews_in(JsonStream(io.StringIO(json.dumps(record))), path, request)
        else:
            yield record, size
