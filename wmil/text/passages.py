"""Cut sentences into passages, so that praise and complaint in one sentence are read apart."""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wmil.core.ragged import offsets_of, owners, substrings, utf8_bytes
from wmil.text.trie import Trie

_CONTRASTS = (
    "but|although|even though|though|however|whereas|except|pero|aunque|sin embargo|mais|cependant"
    "|aber|jedoch|obwohl|però|porém|maar|ale|lecz|но|однако"
)
_CHINESE_CONTRASTS = "但|可是|不过|然而"
_SUBJECTS = "the|our|my|their|i|we|it|they|there|service|food|staff"
_PAUSES = (";", "..", " -", " –", " —")
_IDIOMS = np.array([b"nothing", b"anything", b"everything", b"help"])  # as in "nothing but trouble"

# How a passage starts: as its sentence does, as a further clause, or with a word of contrast.
_FIRST, _CLAUSE, _CONTRAST, _BUT = range(4)
# By those kinds, the fewest bytes before a cut and after it. "The food | and the wine were good" is
# one thought.
_SHORTEST_BEFORE, _SHORTEST = np.array([[0, 13, 4, 4], [0, 13, 9, 9]])


@dataclass(frozen=True)
class Passages:
    """Sentence i has the passages `offsets[i]:offsets[i + 1]`, and always at least one."""

    texts: pa.Array
    starts: np.ndarray  # in characters, from the start of the passage's sentence
    offsets: np.ndarray


@cache
def _cues() -> tuple[Trie, np.ndarray]:
    """Return the phrases that hold a cut, and for each where its gap starts and ends, and its kind.

    The gap is the one character that belongs to neither passage.
    """
    subjects = _SUBJECTS.split("|")
    cues = [(pause, " ", "", _CLAUSE) for pause in _PAUSES]
    cues += [("", " ", f"and {subject} ", _CLAUSE) for subject in subjects]
    cues += [(",", " ", f"{word} ", _CLAUSE) for word in ("yet", "while", *subjects)]
    for pause, word, end in product(("", *_PAUSES), _CONTRASTS.split("|"), " ,"):
        cues.append((pause, " ", word + end, _BUT if word + end == "but " else _CONTRAST))
    for gap, word in product("，、；", _CHINESE_CONTRASTS.split("|")):
        cues.append(("", gap, word, _CONTRAST))
    gaps = [(len(lead.encode()), len((lead + gap).encode()), kind) for lead, gap, _, kind in cues]
    return Trie.of(["".join(cue[:3]) for cue in cues]), np.array(gaps)


def _ends_in_idiom(data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    last_bytes = np.maximum(ends[:, None] + np.arange(-_IDIOMS.itemsize, 0), starts[:, None])
    in_lower_case = data[last_bytes] | 0x20
    return np.any(np.strings.endswith(in_lower_case.view(_IDIOMS.dtype), _IDIOMS), axis=1)


def cut_passages(sentences: pa.Array) -> Passages:
    """Cut before a word of contrast, at a semicolon or a dash, and between two full clauses."""
    data, bounds = utf8_bytes(sentences)
    trie, gaps = _cues()
    at, cue = trie.find(data, bounds)
    # The pieces are the sentences' beginnings and what follows each gap, in the order of the text.
    places = np.searchsorted(at, bounds)
    starts = np.insert(at + gaps[cue, 1], places[:-1], bounds[:-1])
    ends = np.insert(at + gaps[cue, 0], places[1:], bounds[1:])
    kinds = np.insert(gaps[cue, 2], places[:-1], _FIRST)
    sizes = ends - starts
    is_kept = sizes >= _SHORTEST[kinds]
    is_kept[1:] &= sizes[:-1] >= _SHORTEST_BEFORE[kinds[1:]]
    buts = np.flatnonzero(kinds == _BUT)
    is_kept[buts] &= ~_ends_in_idiom(data, starts[buts - 1], ends[buts - 1])

    firsts = np.flatnonzero(is_kept)
    lasts = np.append(firsts[1:], len(sizes))[: len(firsts)] - 1
    texts = substrings(data, np.column_stack([starts[firsts], ends[lasts]]).ravel())
    offsets = np.append(np.flatnonzero(kinds[firsts] == _FIRST), len(firsts))
    running = offsets_of(pc.utf8_length(texts).to_numpy() + 1)
    return Passages(texts, running[:-1] - running[offsets[owners(offsets)]], offsets)


def without_connectives(passages: pa.ChunkedArray) -> pa.ChunkedArray:
    """Trim the word and the marks that tie each passage to its neighbours, so it can be quoted."""
    ties = rf"(?i)^(?:{_CONTRASTS}|and|yet|while)[ ,]+|[ ,;–—-]+$"
    return pc.replace_substring_regex(passages, ties, "")
