"""The synthetic sentences of examples.toml, each with the kind of thing that it says."""

import tomllib
from functools import cache
from importlib.resources import files

import numpy as np
import pyarrow as pa


@cache
def examples() -> tuple[pa.Array, np.ndarray]:
    """Return the sentences, and for each the name of its list, such as `requests`."""
    lists = tomllib.loads(files(__package__).joinpath("examples.toml").read_text("utf-8"))
    rows = [(line, name) for name, text in lists.items() for line in text.splitlines()]
    sentences, names = zip(*rows, strict=True)
    return pa.array(sentences), np.array(names)
