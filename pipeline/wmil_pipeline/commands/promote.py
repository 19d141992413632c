"""`wmil promote`: let the newest model serve, although it rates worse than the current one."""

from wmil_jobs.config import load_config
from wmil_jobs.observe import Goal
from wmil_jobs.registry.models import Registry
from wmil_pipeline.runners.invocation import running


def promote(path: str) -> None:
    config = load_config(path)
    with running(config, path, "promote") as this:
        entry = Registry(config).promote_latest()
        this.reach(Goal(config)).raise_first()
        this.facts["models"] = [entry.model_dump(mode="json")]
    print(f"Model {entry.model_id} serves the days that are not scored yet.")
    print("`wmil run --rescore` gives it the earlier days too.")
