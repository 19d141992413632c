"""Learn from star ratings which sentence caused which rating.

The names exported here are the public Python interface. They load on first use, so that the
command line starts without numba or scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wmil.errors import WmilError
    from wmil.estimators.ap_weights import APWeights
    from wmil.estimators.sgd_weights import SGDWeights
    from wmil.model import Model
    from wmil.model_folder import load
    from wmil.tables.analysis import Analysis

__all__ = ["APWeights", "Analysis", "Model", "SGDWeights", "WmilError", "load"]

_HOMES = {
    "APWeights": "wmil.estimators.ap_weights",
    "Analysis": "wmil.tables.analysis",
    "Model": "wmil.model",
    "SGDWeights": "wmil.estimators.sgd_weights",
    "WmilError": "wmil.errors",
    "load": "wmil.model_folder",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'wmil' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
