"""The optional dependencies, and the message that a user gets when one is missing."""

from importlib.util import find_spec
from typing import Literal

from wmil.errors import SettingsError

Extra = Literal["encoder", "neural", "transformer"]

_MODULES: dict[Extra, tuple[str, ...]] = {
    "encoder": ("onnxruntime", "tokenizers", "huggingface_hub"),
    "neural": ("torch", "safetensors"),
    "transformer": ("torch", "transformers"),
}


def has_extra(extra: Extra) -> bool:
    """Tell whether an extra is installed, without importing it."""
    return all(map(find_spec, _MODULES[extra]))


def require_extra(extra: Extra, feature: str) -> None:
    """Raise an error that says how to install the extra, if `feature` has to do without it."""
    if not has_extra(extra):
        raise SettingsError(
            f"{feature} needs wmil's extra `{extra}`. Install it here and on the executors: "
            f"pip install '.[{extra}]' in wmil's folder."
        )
