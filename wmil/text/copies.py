"""Find the reviews that are copies or near copies of others, by locality-sensitive hashing.

A text gets a *sketch* of a few hashes, which depend on it alone. Texts that share one are copies:

- The first hashes all its words. A short text has no sketch, since two people may write the same.
- The others are the bands of a MinHash of its runs of three words. If two texts share the part J of
  their runs, they share a band with probability 1 − (1 − J^ROWS)^BANDS: 97% at 0.9, 1% at 0.5.
"""

import numpy as np
import pyarrow as pa

from wmil.core.jit import compiled
from wmil.core.ragged import contiguous, nest, offsets_of
from wmil.text.hashing import FNV_START, pair_hash
from wmil.text.tokens import tokenise

MIN_TOKENS = 14
LONG_TOKENS = 30  # shorter texts may differ in just a word by chance
BANDS, ROWS = 8, 10
_FACTORS = np.random.default_rng(0).integers(2**32, size=BANDS * ROWS, dtype=np.uint32) | 1


@compiled
def _sketch(hashes: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The lowest bit of a hash says that two texts are too few to share it."""
    sketches = np.full((len(starts), 1 + BANDS), FNV_START)
    for text in range(len(starts)):
        own, least = hashes[starts[text] : ends[text]], np.full(len(_FACTORS), 2**32 - 1, np.uint32)
        for token in own:
            sketches[text, 0] = pair_hash(sketches[text, 0], token)
        for at in range(len(own) - 2):
            run = np.uint32(pair_hash(pair_hash(own[at], own[at + 1]), own[at + 2]))
            for row in range(len(least)):
                least[row] = min(least[row], np.uint32(run * _FACTORS[row]))
        for row in range(len(least)):
            band = 1 + row // ROWS
            sketches[text, band] = pair_hash(sketches[text, band], np.uint64(least[row]))
        sketches[text] <<= np.uint64(1)
        sketches[text, 1:] |= np.uint64(len(own) < LONG_TOKENS)
    return sketches


def sketches_of(texts: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Return each text's sketch, as a list of hashes."""
    tokens = tokenise(contiguous(texts).cast(pa.string()))
    is_long = np.diff(tokens.offsets) >= MIN_TOKENS
    found = _sketch(tokens.hashes, tokens.offsets[:-1][is_long], tokens.offsets[1:][is_long])
    return nest(pa.array(found.ravel()), offsets_of(is_long * (1 + BANDS)))
