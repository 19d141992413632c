"""Records beyond the limits, and seeded fuzzing of the parsers that wmil wrote itself."""

import contextlib
import gzip
import io
import json
import random

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.jobs.sources.samples import (
    FORMS,
    OBJECTS,
    as_csv,
    as_parquet,
    as_workbook,
    triples,
    with_part,
)
from wmil.errors import DataError
from wmil.settings import Aspect
from wmil.text.markup import clean_text
from wmil_jobs.sources.readers.batch import Request
from wmil_jobs.sources.readers.json_stream import JsonStream
from wmil_jobs.sources.readers.limits import MAX_RECORD_CHARS, bounded_lines
from wmil_jobs.sources.readers.nesting import reviews_in
from wmil_jobs.sources.readers.parquet import read_parquet
from wmil_jobs.sources.records.dates import parse_date
from wmil_jobs.sources.records.values import UnusableValueError, rating_parser

GOOD = json.dumps(OBJECTS[3])
HUGE = {
    "line.csv": (lambda x: as_csv([(1, "Hi", 5), (2, x, 5)]), "line 3"),
    "cell.csv": (lambda x: as_csv([(1, x.replace("x" * 99, "x" * 98 + "\n"), 5)]), "line 2"),
    "values.csv": (lambda x: "id,text,stars\n" + "," * 1_000_001, "line 2"),
    "line.jsonl": (lambda x: f'{GOOD}\n{{"text": "{x}"}}', "line 2"),
    "array.json": (lambda x: f'[{GOOD}, {{"text": "{x}"}}]', "position 2"),
    "values.json": (lambda x: f'[{{"text": [{"0," * 1_600_000}0]}}]', "position 1"),
    "blocks.txt": (lambda x: "id: 1\nstars: 1\ntext: a\n" + f"{x[:9999]}\n" * 1700, "line 1"),
    "cell.parquet": (lambda x: as_parquet([OBJECTS[0], OBJECTS[1] | {"text": x}]), "row 2"),
    "cell.xlsx": (
        lambda x: with_part(as_workbook(), "", lambda xml: xml.replace(b"Fine", 2 * x.encode())),
        "some row",
    ),
}


@pytest.mark.parametrize("name", HUGE)
def test_a_file_with_a_huge_record_is_refused_by_name(load, name):
    make, place = HUGE[name]
    with pytest.raises(DataError, match=f"{name}: the record at {place}.* over 16,000,000 char"):
        load(make("x" * (MAX_RECORD_CHARS + 1)), name)


def test_a_text_that_parquet_stores_once_for_many_rows_comes_in_small_batches():
    texts = pa.DictionaryArray.from_arrays([0] + [1] * 999, ["Fine", "x" * 100_000])
    file = pa.BufferReader(as_parquet({"text": texts}, store_schema=False))
    sizes = [batch.size for batch in read_parquet(file, Request(("text",)), None)]
    assert (sum(sizes), max(sizes)) == (1000, 320)


def test_an_endless_line_is_not_read_to_its_end():
    class Endless(io.RawIOBase):
        def readable(self):
            return True

        def readinto(self, buffer):
            buffer[:] = b"x" * len(buffer)
            return len(buffer)

    with pytest.raises(ValueError, match="line 1 "):
        next(bounded_lines(io.TextIOWrapper(io.BufferedReader(Endless()))))


@pytest.mark.parametrize("depth", [101, 900, 5000])
@pytest.mark.parametrize("level", ['{"a":_}', "[_]"])
def test_a_deeply_nested_record_is_a_reject(load, depth, level):
    opening, closing = level.split("_")
    deep = f'{{"id": 1, "stars": 1, "text": {opening * depth}1{closing * depth}}}'
    reviews, rejects = load("\n".join([deep, deep, deep, GOOD]), "a.json")
    assert (len(reviews), [row["reason"] for row in rejects]) == (1, ["nested too deeply"] * 3)


def test_an_array_that_is_too_deep_to_parse_is_refused(load):
    deep = '{"a":' * 200_000 + "1" + "}" * 200_000
    with pytest.raises(DataError, match=r"a\.json: its record 2 is nested over 100 levels"):
        load(f"[{GOOD}, {deep}]", "a.json")


def test_a_long_reject_is_shortened(load):
    _, (reject,) = load(as_csv([(1, "&amp;" * 500_000, 5)]))
    assert (reject["reason"], len(reject["record"])) == ("text too long", 1_000_001)


def test_a_stray_quote_far_from_the_next_is_no_huge_cell(load):
    rows = ["id,text,stars", '0,"Open,5', *(f"{n},{' ' * 90_000}Hi,4" for n in range(1, 200))]
    reviews, rejects = load("\n".join(rows))
    assert (triples(reviews)[0], len(reviews), rejects) == (("0", '"Open', 5), 200, [])


def test_quotes_that_would_take_quadratic_time_are_refused(load):
    with pytest.raises(DataError, match="quotation marks do not pair up"):
        load("id,text,stars\n" + f'1",{"x" * 200},"5\n' * 3000)


MARKS = [*"\"'\\,;\t\n\r{}[]():<>&\0-", "\n\n", '""', "\\u", "\\ud83d", "1e999", "null", "\ufeff"]


def mutated(content, rng):
    data = bytearray(content)
    for _ in range(rng.randint(1, 4)):
        at, other = rng.randrange(len(data) + 1), rng.randrange(len(data) + 1)
        piece = rng.choice([b"", rng.choice(MARKS).encode(), data[other : other + 12]])
        data[at : at + rng.choice([0, 1, 9])] = piece * rng.choice([1, 1, 1, 300])
    return bytes(data)


@pytest.mark.parametrize("name", sorted(FORMS.keys() - {"spelled.csv", "floats.csv", "bom.csv"}))
def test_a_mangled_file_is_read_or_refused_by_name(load, name, rounds=15):
    rng = random.Random(name)
    content = FORMS[name].encode() if isinstance(FORMS[name], str) else FORMS[name]
    for _ in range(rounds):
        if name.endswith(".xlsx"):
            part = rng.choice(["sheet2", "workbook.xml", "styles", "Content_Types"])
            mangled = with_part(content, part, lambda xml: mutated(xml, rng))
        elif name.endswith(".gz"):
            mangled = gzip.compress(mutated(gzip.decompress(content), rng))
        else:
            mangled = mutated(content, rng)
        try:
            reviews, rejects = load(mangled, name)
        except DataError as error:
            assert name in str(error)
        else:
            assert all(row["text"] and row["spans"] for row in reviews)
            assert all(row["reason"] and row["record"] for row in rejects)


JSON = st.recursive(
    st.none() | st.booleans() | st.floats(allow_nan=False) | st.text('a"\\]},😀', max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("k"), inner),
    max_leaves=4,
)


@given(st.lists(st.fixed_dictionaries({"a": JSON}), max_size=4), st.integers(1, 9))
def test_an_array_is_parsed_alike_wherever_its_pieces_end(records, piece):
    class Trickle(io.StringIO):
        def read(self, _):
            return super().read(piece)

    stream = JsonStream(Trickle(json.dumps({"all": records, "page": 12345}, indent=1)))
    found = [record for record, _ in reviews_in(stream, ("all",), Request(None))]
    assert found == [record | {"parent.page": 12345} for record in records]


VALUE_PIECES = [*"0159 .,/-:+eT★５²", "2024", "99999999999", "stars", "of", "May", "pm", "UTC", "h"]
VALUES = st.lists(st.sampled_from(VALUE_PIECES), max_size=9).map("".join)


@given(VALUES)
def test_any_value_is_read_or_rejected(text):
    with contextlib.suppress(UnusableValueError):
        assert (rating := rating_parser(Aspect(rating="r"), ())(text)) is None or 1 <= rating <= 5
    with contextlib.suppress(UnusableValueError):
        assert parse_date(text, None, lambda _: True) or text.strip() in {"", "-"}


@given(st.lists(st.sampled_from([*"<>/=\"' &#;x9", "br", "a", "amp;", "d800", "1114112"])))
def test_any_markup_gives_text_that_is_no_longer(pieces):
    (cleaned,) = clean_text(pa.array(["".join(pieces)])).to_pylist()
    assert len(cleaned) <= len("".join(pieces))
