"""The neural kinds. Only `words` and `embeddings` can be imported without PyTorch."""

from importlib.util import find_spec

from wmil.errors import SettingsError
from wmil.settings import ModelSettings


def has_neural_extra() -> bool:
    return bool(find_spec("torch") and find_spec("safetensors"))


def require_neural_extra(model: ModelSettings) -> None:
    if model.is_neural and not has_neural_extra():
        raise SettingsError(
            f"The model kind '{model.kind}' needs PyTorch. Install wmil's extra `neural`, here and "
            "on the executors: pip install '.[neural]' in wmil's folder."
        )
