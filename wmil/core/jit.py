"""The decorator that every compiled function of the library uses."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from numba import njit
from numba.extending import is_jitted


def compiled(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile a function with numba, and cache the machine code where a cache can be written.

    In a read-only image `njit(cache=True)` raises at import. There, each process compiles anew.

    Parameters
    ----------
    function
        The function to compile. Leave it out to give options: `@compiled(inline="always")`.
    options
        Options of `numba.njit`, other than `cache` and `nogil`.
    """
    if function is None:
        return partial(compiled, **options)
    try:
        cached = njit(cache=True, nogil=True, **options)(function)
        if is_jitted(cached):  # for a module in a zip file, numba does not try its folder first
            folder = Path(str(cached.stats.cache_path))
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
    except (RuntimeError, OSError):
        return njit(nogil=True, **options)(function)
    return cached
