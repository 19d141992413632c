"""The optional dependencies, and the message that a user gets when one is missing."""

import shlex
import sys
from importlib.metadata import distribution
from importlib.util import find_spec
from typing import Literal

from wmil.errors import SettingsError

Extra = Literal["neural", "transformer"]

_MODULES: dict[Extra, tuple[str, ...]] = {
    "neural": ("torch", "safetensors"),
    "transformer": ("torch", "transformers"),
}


def has_extra(extra: Extra) -> bool:
    """Tell whether an extra is installed, without importing it."""
    return all(map(find_spec, _MODULES[extra]))


def install_command(extra: Extra | Literal["connect"]) -> str:
    """Return a shell command that adds an extra to the environment in which wmil is running.

    It names the extra's packages and never wmil, which is in no registry: there, that name would
    fetch whatever a stranger has uploaded.
    """
    installed = distribution("wmil")
    requirements = (line.partition(";") for line in installed.requires or ())
    packages = [name.strip() for name, _, marker in requirements if extra in marker]
    # An environment that uv has made has no pip.
    pip = [sys.executable, "-m", "pip", "install"]
    uv = ["uv", "pip", "install", "--python", sys.executable]
    return shlex.join([*(pip if find_spec("pip") else uv), *packages])


def require_extra(extra: Extra, feature: str) -> None:
    """Raise an error that says how to install the extra, if `feature` has to do without it."""
    if not has_extra(extra):
        raise SettingsError(
            f"{feature} needs wmil's extra `{extra}`. Install it here and on the executors: "
            f"{install_command(extra)}"
        )
