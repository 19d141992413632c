"""Look at all days at once, before asking about each of them."""

from collections.abc import Iterator
from contextlib import contextmanager

from wmil_jobs.config import Config
from wmil_jobs.sources import source_of
from wmil_jobs.store import index
from wmil_jobs.store.cache import caching
from wmil_jobs.store.layout import Warehouse


@contextmanager
def prefetched(config: Config) -> Iterator[None]:
    """List the input, the ingested reviews and the tables, and read the index of manifests.

    In the block, `Ingest.is_done` and `is_published` then cost no request per batch. It must not
    run a Spark job; see `caching`.
    """
    warehouse = Warehouse.of(config)
    with caching():
        if config.input.is_dated and not config.input.where:  # a table has no listing
            source_of(config).days()
        warehouse.list_tables()
        warehouse.models.files()
        index.recall(warehouse.root, index.PUBLISHED, index.INGESTED)
        yield
