"""Split reviews into sentences or clauses, with their offsets.

sentencex proposes the cuts. It keeps quoted and bracketed passages whole and ignores single
line breaks, so it sees a copy with those marks blanked, and line breaks are cut here.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sentencex

from wmil.core.jit import compiled
from wmil.core.ragged import nest, offsets_of, owners, substrings, unnest, utf8_bytes
from wmil.text.languages import language_code

SPAN = pa.struct([("start_char", pa.int32()), ("end_char", pa.int32())])

_SPACE, _LINE_BREAK, _ENCLOSING, _WORD, _LOWER_CASE = (1 << bit for bit in range(5))
_ENCLOSING_MARKS = "\"'“”„‘’‚«»‹›()[]{}「」『』（）《》"

# Reviews are joined, to be scanned in one pass. This character follows each. It is neither a space
# nor a letter, so no rule below can match across it.
_END_OF_REVIEW = "\0"

# On some punctuation, sentencex's time grows with the square of the text's length. So it sees a
# long review one window at a time, and only its cuts away from the window's edges are used.
_WINDOW_CHARS, _MARGIN_CHARS = 10_000, 1_000

# sentencex takes these for abbreviations (Maine, Illinois), and would miss 1% of English cuts.
_WORD_BEFORE_STOP = re.compile(
    r"\.(?:(?<=\b(?:me|ok|no)\.)|(?<=\b(?:ill|art|etc)\.)|(?<=\bmiss\.))\s+(?=[A-Z])"
)

# A clause starts at a word of contrast or cause, or after a semicolon or a free-standing dash.
_CONJUNCTIONS = (
    "but|although|though|however|whereas|except|because|pero|aunque|mais|cependant|aber|jedoch"
    "|obwohl|sondern|però|porém|maar|но|однако"
)
_CLAUSE_START = re.compile(
    rf"(?<=\s)(?:even though|(?<!even )(?:{_CONJUNCTIONS}))\s"
    r"|(?<=,\s)(?:and|so|yet|while|which)\s|(?<=;\s)|(?<=\s[-–—]\s)|(?<=[；，])",
    re.IGNORECASE,
)


@cache
def _character_flags() -> np.ndarray:
    """Return the flags of each code point. The last entry serves all higher code points."""
    chars = np.arange(0x10001, dtype=np.uint32).view("U1")
    flags = (
        np.strings.isspace(chars) * _SPACE
        | np.strings.isalnum(chars) * _WORD
        | np.strings.islower(chars) * _LOWER_CASE
    ).astype(np.uint8)
    flags[[ord(char) for char in "\n\r\t\v\f\x85\u2028\u2029"]] |= _LINE_BREAK
    flags[[ord(char) for char in _ENCLOSING_MARKS]] |= _ENCLOSING
    flags[-1] = 0
    return flags


@compiled
def _classify(codes: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each character's flags, and the text with quotes, brackets and odd spaces blanked."""
    flags = np.empty(len(codes), np.uint8)
    blanked = codes.copy()
    for at in range(len(codes)):
        flags[at] = table[min(codes[at], len(table) - 1)]
    for at in range(len(codes)):
        if flags[at] & _ENCLOSING:
            in_word = 0 < at < len(codes) - 1 and flags[at - 1] & flags[at + 1] & _WORD
            if not in_word:
                blanked[at] = 32
        elif flags[at] & _SPACE and codes[at] != 10:
            blanked[at] = 32  # sentencex panics on some spaces that take several bytes
    return flags, blanked


@compiled
def _settle_cuts(flags: np.ndarray, proposed: np.ndarray) -> np.ndarray:
    """Mark where sentences end, correcting the proposed cuts for the marks that were blanked.

    An opening quote or bracket goes to the next sentence, and `"Wow!" he said` is not cut.
    """
    is_cut = np.zeros(len(flags) + 1, np.bool_)
    for cut in proposed:
        opening = cut
        while opening > 0 and flags[opening - 1] & _ENCLOSING:
            opening -= 1
        if opening > 0 and flags[opening - 1] & _SPACE:
            cut = opening
        is_aside = 1 < cut < len(flags) and flags[cut - 2] & _ENCLOSING and flags[cut] & _LOWER_CASE
        is_cut[cut] = not is_aside
    return is_cut


@compiled
def _spans(
    flags: np.ndarray, is_cut: np.ndarray, bounds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the trimmed spans between the cuts, and each review's offsets into them.

    A piece with no letter or digit, such as `:)`, joins the sentence beside it.
    """
    spans = np.empty((len(flags), 2), np.int64)
    offsets = np.zeros(len(bounds), np.int64)
    count = 0
    for review in range(len(bounds) - 1):
        first, start, end, has_word = count, -1, -1, False
        for at in range(bounds[review], bounds[review + 1]):
            is_last = at == bounds[review + 1] - 1  # _END_OF_REVIEW
            if start >= 0 and (is_last or is_cut[at] or flags[at] & _LINE_BREAK):
                if has_word or (is_last and count == first):
                    spans[count] = start, end
                    count += 1
                    start, has_word = -1, False
                elif count > first:
                    spans[count - 1, 1] = end
                    start = -1
            if not is_last and not flags[at] & _SPACE:
                start = at if start < 0 else start
                end = at + 1
                has_word |= flags[at] & _WORD != 0
        offsets[review + 1] = count
    return spans[:count], offsets


def _span_lists(starts: np.ndarray, ends: np.ndarray, offsets: np.ndarray) -> pa.ListArray:
    columns = [pa.array(starts, pa.int32()), pa.array(ends, pa.int32())]
    return nest(pa.StructArray.from_arrays(columns, fields=list(SPAN)), offsets)


def _sentence_ends(text: str, language: str) -> Iterator[int]:
    """Yield the positions at which sentencex ends the sentences of one review.

    Its offsets are used, and not the lengths of its sentences, because it leaves some line breaks
    out of a long text.
    """
    step = _WINDOW_CHARS if len(text) <= _WINDOW_CHARS else _WINDOW_CHARS - 2 * _MARGIN_CHARS
    for first in range(0, len(text), step):
        start, last = max(first - _MARGIN_CHARS, 0), min(first + step, len(text))
        window = text[start : last + _MARGIN_CHARS]
        for sentence in sentencex.get_sentence_boundaries(language, window):
            if first < (end := start + sentence["end_index"]) <= last:
                yield end


def _proposed_cuts(joined: str, bounds: np.ndarray, languages: Sequence[str]) -> np.ndarray:
    """Return where sentencex ends each sentence, as positions in the joined reviews."""
    ends = (
        start + end
        for language, (start, stop) in zip(languages, pairwise(bounds.tolist()), strict=True)
        for end in _sentence_ends(joined[start : stop - 1], language_code(language) or "en")
    )
    return np.fromiter(ends, np.int64)


def split_sentences(texts: pa.Array, languages: Sequence[str], clauses: bool) -> pa.ListArray:
    """Return a list of `SPAN` per text. Only white space lies outside the sentences.

    `languages` has a code or a name per text. With `clauses`, sentences are cut into clauses.
    """
    joined = "".join(text + _END_OF_REVIEW for text in texts.to_pylist())
    bounds = offsets_of(pc.utf8_length(texts).to_numpy() + 1)
    codes = np.frombuffer(joined.encode("utf-32-le"), np.uint32)
    flags, blanked = _classify(codes, _character_flags())
    cuts = _proposed_cuts(blanked.tobytes().decode("utf-32-le"), bounds, languages)
    is_cut = _settle_cuts(flags, cuts)
    is_cut[[match.end() for match in _WORD_BEFORE_STOP.finditer(joined)]] = True
    if clauses:
        is_cut[[match.start() for match in _CLAUSE_START.finditer(joined)]] = True
    spans, offsets = _spans(flags, is_cut, bounds)
    starts, ends = spans.T - bounds[owners(offsets)]
    return _span_lists(starts, ends, offsets)


def join_sentences(lists: pa.Array) -> tuple[pa.Array, pa.ListArray]:
    """Return the texts and the lists of `SPAN` of reviews that came as lists of sentences."""
    sentences, offsets = unnest(lists)
    lengths = pc.utf8_length(sentences).to_numpy()
    running = offsets_of(lengths + 1)
    starts = running[:-1] - running[offsets[owners(offsets)]]
    texts = pc.binary_join(nest(sentences, offsets), " ")
    return texts, _span_lists(starts, starts + lengths, offsets)


@compiled
def _byte_positions(
    data: np.ndarray, bounds: np.ndarray, edges: np.ndarray, offsets: np.ndarray
) -> np.ndarray:
    """Convert each review's ascending character offsets, `edges`, to byte positions in `data`."""
    found = np.empty(len(edges), np.int64)
    for review in range(len(offsets) - 1):
        at, end, chars = bounds[review], bounds[review + 1], 0
        for edge in range(offsets[review], offsets[review + 1]):
            while at < end and (chars < edges[edge] or data[at] & 0xC0 == 0x80):
                chars += data[at] & 0xC0 != 0x80  # all but UTF-8's continuation bytes
                at += 1
            found[edge] = at
    return found


def sentence_texts(texts: pa.Array, spans: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """Return all the sentences in one array, and each review's offsets into it."""
    flat, offsets = unnest(spans)
    data, bounds = utf8_bytes(texts)
    edges = np.column_stack([flat.field(name).to_numpy() for name in SPAN.names]).ravel()
    return substrings(data, _byte_positions(data, bounds, edges, 2 * offsets)), offsets
