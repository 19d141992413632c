"""Luigi's scheduler and worker for a `wmil` command, whatever the site's `luigi.cfg` says.

That file is written for long-lived workers. Here its `keep_alive` would make a failed run wait for
ever with the warehouse locked, a short `retry_delay` would repeat the failed task without end, and
`force_multiprocessing` would run tasks in child processes, which hold neither the lock nor Spark.
"""

import luigi
from luigi.scheduler import Scheduler
from luigi.worker import Worker

_NEVER = 10**9  # seconds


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


def build_once(task: luigi.Task) -> bool:
    """Run a task and those that it requires, each at most once. Return whether all succeeded."""
    result = luigi.build(
        [task],
        _OneAttemptInThisProcess(),
        detailed_summary=True,
        local_scheduler=True,
        parallel_scheduling=False,
    )
    return bool(result.status == luigi.LuigiStatusCode.SUCCESS)
