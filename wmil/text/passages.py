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

# A rule overwrites one character with this mark, so that all offsets stay as they are.
_CUT = "\x1f"
_RULES = (
    (rf"(?i) ((?:{_CONTRASTS})[ ,]|and (?:{_SUBJECTS}) )", rf"{_CUT}\1"),
    (rf"(?i)\b(nothing|anything|everything|help){_CUT}(but )", r"\1 \2"),  # no contrasts
    (rf"(?i), ((?:yet|while|{_SUBJECTS}) )", rf",{_CUT}\1"),
    (r"(;|\.\.| [-–—]) ", rf"\1{_CUT}"),
    (r"[，、；](但|可是|不过|然而)", rf"{_CUT}\1"),
)
_STARTS_WITH_CONTRAST = rf"(?i)^(?:(?:{_CONTRASTS})[ ,]|但|可是|不过|然而)"
# The fewest bytes before a cut and after it. "The food | and the wine were good" is one thought.
_SHORTEST_BEFORE_CONTRAST, _SHORTEST_CONTRAST, _SHORTEST = 4, 9, 13


@dataclass(frozen=True)
class Passages:
    """Sentence i has the passages `offsets[i]:offsets[i + 1]`, and always at least one."""

    texts: pa.Array
    starts: np.ndarray  # in characters, from the start of the passage's sentence
    offsets: np.ndarray


def cut_passages(sentences: pa.Array) -> Passages:
    """Cut before a word of contrast, at a semicolon or a dash, and between two full clauses."""
    marked = sentences
    for pattern, replacement in _RULES:
        marked = pc.replace_substring_regex(marked, pattern, replacement)
    pieces, offsets = unnest(pc.split_pattern(marked, _CUT))
    lengths, sizes = pc.utf8_length(pieces).to_numpy(), pc.binary_length(pieces).to_numpy()
    is_contrast = pc.match_substring_regex(pieces, _STARTS_WITH_CONTRAST).to_numpy(False)
    is_long_enough = (sizes >= np.where(is_contrast, _SHORTEST_CONTRAST, _SHORTEST)) & (
        np.roll(sizes, 1) >= np.where(is_contrast, _SHORTEST_BEFORE_CONTRAST, _SHORTEST)
    )
    is_first = positions(offsets) == 0
    firsts = np.flatnonzero(is_first | is_long_enough)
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
