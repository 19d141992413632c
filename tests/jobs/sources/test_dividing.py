"""A large file is read by many tasks, with the same result as by one."""

import gzip
import json
from types import SimpleNamespace

import pytest

from tests.jobs.sources.samples import as_csv
from wmil.errors import DataError
from wmil_jobs.sources import file_source
from wmil_jobs.sources.readers import limits
from wmil_jobs.sources.readers.batch import Request

LINES = [json.dumps({"text": f"Café 😀 {'x' * n}"}, ensure_ascii=False) for n in range(12)]
REQUEST = Request(("text",), text=("text",))


@pytest.fixture
def divide(tmp_path, monkeypatch):
    def parts(content, task_bytes):
        monkeypatch.setattr(file_source, "TASK_BYTES", task_bytes)
        (tmp_path / "reviews").write_bytes(content)
        source = file_source.FileSource(str(tmp_path / "reviews"), "/none")
        scan = source.scan(SimpleNamespace(range=lambda *_, **__: None))
        return [part for task in scan.parts_in.args[0] for part in task]

    return parts


def contents(parts):
    batches = [batch for part in parts for batch in part.read(REQUEST)]
    texts = [text for batch in batches if batch.size for text in batch.columns["text"].to_pylist()]
    return texts, [broken.text for batch in batches for broken in batch.broken]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\n\n"])
@pytest.mark.parametrize("task_bytes", [1, 7, 31, 100])
def test_every_line_is_read_once_wherever_the_spans_end(divide, end, task_bytes):
    parts = divide(("\ufeff" + end.join([*LINES, '{"text": "cut', *LINES])).encode(), task_bytes)
    assert len(parts) > 5
    assert contents(parts) == contents([parts[0].whole])
    assert tuple(map(len, contents(parts))) == (24, 1)


@pytest.mark.parametrize(
    "content",
    [
        as_csv().encode(),
        json.dumps(list(map(json.loads, LINES)), indent=1).encode(),
        gzip.compress("\n".join(LINES).encode()),
        "\n".join(LINES).encode("utf-16"),
    ],
    ids=range(4),
)
def test_other_text_stays_whole(divide, content):
    assert len(divide(content, 20)) == 1


def test_an_error_in_a_span_names_the_line_of_the_file(divide, monkeypatch):
    parts = divide("\r\n".join([*LINES, json.dumps({"text": "x" * 99})]).encode(), 50)
    monkeypatch.setattr(limits, "is_too_large", lambda line: len(line) > 99)
    with pytest.raises(DataError, match="line 13 "):
        contents(parts)
