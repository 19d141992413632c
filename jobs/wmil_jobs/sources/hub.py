"""Find a pretrained model's files, in a folder or on the Hugging Face hub."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path, PurePosixPath

from wmil.errors import InputMissingError, SettingsError, WmilError
from wmil.kinds import REVISIONS
from wmil_jobs.store.storage import Location

DESCRIPTIONS = ("*.json", "*.txt", "*.model")  # a model's shape, tokeniser and usage
WEIGHTS = ("model*.safetensors",)


def is_folder(source: str) -> bool:
    """Tell a folder from a hub id. The settings have made any folder's path absolute."""
    return source.startswith("/") or "://" in source


@cache  # so that a Python worker fetches a model once, however many tasks it runs
def local_folder(source: str, patterns: tuple[str, ...] = DESCRIPTIONS + WEIGHTS) -> Path:
    """Return a folder on this machine that has the model's files of these patterns."""
    if not is_folder(source):
        from huggingface_hub import snapshot_download

        pinned = REVISIONS.get(source)
        return Path(snapshot_download(source, revision=pinned, allow_patterns=list(patterns)))
    if not (files := Location(source).files()):
        raise FileNotFoundError("there is no such folder, or it is empty")
    if Location(source).is_local:
        return Path(source)
    copy = Path(_copies().name, hashlib.sha256(source.encode()).hexdigest())
    for name in files:
        if any(map(PurePosixPath(name).match, patterns)):
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            (copy / name).write_bytes((Location(source) / name).read_bytes())
    return copy


@cache
def _copies() -> tempfile.TemporaryDirectory[str]:
    """Make the folder for copies from remote storage. It is deleted when the process ends."""
    return tempfile.TemporaryDirectory(prefix="wmil-models-")


@contextmanager
def refusing(setting: str, source: str, wanted: str) -> Iterator[None]:
    """Turn whatever goes wrong with a pretrained model into an error that names its setting."""
    try:
        yield
    except Exception as error:  # the libraries that read a model raise many kinds
        if isinstance(error, WmilError) and not isinstance(error, SettingsError):
            raise
        reason = str(error).strip().partition("\n")[0].rstrip(".")[:300]
        kind = InputMissingError if isinstance(error, OSError) else SettingsError
        raise kind(
            f"Cannot use '{source}' ({reason}). `{setting}` is a folder or a Hugging Face id "
            f"of {wanted}. Without access to the hub, download it elsewhere and name its folder."
        ) from error
