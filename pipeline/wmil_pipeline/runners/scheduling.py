"""Luigi's scheduler and worker for a `wmil` command, whatever the site's `luigi.cfg` says.

That file is written for long-lived workers. Here its `keep_alive` would make a failed run wait for
ever with the warehouse locked, a short `retry_delay` would repeat the failed task without end, and
`force_multiprocessing` would run tasks in child processes, which hold neither the lock nor Spark.
"""

import uuid
from collections.abc import Callable
from typing import Any, TypeVar, cast

import luigi
from luigi.scheduler import Scheduler
from luigi.worker import Worker

from wmil.errors import WmilError

_NEVER = 10**9  # seconds

T = TypeVar("T")


class _OneAttemptInThisProcess:
    """The factory that `luigi.build` asks for its scheduler and its worker."""

    def create_local_scheduler(self) -> Scheduler:
        return Scheduler(
            prune_on_get_work=True,
            record_task_history=False,
            retry_delay=_NEVER,
            worker_disconnect_delay=_NEVER,
            batch_emails=False,
        )

    def create_worker(self, scheduler: Scheduler, **_ignored: object) -> Worker:
        return Worker(
            scheduler,
            worker_processes=1,
            keep_alive=False,
            force_multiprocessing=False,
            timeout=0,
            task_limit=None,
            retry_external_tasks=False,
            cache_task_completion=False,
            check_complete_on_run=False,
        )


class _Command(luigi.Task):
    """The work of one `wmil` command. It is complete once it has run."""

    task_namespace = "wmil"
    invocation = luigi.Parameter()
    work: Callable[[], Any]
    result: Any = None
    error: BaseException | None = None

    def complete(self) -> bool:
        return self.result is not None

    def run(self) -> None:
        self.result = self.work()

    def on_failure(self, exception: BaseException) -> str:
        self.error = exception
        return str(exception)


def run_as_task(work: Callable[[], T]) -> T:
    """Have Luigi run a function once. Luigi only logs a task's error; this raises it."""
    task = _Command.from_str_params({"invocation": uuid.uuid4().hex})
    task.work = work
    luigi.build([task], _OneAttemptInThisProcess(), local_scheduler=True, parallel_scheduling=False)
    if task.result is None:
        raise task.error or WmilError("Luigi did not run the command's task; its log says why.")
    return cast(T, task.result)
