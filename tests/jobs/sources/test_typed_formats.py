"""Parquet's types, partition folders and workbooks."""

import datetime as dt
import io
import uuid
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pytest

from tests.jobs.sources.samples import HEADER, as_csv, as_parquet, as_workbook, triples, with_part
from wmil.errors import DataError
from wmil_jobs.sources.readers.arrow import as_strings, from_arrow
from wmil_jobs.sources.readers.batch import Request, as_column
from wmil_jobs.sources.records.vectors import read_vectors

UUID = uuid.UUID("9f0c1d2e-aaaa-4bbb-8ccc-0123456789ab")
ONE = {"id": [1], "text": ["Hi"], "stars": [4]}


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        (pa.array([UUID.bytes], pa.uuid()), str(UUID)),
        (pa.array([UUID.bytes], pa.binary(16)), UUID.hex),
        (pa.array([b"\0\0\0\7"]).dictionary_encode(), "00000007"),
        (pa.array([b"R-17"]), "R-17"),
    ],
    ids=range(4),
)
def test_uuids_and_bytes_are_ids(load, ids, expected):
    assert triples(load(as_parquet(ONE | {"id": ids}))[0]) == [(expected, "Hi", 4)]


def test_bytes_are_review_text_only_in_utf_8(load):
    assert load(as_parquet(ONE | {"text": ["Café".encode()]}))[0][0]["text"] == "Café"
    with pytest.raises(DataError, match="'text' holds bytes that are not UTF-8"):
        load(as_parquet(ONE | {"text": ["Café".encode("cp1252")]}))


@pytest.mark.parametrize("decimals", [2, 18])
def test_decimals_are_labels(load, decimals):
    sick = pa.array([Decimal(1), Decimal(0), Decimal("0.5")], pa.decimal128(38, decimals))
    table = {"id": [1, 2, 3], "text": ["Hi"] * 3, "sick": sick}
    reviews, rejects = load(as_parquet(table), label="sick")
    assert [row["rating_a"] for row in reviews] == [1, 0]
    assert [row["reason"] for row in rejects] == ["unreadable label"]


def test_a_map_is_read_by_key_or_kept_whole(load):
    maps = pa.array([{"Food": 2, "bar": 5}, {}, None], pa.map_(pa.string(), pa.int8()))
    file = as_parquet({"id": [1, 2, 3], "text": ["Hi"] * 3, "ratings": maps})
    reviews, _ = load(file, rating="ratings.food", keep=["ratings"])
    assert [(row["rating_a"], row["keep_0"]) for row in reviews] == [
        (2, '{"Food": 2, "bar": 5}'),
        (None, "{}"),
        (None, None),
    ]
    with pytest.raises(DataError, match=r"no column 'ratings.fod'.*did you mean 'ratings.Food'"):
        load(file, rating="ratings.fod")


def test_int96_times_do_not_wrap_around(load):
    times = [dt.datetime(9999, 12, 31, 8), dt.datetime(1600, 1, 2), dt.datetime(2024, 3, 25, 23)]
    table = {"id": [1, 2, 3], "text": ["Hi"] * 3, "stars": [4] * 3, "at": times}
    file = as_parquet(table, use_deprecated_int96_timestamps=True, store_schema=False)
    assert [row["date"] for row in load(file, date="at")[0]] == [time.date() for time in times]


def test_a_time_beyond_the_calendar_rejects_one_record(load):
    table = {"id": [1, 2], "text": ["Hi"] * 2, "stars": [4] * 2}
    reviews, rejects = load(
        as_parquet(table | {"at": pa.array([0, 2**62], pa.timestamp("us"))}), date="at"
    )
    assert (reviews[0]["date"], rejects[0]["reason"]) == (dt.date(1970, 1, 1), "unreadable date")


@pytest.mark.parametrize("content", [as_parquet(ONE), as_csv([(1, "Hi", 4)])], ids=range(2))
def test_partition_folders_are_columns(load, content):
    name = "dt=2024-03-25/Hotel=B%26B %2F Spa/room=__HIVE_DEFAULT_PARTITION__/stars=1/part-0"
    (review,), _ = load(content, name, item="hotel", date="dt", keep=["room"])
    found = [review[column] for column in ("item_id", "date", "keep_0", "rating_a")]
    assert found == ["B&B / Spa", dt.date(2024, 3, 25), None, 4]


def strict(xml):
    return xml.replace(
        b"schemas.openxmlformats.org/spreadsheetml/2006", b"purl.oclc.org/ooxml/spreadsheetml"
    )


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        ("", strict, "Strict Open XML.*save it as"),
        ("sheet2", lambda xml: xml[: len(xml) * 2 // 3], "damaged"),
        ("sheet2", lambda xml: None, "sheets is missing"),
        ("sheet2", lambda xml: xml.replace(b"<v>2</v>", b"<v>two</v>"), "damaged"),
        ("Content_Types", lambda xml: None, "damaged"),
        ("styles", lambda xml: b"<", "damaged"),
        ("workbook.xml", lambda xml: xml.replace(b'"visible"', b'"hidden"'), "no visible sheet"),
    ],
    ids=range(7),
)
def test_an_unreadable_workbook_is_refused_by_name(load, part, change, message):
    with pytest.raises(DataError, match=rf"book\.xlsx.*{message}"):
        load(with_part(as_workbook(), part, change), "book.xlsx")


def test_a_sheet_that_lacks_only_a_kept_column_is_read(load):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for rows in ([HEADER, (1, "Old", 4)], [(*HEADER, "channel"), (2, "New", 5, "app")]):
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(file)
    reviews, _ = load(file.getvalue(), keep=["channel"])
    assert [(row["text"], row["keep_0"]) for row in reviews] == [("Old", None), ("New", "app")]


@pytest.mark.parametrize("name", ["id", "text"])
def test_parquet_strings_that_are_not_utf8_are_refused(load, name):
    cells = {"id": ["1"], "text": ["Fine"], "stars": [5]}
    cells[name] = pa.array([b"caf\xe9"]).view(pa.string())
    with pytest.raises(DataError, match=f"a.parquet: its column '{name}' holds bytes that are not"):
        load(as_parquet(cells), "a.parquet")


LATE = dt.datetime(2024, 3, 25, 23, 30, tzinfo=dt.UTC)
TYPED = {
    "stars": [
        pa.array([4, 7, None, -1], pa.int8()),
        pa.array([3.7, float("nan"), float("inf"), -1], pa.float32()),
        pa.array([Decimal("4.10"), Decimal("0.99"), None, Decimal(-1)]),
    ],
    "at": [
        pa.array([19807, -1, None, 10**8], pa.date32()),
        pa.array([0, -1, None, 2**62], pa.timestamp("ns")),
        pa.array([LATE, LATE.replace(year=1960), None, LATE], pa.timestamp("us", "Asia/Tokyo")),
        pa.array([LATE, LATE.replace(hour=1), None, LATE], pa.timestamp("ms", "-08:00")),
    ],
}


@pytest.mark.parametrize(("name", "column"), [(n, c) for n in TYPED for c in TYPED[n]])
def test_a_typed_column_stays_typed_and_reads_like_its_text(load, name, column):
    table = {"id": [1, 2, 3, 4], "text": ["Hi"] * 4, "stars": [4] * 4, "at": [None] * 4}
    raw = from_arrow(pa.table({name: column}), Request((name,), typed=frozenset([name])))
    assert raw.columns[name].type == column.type
    typed, spelled = (
        load(as_parquet(table | {name: cells}), date="at", keep=[name], not_rated=[-1])
        for cells in (column, as_strings(column))
    )
    assert typed == spelled
    assert len(typed[0]) >= 2


@pytest.mark.parametrize(
    "column",
    [
        pa.array([[[1, 0.5], [2, 3]], None]),
        pa.array([[[1, 0.5], [2, 3]], None], pa.large_list(pa.list_(pa.float32(), 2))),
        pa.array(["[[1, 0.5], [2, 3]]", "[1, 2]"]),
        as_column([[[1, 0.5], [2, 3]], "none"]),
    ],
    ids=range(4),
)
def test_vectors_come_as_lists_or_as_json(column):
    assert read_vectors(column).to_pylist() == [[[1, 0.5], [2, 3]], None]
