"""Find the batches whose sentences the first release cut in the wrong places, and have them redone.

That release added up the lengths of the sentences that sentencex returned. sentencex leaves out the
blank lines of a text over 10 KiB, so after such a review every cut of its block was shifted. No
other batch is affected, and so the reviews are searched once, instead of redoing every warehouse.
"""

from collections.abc import Iterable

import pyarrow as pa

from wmil_jobs.warehouse.layout import Warehouse
from wmil_jobs.warehouse.storage import Location

_LONGEST_SAFE_BYTES = 10 * 1024 - 1  # the release added a line break to each review
_BLANK_LINE = r"\n\r*\n"
_MARK = "has_shifted_sentences"  # in the manifest of a batch, until it is published again


def _holds_shifting_review(files: Iterable[Location]) -> bool:
    # Imported late, since they are slow to import and a warehouse is searched only once.
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    for file in files:
        try:
            with file.open() as stream:
                for reviews in pq.ParquetFile(stream).iter_batches(4096, columns=["text"]):
                    text = reviews["text"]
                    long = text.filter(pc.greater(pc.binary_length(text), _LONGEST_SAFE_BYTES))
                    if pc.any(pc.match_substring_regex(long, _BLANK_LINE)).as_py():
                        return True
        except pa.ArrowInvalid:  # a damaged file is made again anyway
            continue
    return False


def _parquet_files(folder: Location) -> list[Location]:
    return [folder / name for name in folder.files() if name.endswith(".parquet")]


def shifted_batches(warehouse: Warehouse) -> set[str]:
    """Name the published batches that hold shifted sentences. This writes nothing."""
    if warehouse.are_sentences_checked():
        return {name for name, manifest in warehouse.manifests().items() if _MARK in manifest}
    return {
        name
        for name in warehouse.batches()
        if _holds_shifting_review(_parquet_files(warehouse.table("reviews", name)))
    }


def invalidate_shifted_work(warehouse: Warehouse) -> None:
    """Make the affected batches out of date, once for a warehouse. Their tables stay readable."""
    if warehouse.are_sentences_checked():
        return
    for name in shifted_batches(warehouse):
        if manifest := warehouse.manifest(name):
            warehouse.manifest_file(name).write_json(manifest | {"key": None, _MARK: True})
    for batch in (warehouse.work / "ingest").children():
        for ingested in batch.children():
            if _holds_shifting_review(_parquet_files(ingested / "bags")):
                ingested.delete()
    warehouse.write_marker()
