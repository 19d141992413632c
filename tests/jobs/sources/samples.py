"""Four reviews in several formats, and ingestion without Spark."""

import bz2
import csv
import gzip
import io
import json
import lzma
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from wmil_jobs.config import parse_config
from wmil_jobs.sources import source_of
from wmil_jobs.sources.records.acceptance import accept
from wmil_jobs.sources.records.cleaning import Cleaner
from wmil_jobs.sources.records.columns import Columns

ROWS = [
    (1, 'Said "quiet", is loud', 2),
    (2, "Line one\nline two; café", 5),
    (3, "Ends in \\", 1),
    (4, "Fine", None),
]
HEADER = ("id", "text", "stars")
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
EXPECTED = [(str(number), text, stars) for number, text, stars in ROWS]


def ingest(file, rating="stars", scale=(1, 5), label=None, **given):
    settings = {"input": {"path": str(file), "text": "text", "id": "id"} | given}
    aspect = {"label": label} if label else {"rating": rating, "scale": scale}
    config = parse_config(settings | {"aspects": {"a": aspect}}, "/", "")
    return ingest_with(config, 3 if file.stat().st_size < 9000 else 500)


def ingest_with(config, rows_at_once=500):
    """The job's steps, with a sort in place of the shuffle. Reviews come back in order of id."""
    columns = Columns.of(config, needs_ratings=True)
    source = source_of(config)
    source.check()
    columns.check(source.parts())
    tables = [t for part in source.parts() for t in Cleaner(config, columns, part).candidates()]
    ordered = (
        pa.concat_tables(tables).sort_by([("key", "ascending")]).to_batches(rows_at_once)
        if tables
        else []
    )
    parts = list(accept(config, map(pa.table, ordered)))
    reviews, rejects = (
        [row for part in parts for row in part[side].to_pylist()] for side in (0, 1)
    )
    return sorted(reviews, key=lambda row: row["review_id"]), rejects


def triples(reviews):
    return [(row["review_id"], row["text"], row["rating_a"]) for row in reviews]


def as_csv(rows=ROWS, header=HEADER, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header, *rows])
    return text.getvalue()


def as_workbook():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    for row in [["Export"], [], HEADER, *ROWS[:2], [], *ROWS[2:]]:
        sheet.append(row)
    book.save(file)
    return file.getvalue()


def with_part(workbook, name, change):
    """The workbook with one of its XML parts changed, or removed if `change` gives None."""
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook)) as old, zipfile.ZipFile(file, "w") as new:
        for part in old.namelist():
            content = change(old.read(part)) if name in part else old.read(part)
            if content is not None:
                new.writestr(part, content)
    return file.getvalue()


def as_parquet(rows, **options):
    file = io.BytesIO()
    table = pa.table(rows) if isinstance(rows, dict) else pa.Table.from_pylist(rows)
    pq.write_table(table, file, **options)
    return file.getvalue()


def as_zip(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return file.getvalue()


FRAME = pd.DataFrame(OBJECTS)
SURVEY_ROWS = [("Id", "Why?", "How\ngood?"), [f'{{"ImportId":"{name}"}}' for name in HEADER]]
FORMS = {
    "pipes.txt": as_csv(delimiter="|"),
    "spark.csv": as_csv(doublequote=False, escapechar="\\", quoting=csv.QUOTE_NONNUMERIC),
    "survey.csv": as_csv([*SURVEY_ROWS, *ROWS]),
    "play.csv": as_csv().encode("utf-16"),
    "packed.csv.bz2": bz2.compress(as_csv().encode()),
    "packed.csv.xz": lzma.compress(as_csv().encode()),
    "packed.json.zst": pa.compress(json.dumps(OBJECTS).encode(), "zstd", asbytes=True),
    "archive.zip": as_zip(
        {
            "README.txt": "Notes",
            "__MACOSX/._a.csv": "\0",
            "logo.png": "\0",
            "a.csv": as_csv(ROWS[:2]),
            "more/b.json": json.dumps(OBJECTS[2:]),
        }
    ),
    "wrapped.json": json.dumps({"links": [{"id": 0}], "feed": {"entry": OBJECTS}}, indent=1),
    "keyed.json": json.dumps({"reviews": {f"r{row['id']}": row for row in OBJECTS}, "next": None}),
    "products.json": json.dumps([{"id": 9, "text": "A lamp", "all": [row]} for row in OBJECTS]),
    "pages.jsonl": "\n".join(
        json.dumps({"all": rows}) for rows in (OBJECTS[:3], None, OBJECTS[3:])
    ),
    **{f"{way}.json": FRAME.to_json(orient=way) for way in ("columns", "index", "split", "table")},
    "lists.json": json.dumps(FRAME.to_dict("list")),
    "plain.csv": as_csv(),
    "semicolon.csv": as_csv(delimiter=";"),
    "quoted.tsv": as_csv(delimiter="\t", quoting=csv.QUOTE_ALL),
    "bom.csv": "\ufeff" + as_csv(),
    "cr.csv": as_csv().replace("\r\n", "\n").replace("\n", "\r"),
    "title.csv": "sep=,\nReviews, text and more,\n,,\n" + as_csv().replace("\r\n", "\n\n,,\n"),
    "spelled.csv": as_csv(header=(" ID", "Text ", "STARS")),
    "floats.csv": as_csv([(float(n), text, s and float(s)) for n, text, s in ROWS]),
    "commas.json": ",\n".join(map(json.dumps, OBJECTS)),
    "joined.csv": as_csv(ROWS[:2]) + as_csv(ROWS[2:]),
    "zipped.csv.gz": gzip.compress(as_csv().encode()),
    "lines.json": "\n".join(map(json.dumps, OBJECTS)),
    "mixed.jsonl": "\n\n".join(
        json.dumps({"ID": str(n), "Text": t} | ({"stars": f"{s}"} if s else {})) for n, t, s in ROWS
    ),
    "array.json": json.dumps(OBJECTS, indent=2),
    "array.json.gz": gzip.compress(json.dumps(OBJECTS).encode()),
    "literals.json": "\n".join(map(repr, OBJECTS)),
    "blocks.txt": "\n".join(f"id: {n}\ntext: {t}\nstars: {s or ''}\n" for n, t, s in ROWS),
    "book.xlsx": as_workbook(),
    "table.parquet": as_parquet([row | {"id": float(row["id"])} for row in OBJECTS]),
}
