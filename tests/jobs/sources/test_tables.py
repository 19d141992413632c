"""Tables as a source: their settings, and the summary that tells their days and their changes."""

import datetime as dt

import pytest

from wmil.errors import DataError, InputMissingError, SettingsError
from wmil_jobs.config import parse_config
from wmil_jobs.sources import address_of, source_of
from wmil_jobs.sources.file_source import FileSource
from wmil_jobs.sources.files import path_on
from wmil_jobs.sources.tables.table import Table
from wmil_jobs.spark import census as job
from wmil_jobs.stages.census import SummariseTable
from wmil_pipeline.runners.display import Display

DAYS = [dt.date(2023, 12, 31), dt.date(2024, 1, 1), dt.date(2024, 1, 5)]


@pytest.fixture
def configure(tmp_path):
    def config(spark=None, **given):
        settings = {"input": {"text": "text", **given}, "aspects": {"overall": {"rating": "stars"}}}
        return parse_config(settings | {"spark": spark or {}}, str(tmp_path), "the test")

    return config


@pytest.fixture(scope="module")
def timed(spark):
    """A view with two reviews late and early in each of `DAYS`, and one with no time."""
    times = [f"{day} {hour}" for day in DAYS for hour in ("00:00:00", "23:59:59")]
    spark.createDataFrame([(time,) for time in [*times, None]], "written string").selectExpr(
        "written",
        "'Fine.' AS text",
        "4 AS stars",
        "timestamp(written) AS time",
        "date(written) AS day",
        "date_format(written, 'dd/MM/yyyy') AS `the day`",
        "int(date_format(written, 'yyyyMMdd')) AS number",
        *(f"{part}(written) AS {part[0]}" for part in ("year", "month", "day")),
    ).coalesce(1).localCheckpoint().createOrReplaceTempView("timed")
    yield "timed"
    spark.catalog.dropTempView("timed")


def take(spark, config, span=None):
    stage = SummariseTable(config, source_of(config).table, span)
    return job.run(spark, stage, Display()).result.summary


@pytest.mark.parametrize(
    "where",
    [
        "day = '{date}' AND stars > 0",
        '`the day` = "{date:%d/%m/%Y}"',
        "number = {date:%Y%m%d}",
        "y = {date:%Y} and m = '{date:%m}' and d = {date:%d}",
        "time >= TIMESTAMP '{date} 00:00:00' AND time < date_add(DATE'{date}', 1)",
        "written LIKE '{date}%' OR text = 'it\\'s'",
    ],
)
def test_one_pass_finds_the_rows_that_each_day_reads(spark, timed, configure, where):
    config = configure(table=timed, where=where)
    found = take(spark, config).batches
    assert {day: rows.count for day, rows in found.items()} == {str(day): 2 for day in DAYS}
    assert spark.table(timed).where(path_on(where, DAYS[1])).count() == 2
    some = take(spark, config, (DAYS[1], dt.date(2024, 1, 2)))
    assert some.batches == {"2024-01-01": found["2024-01-01"]}
    assert some.covers((DAYS[1], DAYS[1])) and not some.covers(None)


def test_the_digest_follows_the_named_columns_and_not_the_order(spark, configure):
    def digest(*rows):
        values = ", ".join(map(str, rows)).replace("None", "null")
        spark.sql(
            f"SELECT * FROM VALUES {values} t(text, stars, id, other)"
        ).createOrReplaceTempView("v")
        return take(spark, configure(table="v", id="id")).batches["all"].digest

    first, second = ("a", 5, None, 0), ("b", 1, 2, 0)
    same = digest(first, second)
    assert digest(second, ("a", 5, None, 9)) == same
    assert digest(("a", None, 5, 0), second) != same
    assert digest(first, second, second, second) != same
    spark.catalog.dropTempView("v")


@pytest.mark.parametrize(
    ("given", "kind", "message"),
    [
        ({"table": "timid"}, InputMissingError, "no table or view timid.*metastore"),
        ({"table": "no.such.table"}, InputMissingError, "no table or view no.such.table"),
        ({"text": "txet"}, DataError, r"timed has no column 'txet' \(input.text\); did you"),
        ({"where": "dya = '{date}'"}, SettingsError, "`input.where` does not work.*dya"),
        ({"where": "day = = 1"}, SettingsError, "`input.where` does not work.*Syntax"),
        ({"where": "day = {date}"}, SettingsError, "put {date} in quotes"),
        ({"where": "day <= '{date}'"}, SettingsError, "must choose about one day"),
        ({"where": "number > {date:%Y%m%d}"}, SettingsError, "must choose about one day"),
        ({"table": None, "path": "f", "where": "y = 1"}, SettingsError, "is no Delta folder"),
        ({"table": None, "path": "lake"}, SettingsError, "lacks the jars.*spark.conf"),
    ],
)
def test_mistakes(spark, timed, configure, tmp_path, given, kind, message):
    (tmp_path / "lake/_delta_log").mkdir(parents=True)
    with pytest.raises(kind, match=message):
        take(spark, configure(**{"table": timed} | given))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "one of `path` and `table`"),
        ({"path": "a", "table": "b"}, "one of `path` and `table`"),
        ({"table": "a; DROP TABLE b"}, "no name in Spark's catalog"),
        ({"path": "a/{date}", "where": "b = 1"}, "take {date} out of `path`"),
        ({"table": "a", "where": "m = '{date:%Y-%m}'"}, "needs all three"),
    ],
)
def test_bad_settings(configure, given, message):
    with pytest.raises(SettingsError, match=message):
        configure(**given)


def test_where_applies_to_the_configured_input_only(configure, tmp_path):
    config = configure(table="db.reviews", where="day = '{date}'")
    day = source_of(config, path_on(config.input.address, DAYS[0]))
    assert (day.table, day.day) == (Table("table:db.reviews", config.input.where), DAYS[0])
    (tmp_path / "here.too").touch()
    named = ["table:reviews", "db.reviews", "gone.csv", "here.too", "folder"]
    sources = [source_of(config, address_of(name, str(tmp_path))) for name in named]
    assert [source.table for source in sources[:2]] == [
        Table(f"table:{n}") for n in ("reviews", "db.reviews")
    ]
    assert all(isinstance(source, FileSource) for source in sources[2:])


def test_the_metastore_is_asked_only_for_names_that_need_it(configure):
    def implementation(table, **spark):
        return configure(spark, table=table).spark.conf.get("spark.sql.catalogImplementation")

    assert implementation("db.reviews") == "hive"
    assert implementation("db.r", conf={"spark.sql.catalogImplementation": "x"}) == "x"
    assert not implementation("ice.db.reviews", conf={"spark.sql.catalog.ice": "x"})
    assert not implementation("parquet.`/a/folder`")
    assert not implementation("db.reviews", master="sc://127.0.0.1")
