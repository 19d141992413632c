"""Make a featuriser give a row for each passage, and not for each sentence."""

from dataclasses import dataclass

import numpy as np

from wmil.core.arrays import Arrays
from wmil.core.bags import Bags
from wmil.interfaces import Featuriser
from wmil.text.bags import TextBags

_MARK = "by_passage"  # the featurisers of format 1 lack it


@dataclass(frozen=True)
class ByPassage:
    inner: Featuriser

    @property
    def width(self) -> int:
        return self.inner.width

    def transform(self, reviews: TextBags) -> Bags:
        return self.inner.transform(reviews.by_passage)

    def to_arrays(self) -> Arrays:
        return self.inner.to_arrays() | {_MARK: np.array(True)}


def as_stored(featuriser: Featuriser, arrays: Arrays) -> Featuriser:
    """Wrap a featuriser that was read from these arrays, if it was wrapped when they were made."""
    return ByPassage(featuriser) if _MARK in arrays else featuriser
