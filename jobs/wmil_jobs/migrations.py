"""Bring a warehouse of format 1 to format 2, by having wrong work done again.

Tables and models stay as they are, and stay readable.

- The first release added up the lengths of the sentences that sentencex returned. sentencex leaves
  out the blank lines of a text over 10 KiB, so after such a review every cut of its block was
  shifted. No other batch is affected, and so the reviews are searched once.
- Of a repeated id, ingestion kept the first version, even where a later one had a later date.
- The intermediate work of training held contact details, which a new model would have taken over.
- A taught model's settings were hashed otherwise. It is adopted, and not trained again.
"""

from collections.abc import Iterable
from contextlib import suppress

from wmil.errors import FormatError
from wmil.settings import ModelSpec
from wmil_jobs.config import Config
from wmil_jobs.registry.published_ledger import publish_ledger
from wmil_jobs.stages import Ingest, Segment
from wmil_jobs.stages.ingest import UNDATED
from wmil_jobs.store.layout import FORMAT_VERSION, MANIFEST, Warehouse, read_manifest
from wmil_jobs.store.ledger import Ledger
from wmil_jobs.store.ownership import remove
from wmil_jobs.store.storage import Location

_LONGEST_SAFE_BYTES = 10 * 1024 - 1  # the release added a line break to each review
_BLANK_LINE = r"\n\r*\n"
_TRAINING_WORK = ("vocabulary", "features", "train", "teacher-features", "teacher", "teach")
_MARK = "has_shifted_sentences"  # in the manifest of a batch, until it is published again


def _holds_shifting_review(files: Iterable[Location]) -> bool:
    # Imported late, since they are slow to import and a warehouse is searched only once.
    import pyarrow.compute as pc

    from wmil_jobs.store.parquet_files import read_in_pieces

    for file in files:
        with suppress(FormatError):  # a damaged file is made again anyway
            for text in (reviews["text"] for reviews in read_in_pieces(file, ["text"])):
                long = text.filter(pc.greater(pc.binary_length(text), _LONGEST_SAFE_BYTES))
                if pc.any(pc.match_substring_regex(long, _BLANK_LINE)).as_py():
                    return True
    return False


def _parquet_files(folder: Location) -> list[Location]:
    return [folder / name for name in folder.files() if name.endswith(".parquet")]


def _are_sentences_checked(warehouse: Warehouse) -> bool:
    marker = read_manifest(warehouse.marker) or {}
    return bool(marker.get("format_version", 1) > 1 or marker.get("sentences_checked"))


def shifted_batches(warehouse: Warehouse) -> set[str]:
    """Name the published batches that hold shifted sentences. This writes nothing."""
    if _are_sentences_checked(warehouse):
        return {name for name, manifest in warehouse.manifests().items() if _MARK in manifest}
    return {
        name
        for name in warehouse.batches()
        if _holds_shifting_review(_parquet_files(warehouse.table("reviews", name)))
    }


def _adopt_taught_model(config: Config, warehouse: Warehouse) -> None:
    """Give the model of undated input today's recipe, if these settings and labels made it."""
    ledger, manifest = Ledger.read(warehouse), warehouse.manifest(UNDATED)
    if not (manifest and (entry := ledger.entry(manifest["model_id"]))):
        return
    card_file = warehouse.models / entry.model_id / "model/model.json"
    card, ingest = read_manifest(card_file), Ingest.of(config, UNDATED)
    vars(ingest)["key"] = manifest.get("ingest_key", "")  # as it was read then
    training = Segment(config).reading((ingest,))
    if (
        card
        and ingest.is_committed()
        and ModelSpec.model_validate(card["settings"] | {"topics": config.topics}) == config.spec
        and all(file.info().mtime_ns < card_file.info().mtime_ns for file in training.label_files)
    ):
        entry.recipe = training.recipe
        publish_ledger(warehouse, ledger)


def migrate(config: Config) -> None:
    """Upgrade the warehouse, if it needs that. The caller holds the lock."""
    warehouse = Warehouse.of(config)
    if (read_manifest(warehouse.marker) or {}).get("format_version") == FORMAT_VERSION:
        return
    if config.model.teacher:
        _adopt_taught_model(config, warehouse)
    may_be_shifted = not _are_sentences_checked(warehouse)
    for name in shifted_batches(warehouse):
        if manifest := warehouse.manifest(name):
            warehouse.manifest_file(name).write_json(manifest | {"key": None, _MARK: True})
    for batch in (warehouse.work / "ingest").children():
        for ingested in batch.children():
            stats = (read_manifest(ingested / MANIFEST) or {}).get("stats", {})
            if "repeated id" in stats.get("rejects", ()) or (
                may_be_shifted and _holds_shifting_review(_parquet_files(ingested / "bags"))
            ):
                remove(warehouse, ingested)
    for stage in _TRAINING_WORK:
        remove(warehouse, warehouse.work / stage)
    warehouse.marker.write_json({"format_version": FORMAT_VERSION})
