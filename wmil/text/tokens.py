"""Sentences to hashed tokens, in compiled code.

A token is a run of letters and digits, or one symbol, or one character of a script that is
written without spaces. Pairs of such characters then play the part of words.
"""

import unicodedata
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wmil.core.jit import compiled
from wmil.core.ragged import offsets_of, substrings, utf8_bytes
from wmil.text.hashing import FNV_PRIME, FNV_START, pair_hash, scramble

_SEPARATOR, _LETTER, _ALONE, _MARK, _SKIPPED, _AFTER_WORD = range(6)

_APOSTROPHE = ord("'")
_CLITICS = tuple(map(int.from_bytes, [b"n't", b"'s", b"'m", b"'d", b"'re", b"'ve", b"'ll"]))

_UNSPACED_SCRIPTS = [
    (0x0E00, 0x0FFF),  # Thai, Lao, Tibetan
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x3040, 0x30FF),  # kana
    (0x3400, 0x9FFF),  # Han
    (0xF900, 0xFAFF),  # Han
]


@cache
def _character_classes() -> np.ndarray:
    """Return the class of each code point. The last entry serves all higher ones, which are Han."""
    categories = np.array(list(map(unicodedata.category, map(chr, range(0x20001)))))
    major = categories.astype("U1")
    classes = np.where(np.isin(major, ["L", "N"]), _LETTER, _SEPARATOR).astype(np.uint8)
    for first, last in [*_UNSPACED_SCRIPTS, (0x20000, 0x20000)]:
        block = classes[first : last + 1]
        block[block == _LETTER] = _ALONE
    classes[np.isin(categories, ["Sc", "So"])] = _ALONE  # currency signs, emoji
    classes[major == "M"] = _MARK
    classes[[ord(char) for char in "'’\u00ad\u200c\u200d\ufe0f"]] = _SKIPPED
    classes[[ord(char) for char in "!?"]] = _AFTER_WORD
    return classes


@compiled(inline="always")
def _decode(data: np.ndarray, at: int) -> tuple[int, int]:
    """Return the code point that starts at a byte of valid UTF-8, and its length in bytes."""
    lead = np.int64(data[at])
    if lead < 0x80:
        return lead, 1  # type: ignore[return-value]
    length = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    code = lead & (0x7F >> length)
    for step in range(1, length):
        code = (code << 6) | (data[at + step] & 0x3F)
    return code, length  # type: ignore[return-value]


@compiled
def _is_clitic(data: np.ndarray, at: int, end: int) -> bool:
    """Tell whether the word at this byte is one that tokenisers split off, as in `do n't`."""
    packed = 0
    for position in range(at, min(at + 4, end)):
        byte = data[position]
        if not (byte == _APOSTROPHE or 97 <= byte <= 122):
            break
        packed = packed << 8 | byte
    return packed in _CLITICS


@compiled
def _scan(
    data: np.ndarray, bounds: np.ndarray, classes: np.ndarray, hashes: np.ndarray, spans: np.ndarray
) -> np.ndarray:
    """Fill `hashes` and `spans`, and return the sentences' offsets into them."""
    offsets = np.zeros(len(bounds), np.int64)
    count = 0
    for sentence in range(len(bounds) - 1):
        at, end = bounds[sentence], bounds[sentence + 1]
        unfinished = _SEPARATOR  # the class of the token being read
        follows_word = False
        value = FNV_START
        while at < end:
            code, length = _decode(data, at)
            kind = classes[min(code, len(classes) - 1)]
            at += length
            if kind == _SKIPPED:
                continue
            if code == 32 and unfinished == _LETTER and at + 1 < end:
                may_join = data[at] == _APOSTROPHE or data[at + 1] == _APOSTROPHE
                if may_join and _is_clitic(data, at, end):
                    continue
            continues = kind == _MARK or (kind == _LETTER and unfinished == _LETTER)
            if not continues:
                if kind == _SEPARATOR or (kind == _AFTER_WORD and not follows_word):
                    unfinished = _SEPARATOR
                    continue
                spans[count, 0] = at - length
                count += 1
                value, unfinished, follows_word = FNV_START, kind, kind != _AFTER_WORD
            if unfinished != _SEPARATOR:
                value = (value ^ np.uint64(code)) * FNV_PRIME
                if unfinished == _LETTER:  # most of any text: the rest of an ASCII word
                    while at < end and np.uint8(data[np.uint64(at)] - np.uint8(97)) < 26:
                        value = (value ^ np.uint64(data[np.uint64(at)])) * FNV_PRIME
                        at += 1
                hashes[count - 1] = value
                spans[count - 1, 1] = at
        offsets[sentence + 1] = count
    for token in range(count):
        hashes[token] = scramble(hashes[token])
    return offsets


@compiled
def _with_pairs(hashes: np.ndarray, offsets: np.ndarray, terms: np.ndarray) -> np.ndarray:
    out = 0
    for sentence in range(len(offsets) - 1):
        for token in range(offsets[sentence], offsets[sentence + 1]):
            if token > offsets[sentence]:
                terms[out] = pair_hash(hashes[token - 1], hashes[token])
                out += 1
            terms[out] = hashes[token]
            out += 1
    return terms


@dataclass(frozen=True)
class Tokens:
    """The tokens of many sentences. Sentence i has `hashes[offsets[i]:offsets[i + 1]]`."""

    hashes: np.ndarray
    offsets: np.ndarray
    _spans: np.ndarray
    _data: np.ndarray

    def terms(self, ngrams: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the hashes and offsets of the words, and with `ngrams` = 2 of their pairs too."""
        return (self.hashes, self.offsets) if ngrams == 1 else self._words_and_pairs

    @cached_property
    def _words_and_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        offsets = offsets_of(np.maximum(2 * np.diff(self.offsets) - 1, 0))
        return _with_pairs(self.hashes, self.offsets, np.empty(offsets[-1], np.uint64)), offsets

    def spell(self, tokens: np.ndarray) -> pa.Array:
        """Return the text of the tokens at these positions, which must ascend."""
        return substrings(self._data, self._spans[tokens].ravel().astype(np.int64))


def tokenise(sentences: pa.Array) -> Tokens:
    """Cut sentences into words, and hash each.

    Case, width, composed accents, apostrophes and the space in `it 's` make no difference.
    """
    data, bounds = utf8_bytes(pc.utf8_lower(pc.utf8_normalize(sentences, "NFKC")))
    # At most one token a byte; pages that are never written cost no memory. NumPy's large arrays
    # get huge pages, which are much faster to touch first than those that numba allocates.
    most = bounds[-1] - bounds[0]
    hashes, spans = np.empty(most, np.uint64), np.empty((most, 2), np.int32)
    offsets = _scan(data, bounds, _character_classes(), hashes, spans)
    return Tokens(hashes[: offsets[-1]], offsets, spans, data)
