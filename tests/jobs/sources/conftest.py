import pytest

from tests.jobs.sources.samples import ingest


@pytest.fixture
def load(tmp_path):
    def write_and_ingest(content, name="reviews.csv", **given):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return ingest(tmp_path / name, **given)

    return write_and_ingest
