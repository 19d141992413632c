"""Bring many days up to date, with a few Spark jobs instead of two for each day."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import dropwhile

from wmil_jobs.config import Config
from wmil_jobs.registry import publishing
from wmil_jobs.registry.models import Registry
from wmil_jobs.registry.prefetching import prefetched
from wmil_jobs.stages import Ingest, Score
from wmil_jobs.stages.base import is_intact
from wmil_jobs.store.cache import caching
from wmil_pipeline.making import check_overlap, make_the_sound_ones
from wmil_pipeline.tasks import Tables

SURVEYED_FROM = 8  # for fewer days, asking about each takes fewer requests than listing them all


def _names(stages: list[Score]) -> set[str]:
    return {stage.batch_name for stage in stages}


@dataclass
class Backfill:
    """Ingests and scores days together, and leaves to Luigi those that need more.

    Those are the first day, which may need a model, each day on which a retraining is due, and
    any day that fails here, so that its own task reports why.
    """

    config: Config
    has_worked: bool = False

    def left_to_luigi(self, tasks: Sequence[Tables]) -> Iterator[Tables]:
        """Yield tasks in order. The caller must run each before it asks for the next."""
        waiting = deque(tasks)
        while waiting:
            yield waiting.popleft()
            registry, stretch = Registry(self.config), []
            if waiting and registry.is_published():
                while waiting and not registry.retraining_due(waiting[0].date):
                    stretch.append(waiting.popleft())
                undone, later = self._do_together(registry, stretch)
                waiting.extendleft(reversed(later))
                yield from undone

    def _do_together(
        self, registry: Registry, tasks: list[Tables]
    ) -> tuple[list[Tables], list[Tables]]:
        """Ingest, score and publish the outdated days.

        Return those that failed, and those from the day on which the reviews outgrow the model.
        """
        is_whole = cache(is_intact)

        def scoring(task: Tables) -> Score:
            model = registry.stored(registry.model_for(task.batch, task.rescore))
            return Score(self.config, Ingest.of(self.config, task.batch), model)

        with prefetched(self.config) if len(tasks) >= SURVEYED_FROM else caching():
            outdated = {
                task: stage
                for task, stage in zip(tasks, map(scoring, tasks), strict=True)
                if not (is_whole(stage.model) and publishing.is_published(stage))
            }
        if len(outdated) < 2:
            return list(outdated), []
        make_the_sound_ones([stage.ingest for stage in outdated.values()])
        ready = [s for s in outdated.values() if is_whole(s.model) and s.ingest.is_done()]
        incoming = {stage.batch_name: stage.ingest.result.reviews for stage in ready}
        later = list(
            dropwhile(lambda task: not registry.retraining_due(task.date, incoming), outdated)
        )
        postponed = {task.batch for task in later}
        ready = [stage for stage in ready if stage.batch_name not in postponed]
        # New files may have turned out to hold the reviews that are published already.
        changed = [stage for stage in ready if not publishing.is_published(stage)]
        check_overlap([stage.ingest for stage in changed])
        make_the_sound_ones(changed)
        scored = [stage for stage in changed if stage.is_committed()]
        registry.assign_days({stage.batch_name: stage.model_id for stage in scored})
        publishing.publish_batch(*scored)
        self.has_worked = True
        done = (_names(ready) - _names(changed)) | _names(scored)
        return [task for task in outdated if task.batch not in done | postponed], later
