"""What becomes of the files of several attempts at one task. No Spark is needed."""

import pyarrow as pa
import pytest

from wmil.errors import FormatError
from wmil_jobs.config import load_config
from wmil_jobs.stages import Ingest
from wmil_jobs.stages.base import Output, Result, is_intact, numbered_files
from wmil_jobs.store.arrow_files import TaskFile, write_table
from wmil_jobs.store.attempts import Attempt
from wmil_jobs.store.bags import KeyedFiles, KeyRange, part_file
from wmil_jobs.store.integrity import checksum
from wmil_jobs.store.parquet_files import parquet_file
from wmil_jobs.store.storage import Location

ROWS = pa.table({"key": [1, 2, 3, 4]})


@pytest.fixture
def stage(project):
    return Ingest.of(load_config(project.config), "all")


def write_bags(stage, rows, then=lambda: None):
    attempt = Attempt()
    with parquet_file(attempt.own(part_file(stage.folder / "bags", 0)), rows.schema) as writer:
        writer.write_table(rows)
        then()
    return attempt.files


def committed_bags(stage):
    files = KeyedFiles(numbered_files(stage.folder, "bags"), 1, len(ROWS))
    return pa.concat_tables(files.read(KeyRange(0, 1)))


@pytest.mark.parametrize("can_rename", [True, False])
def test_neither_a_short_nor_a_failing_attempt_touches_the_winner(stage, monkeypatch, can_rename):
    (stage.folder / "bags").make_folder()
    monkeypatch.setattr(Location, "can_rename", can_rename)
    winner = write_bags(stage, ROWS)
    write_bags(stage, ROWS[:1])
    with pytest.raises(ZeroDivisionError):
        write_bags(stage, ROWS, then=lambda: 1 / 0)
    stage.commit(Output(Result(), winner), lambda sizes: list(map(checksum, sizes)))
    assert (stage.folder / "bags").children() == winner
    write_bags(stage, ROWS[:2])  # it ends only after the commit
    assert is_intact(stage.folder)
    assert committed_bags(stage) == ROWS


def test_a_missing_file_is_neither_committed_nor_read_as_empty(stage):
    (file,) = write_bags(stage, ROWS)
    stage.commit(Output(Result(), [file]), lambda sizes: list(map(checksum, sizes)))
    file.delete()
    with pytest.raises(FormatError, match="is now missing"):
        committed_bags(stage)
    with pytest.raises(FormatError, match="is now missing"):
        stage.commit(Output(Result(), [file]), lambda sizes: list(map(checksum, sizes)))


def test_files_under_the_names_of_format_1_are_found(stage):
    with parquet_file(stage.folder / "bags/part-00000.parquet", ROWS.schema) as writer:
        writer.write_table(ROWS)
    stage.commit(Output(Result()), lambda sizes: list(map(checksum, sizes)))
    assert committed_bags(stage) == ROWS


def test_a_tasks_file_must_hold_the_rows_that_it_reported(stage):
    sent = TaskFile.write(stage.scratch / "a.arrow", ROWS)
    assert sent.read() == ROWS
    write_table(sent.file, ROWS[:3])
    with pytest.raises(FormatError, match=r"Expected 4 rows in .*, but found 3"):
        sent.read()
    sent.file.delete()
    with pytest.raises(FormatError, match="is now missing"):
        sent.read()
