"""Become the one writer of a warehouse."""

from wmil_jobs.config import Config
from wmil_jobs.migrations import migrate
from wmil_jobs.registry.corpus import claim
from wmil_jobs.store.integrity import invalidate_corrupt
from wmil_jobs.store.layout import Warehouse


def prepare_to_write(config: Config, settings_file: str | None) -> None:
    """Check that the warehouse is these settings', and put right what earlier runs have left.

    The caller holds the lock. `settings_file` is None where the warehouse is not the settings' own.
    """
    warehouse = Warehouse.of(config)
    if settings_file:
        claim(config, settings_file)
    migrate(config)
    invalidate_corrupt(warehouse)
    if warehouse.erasing.exists():
        from wmil_jobs.registry.erasure import finish_erasing  # slow to import

        finish_erasing(warehouse)
