"""Run the stages that are not done yet: one, or many batches of one kind in a single Spark job."""

import logging
from collections.abc import Sequence

from wmil.errors import DataError, FormatError, WarehouseBusyError
from wmil_jobs.stages import Ingest, Stage
from wmil_jobs.store.cache import caching
from wmil_jobs.store.storage import in_parallel
from wmil_pipeline.runners import context

BATCHES_PER_JOB = 400  # a stopped run loses the work of one job, and a command line has a limit

logger = logging.getLogger("wmil")


def _run(stages: Sequence[Stage]) -> None:
    with caching():
        stages[0].check_settings()
        in_parallel(lambda stage: stage.check_input(), stages)
    context.current().run(*stages)


def _uncommitted(stages: Sequence[Stage]) -> list[list[Stage]]:
    """List the stages that must run, divided into jobs.

    Luigi may have scheduled one needlessly: a key is known only after ingestion, and new files can
    turn out to hold the same reviews.
    """
    with caching():
        wanted = [stage for stage in stages if not stage.is_committed()]
    return [wanted[at : at + BATCHES_PER_JOB] for at in range(0, len(wanted), BATCHES_PER_JOB)]


def make(*stages: Stage) -> None:
    """Bring all the stages about, and raise if one fails or its output is unfit for use."""
    for job in _uncommitted(stages):
        _run(job)
    for stage in stages:
        if fault := stage.fault():
            raise DataError(fault)


def _run_around_faults(stages: Sequence[Stage]) -> None:
    try:
        _run(stages)
    except WarehouseBusyError:
        raise
    except Exception as error:  # a batch that stays undone meets it again alone, and reports it
        logger.info("A job of %d batches failed: %s", len(stages), error)
        is_of_one_batch = isinstance(error, DataError | FormatError)
        if is_of_one_batch and (half := len(stages) // 2):
            _run_around_faults(stages[:half])
            _run_around_faults(stages[half:])


def make_the_sound_ones(stages: Sequence[Stage]) -> None:
    """Like `make`, but leave batches undone if they fail. Faulty ones are found by halving."""
    for job in _uncommitted(stages):
        _run_around_faults(job)


def check_overlap(batches: Sequence[Ingest]) -> None:
    """Raise if these ingested batches would make any review count twice, or not at all."""
    if batches:
        # Imported late, since a run with nothing to do does not need it.
        from wmil_jobs.registry.overlap import require_counted_once

        require_counted_once(batches)
