"""`wmil forget` and `wmil drop`: take reviews, or whole batches, out of the warehouse."""

from functools import partial

from wmil.errors import InputMissingError, SettingsError
from wmil.settings import suggestion
from wmil.tables.schemas import TABLES
from wmil_jobs.config import Config, load_config
from wmil_jobs.observe import Goal
from wmil_jobs.registry import erasure
from wmil_jobs.registry.deliveries import note_dropped
from wmil_jobs.registry.snapshot import Snapshot
from wmil_jobs.stages import Ingest
from wmil_jobs.stages.ingest import is_scheduled
from wmil_jobs.store.layout import Warehouse
from wmil_jobs.store.ownership import remove
from wmil_pipeline import report
from wmil_pipeline.findings import digest
from wmil_pipeline.findings.extract.store import folder_of
from wmil_pipeline.runners.invocation import Run, running


def _existing_warehouse(config: Config) -> Warehouse:
    if not (warehouse := Warehouse.of(config)).exists():
        raise InputMissingError(f"{warehouse.root} is no warehouse yet. Check `output.path`.")
    return warehouse


def _renew_what_follows(run: Run, path: str, has_report: bool) -> None:
    """Bring the report, the findings and the catalog in line with the tables."""
    config = run.config
    snapshot = Snapshot.of(Warehouse.of(config))
    if snapshot.counted:
        is_wanted = has_report and snapshot.model_card
        digest.refresh(
            snapshot, partial(report.write, snapshot, config, path) if is_wanted else None
        )
    run.reach(Goal(config)).raise_first()


def forget(path: str, ids: list[str], verbose: bool) -> None:
    config, ids = load_config(path), list(dict.fromkeys(each.strip() for each in ids))
    warehouse = _existing_warehouse(config)
    with running(config, path, "forget", verbose) as this:
        has_report = warehouse.report_stamp.exists() and warehouse.report.exists()
        erased = erasure.forget(warehouse, ids, config.input.id)
        _renew_what_follows(this, path, has_report)
    print(f"Erased for good, from these batches: {', '.join(erased.batches) or 'none was left'}.")
    if erased.namesakes:
        print(f"Other reviews with such an id stay in batches of `wmil score`: {erased.namesakes}.")
    retraining = "`wmil train`" if config.input.is_dated else "that run"
    print(
        "The next `wmil run` reads their input again, and leaves them out. A model keeps no "
        f"review, but keeps what it learned until {retraining} makes a new one."
    )
    if config.output.format != "parquet":
        print(f"The history of {config.output.catalog} keeps them until you expire it.")


def drop(path: str, batches: list[str], verbose: bool) -> None:
    config = load_config(path)
    warehouse = _existing_warehouse(config)
    with running(config, path, "drop", verbose) as this:
        known = warehouse.batches()
        for batch in batches:
            if batch not in known:
                hint = suggestion(batch, known) if len(known) < 20 else "`wmil status` lists them."
                raise SettingsError(f"No batch is called '{batch}'; {hint}")
            if is_scheduled(config, batch) and (ingest := Ingest.of(config, batch)).source.exists():
                raise SettingsError(
                    f"The next run would make the batch {batch} again. Remove its input first: "
                    f"{ingest.path}."
                )
        has_report = warehouse.report_stamp.exists() and warehouse.report.exists()
        erasure.discard_quotes(warehouse)
        remove(warehouse, folder_of(warehouse))
        note_dropped(config, batches)
        for batch in batches:
            # The manifest goes last: after a kill the batch shows as damaged, and counts no more.
            for folder in (
                warehouse.work / "ingest" / batch,
                *(warehouse.table(t, batch) for t in TABLES),
            ):
                remove(warehouse, folder)
            warehouse.manifest_file(batch).delete()
        erasure.discard_quotes_of_missing_reviews(warehouse)
        _renew_what_follows(this, path, has_report)
    print(f"Dropped {', '.join(batches)}.")
