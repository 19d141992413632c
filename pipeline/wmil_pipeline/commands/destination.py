"""Check a file that the user has named for a command to write."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from wmil.errors import SettingsError
from wmil_jobs.config import Config
from wmil_jobs.sources.files import WAREHOUSE_PARTS, find_files, would_read
from wmil_jobs.stages.ingest import was_scheduled
from wmil_jobs.store.layout import Warehouse
from wmil_jobs.store.storage import Location, locate


def require_no_input(file: Location, patterns: Iterable[str | None]) -> None:
    """Refuse a file that one of these paths or globs reads, under any name, or would read."""
    is_there = file.is_local and file.exists()
    for pattern in filter(None, patterns):
        found = find_files(pattern, "-") if is_there and Location(pattern).is_local else []
        is_linked = any(Path(file.uri).samefile(other.location.uri) for other in found)
        if is_linked or would_read(pattern, file):
            raise SettingsError(
                f"wmil reads {pattern}, and so does not write {file}. Name another file or folder."
            )


def destination(output: str | Path, config: Config, settings_file: str) -> Location:
    """Locate a file to write, unless it is input, the settings or a part of the warehouse."""
    file, warehouse = locate(str(output)), Warehouse.of(config)
    root, path = (
        os.path.realpath(at.uri) if at.is_local else at.uri for at in (warehouse.root, file)
    )
    if re.match(re.escape(root) + WAREHOUSE_PARTS, path):
        raise SettingsError(f"{file} is the warehouse's own. Name a file outside {warehouse.root}.")
    given, model = config.input, config.model
    read = [
        given.path,
        given.history,
        config.segment.labels,
        config.codebook.labels,
        locate(settings_file).uri,
    ]
    read += [config.features.source, model.embeddings_file, model.pretrained, config.encoder]
    read += [
        m.get("input") for name, m in warehouse.manifests().items() if not was_scheduled(name, m)
    ]
    require_no_input(file, (path for path in read if path and re.match(r"/|\w+://", path)))
    return file
