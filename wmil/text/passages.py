"""Cut sentences into passages, so that praise and complaint in one sentence are read apart."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wmil.core.ragged import nest, offsets_of, owners, positions, unnest
from wmil.text.sentences import SPAN, sentence_texts

_CONTRASTS = (
    "but|although|even though|though|however|whereas|except|pero|aunque|sin embargo|mais|cependant"
    "|aber|jedoch|obwohl|però|porém|maar|ale|lecz|но|однако"
)
_SUBJECTS = "the|our|my|their|i|we|it|they|there|service|food|staff"

# A cut overwrites one character with this mark, so that all offsets stay as they are.
_CUT = "\x1f"
_CHINESE_CONTRASTS = "但|可是|不过|然而"
# One pattern, since each pass over the text takes long. Its groups are what stands before the
# overwritten character (1 and 3) and after it (2, 4 and 5); those that do not match are empty.
_PLACES = (
    rf"(?i)(?:(;|\.\.| [-–—]) | ((?:{_CONTRASTS})[ ,]|and (?:{_SUBJECTS}) )"
    rf"|(,) ((?:yet|while|{_SUBJECTS}) )|[，、；]({_CHINESE_CONTRASTS}))"
)
_MARKED = rf"\1\3{_CUT}\2\4\5"
_NO_CONTRAST_AFTER = r"(?i)\b(?:nothing|anything|everything|help)$"  # as in "nothing but trouble"
_STARTS_WITH_CONTRAST = rf"(?i)^(?:(?:{_CONTRASTS})[ ,]|{_CHINESE_CONTRASTS})"
# The fewest bytes before a cut and after it. "The food | and the wine were good" is one thought.
_SHORTEST_BEFORE_CONTRAST, _SHORTEST_CONTRAST, _SHORTEST = 4, 9, 13


@dataclass(frozen=True)
class Passages:
    """Sentence i has the passages `offsets[i]:offsets[i + 1]`, and always at least one."""

    texts: pa.Array
    starts: np.ndarray  # in characters, from the start of the passage's sentence
    offsets: np.ndarray


def _matches(texts: pa.Array, pattern: str) -> np.ndarray:
    if not len(texts):  # compiling the pattern would be most of the work on a single review
        return np.zeros(0, bool)
    return pc.match_substring_regex(texts, pattern).to_numpy(False)


def cut_passages(sentences: pa.Array) -> Passages:
    """Cut before a word of contrast, at a semicolon or a dash, and between two full clauses."""
    marked = pc.replace_substring_regex(sentences, _PLACES, _MARKED)
    pieces, offsets = unnest(pc.split_pattern(marked, _CUT))
    lengths, sizes = pc.utf8_length(pieces).to_numpy(), pc.binary_length(pieces).to_numpy()
    is_first = positions(offsets) == 0
    is_contrast, is_idiom = np.zeros((2, len(pieces)), bool)
    is_contrast[~is_first] = _matches(pieces.filter(~is_first), _STARTS_WITH_CONTRAST)
    buts = np.flatnonzero(is_contrast)[_matches(pieces.filter(is_contrast), "(?i)^but ")]
    is_idiom[buts] = _matches(pieces.take(buts - 1), _NO_CONTRAST_AFTER)
    is_long_enough = (sizes >= np.where(is_contrast, _SHORTEST_CONTRAST, _SHORTEST)) & (
        np.roll(sizes, 1) >= np.where(is_contrast, _SHORTEST_BEFORE_CONTRAST, _SHORTEST)
    )
    firsts = np.flatnonzero(is_first | (is_long_enough & ~is_idiom))
    lasts = np.append(firsts[1:], len(pieces))[: len(firsts)] - 1

    running = offsets_of(lengths + 1)
    starts = running[:-1] - running[offsets[owners(offsets)]]
    edges = [starts[firsts].astype(np.int32), (starts + lengths)[lasts].astype(np.int32)]
    kept = np.searchsorted(firsts, offsets)
    spans = nest(pa.StructArray.from_arrays(edges, fields=list(SPAN)), kept)
    return Passages(sentence_texts(sentences, spans)[0], starts[firsts], kept)


def without_connectives(passages: pa.ChunkedArray) -> pa.ChunkedArray:
    """Trim the word and the marks that tie each passage to its neighbours, so it can be quoted."""
    ties = rf"(?i)^(?:{_CONTRASTS}|and|yet|while)[ ,]+|[ ,;–—-]+$"
    return pc.replace_substring_regex(passages, ties, "")
