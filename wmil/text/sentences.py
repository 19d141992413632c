"""Split reviews into sentences or clauses, with their offsets.

sentencex proposes the cuts. It keeps quoted and bracketed passages whole and ignores single
line breaks, so it sees a copy with those marks blanked, and line breaks are cut here.
`cuts.py` has the rules for what else it misses in reviews.
"""

import re
from collections.abc import Sequence
from functools import cache
from itertools import accumulate, chain, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sentencex

from wmil.core.jit import compiled
from wmil.core.ragged import nest, offsets_of, owners, substrings, unnest, utf8_bytes
from wmil.text import cuts
from wmil.text.cuts import END_OF_REVIEW
from wmil.text.languages import language_code

SPAN = pa.struct([("start_char", pa.int32()), ("end_char", pa.int32())])

_SPACE, _LINE_BREAK, _WORD, _LOWER_CASE, _UPPER_CASE, _ASIAN = (1 << bit for bit in range(6))
_ENCLOSING, _OPENING, _STOP, _EMPHASIS, _PAUSE, _EMOJI = (1 << bit for bit in range(6, 12))
_EYES, _FACE = 1 << 12, 1 << 13  # of a smiley such as :-)
_ODD_SPACE = 1 << 14  # sentencex panics on some spaces that take several bytes
_MARKS = {
    _LINE_BREAK: "\n\r\t\v\f\x85\u2028\u2029",
    _ENCLOSING: "\"'“”„‘’‚«»‹›()[]{}「」『』（）《》",
    _OPENING: "“„‘‚([{「『（《",
    _STOP: ".!?…",
    _EMPHASIS: "!?",
    _PAUSE: ",;:",
    _EYES: ":;=",
    _FACE: "-()DPp",
}
_BLOCKS = {
    _ASIAN: [(0x900, 0xB00), (0xE00, 0xE80), (0x4E00, 0xA000)],
    # With the joiner and the selector that are parts of an emoji.
    _EMOJI: [
        (0x2600, 0x27C0),
        (0x2B50, 0x2B51),
        (0x200D, 0x200E),
        (0xFE0F, 0xFE10),
        (0x1F000, 0x1FB00),
    ],
}
_CODE_POINTS = 0x1FB01  # those that have flags

# On some punctuation, sentencex's time grows with the square of the text's length. So it sees a
# long review one window at a time, and only its cuts away from the window's edges are used.
_WINDOW_CHARS, _MARGIN_CHARS = 10_000, 1_000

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
    chars = np.arange(_CODE_POINTS, dtype=np.uint32).view("U1")
    flags = (
        np.strings.isspace(chars) * _SPACE
        | (np.strings.isspace(chars) & (chars != " ") & (chars != "\n")) * _ODD_SPACE
        | np.strings.isalnum(chars) * _WORD
        | np.strings.islower(chars) * _LOWER_CASE
        | np.strings.isupper(chars) * _UPPER_CASE
    ).astype(np.uint16)
    for flag, marks in _MARKS.items():
        flags[list(map(ord, marks))] |= flag
    for flag, blocks in _BLOCKS.items():
        for start, stop in blocks:
            flags[start:stop] |= flag
    flags[-1] = 0
    return flags


@compiled
def _classify(codes: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Return each character's flags, and blank the quotes, brackets and odd spaces in `codes`."""
    flags = np.empty(len(codes), np.uint16)
    for at in range(len(codes)):
        flags[at] = table[min(codes[at], len(table) - 1)]
    for at in range(len(codes)):
        if flags[at] & (_ENCLOSING | _ODD_SPACE):
            in_word = 0 < at < len(codes) - 1 and flags[at - 1] & flags[at + 1] & _WORD
            if flags[at] & _ODD_SPACE or not in_word:
                codes[at] = 32
    return flags


@compiled
def _after_several_stops(codes: np.ndarray, flags: np.ndarray) -> np.ndarray:
    """Return the cuts after `?!` or `!!!` and a space, and after `…` before a capital."""
    found = []
    for at in range(1, len(codes) - 2):
        if flags[at] & _STOP and not flags[at + 1] & _STOP:
            is_several, is_spaced = flags[at - 1] & _STOP, flags[at + 1] & _SPACE
            following = at + 2 if is_spaced else at + 1
            is_exclaimed = is_several and is_spaced and flags[at] & _EMPHASIS
            is_ellipsis = is_several or codes[at] == 0x2026
            if is_exclaimed or (is_ellipsis and flags[following] & _UPPER_CASE):
                found.append(following)
    return np.array(found, np.int64)


@compiled
def _after_trailing_marks(flags: np.ndarray, at: int) -> int:
    """Move a cut past further stops, emoji and smileys, which belong to the sentence before."""
    while at < len(flags):
        end = at + 1
        if flags[at] & _EYES:
            while flags[end] & _FACE and not (flags[end] & _WORD and flags[end + 1] & _LOWER_CASE):
                end += 1
        is_blank = flags[at] & _SPACE and not flags[at] & _LINE_BREAK
        is_stop = flags[at] & _STOP and not (flags[at - 1] & _SPACE and flags[end] & _WORD)  # .5
        if not (end > at + 1 or is_blank or is_stop or flags[at] & _EMOJI):
            break
        at = end
    return at


@compiled
def _settle_cuts(flags: np.ndarray, proposed: np.ndarray) -> np.ndarray:
    """Mark where sentences end, given the proposed cuts in order.

    An opening quote or bracket goes to the next sentence, `"Wow!" he said` is not cut, and no
    sentence starts with a comma.
    """
    is_cut = np.zeros(len(flags) + 1, np.bool_)
    passed = 0
    for cut in proposed:
        opening = cut
        while opening > 0 and flags[opening - 1] & _ENCLOSING:
            opening -= 1
        if opening > 0 and flags[opening - 1] & _SPACE:
            cut = opening
        while cut > opening and flags[cut - 1] & _OPENING:
            cut -= 1
        if cut <= passed or flags[cut - 1] & _LINE_BREAK:
            continue
        is_aside = cut > 1 and flags[cut - 2] & _ENCLOSING and flags[cut] & _LOWER_CASE
        passed = _after_trailing_marks(flags, cut)
        is_cut[passed] = not (is_aside or flags[passed] & _PAUSE)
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
    count = end = 0
    for review in range(len(bounds) - 1):
        at, last = bounds[review], bounds[review + 1] - 1  # END_OF_REVIEW
        first, start = count, -1
        while at < last:
            if flags[at] & _SPACE:
                at += 1
                continue
            start = at if start < 0 else start  # wordless pieces may be waiting for a sentence
            word, at = at, at + 1
            while at < last and not (is_cut[at] | (flags[at] & _LINE_BREAK)):
                at += 1
            end = at
            while flags[end - 1] & _SPACE:
                end -= 1
            while word < end and not flags[word] & _WORD:
                word += 1
            if word < end:
                spans[count] = start, end
                count, start = count + 1, -1
            elif count > first:
                spans[count - 1, 1], start = end, -1
        if start >= 0:  # the review has no word at all
            spans[count] = start, end
            count += 1
        offsets[review + 1] = count
    return spans[:count], offsets


def _span_lists(starts: np.ndarray, ends: np.ndarray, offsets: np.ndarray) -> pa.ListArray:
    columns = [pa.array(starts, pa.int32()), pa.array(ends, pa.int32())]
    return nest(pa.StructArray.from_arrays(columns, fields=list(SPAN)), offsets)


def _sentence_ends(text: str, language: str) -> list[int]:
    """Return the positions at which sentencex ends the sentences of one review."""
    if len(text) <= _WINDOW_CHARS:
        ends = list(accumulate(map(len, sentencex.segment(language, text)), initial=0))
        if ends[-1] == len(text):
            return ends[1:]
        # It has left out some line breaks. Its offsets are always right, but take twice as long.
        return [found["end_index"] for found in sentencex.get_sentence_boundaries(language, text)]
    ends, step = [], _WINDOW_CHARS - 2 * _MARGIN_CHARS
    for first in range(0, len(text), step):
        start, last = max(first - _MARGIN_CHARS, 0), min(first + step, len(text))
        in_window = _sentence_ends(text[start : last + _MARGIN_CHARS], language)
        ends += [start + end for end in in_window if first < start + end <= last]
    return ends


def _proposed_cuts(joined: str, bounds: np.ndarray, languages: Sequence[str]) -> np.ndarray:
    """Return where sentencex ends each sentence, as positions in the joined reviews."""
    ends = [
        _sentence_ends(joined[start : stop - 1], language_code(language) or "en")
        for language, (start, stop) in zip(languages, pairwise(bounds.tolist()), strict=True)
    ]
    starts = np.repeat(bounds[:-1], np.fromiter(map(len, ends), np.int64))
    return starts + np.fromiter(chain.from_iterable(ends), np.int64)


def _in_asian_script(flags: np.ndarray, bounds: np.ndarray) -> list[list[int]]:
    """Return the start and end of each review that has a letter of an Asian script."""
    reviews = np.flatnonzero(np.bitwise_or.reduceat(flags, bounds[:-1]) & _ASIAN)
    return list(np.column_stack([bounds[reviews], bounds[reviews + 1]]).tolist())


def split_sentences(texts: pa.Array, languages: Sequence[str], clauses: bool) -> pa.ListArray:
    """Return a list of `SPAN` per text. Only white space lies outside the sentences.

    `languages` has a code or a name per text. With `clauses`, sentences are cut into clauses.
    """
    joined = "".join(
        text.replace(END_OF_REVIEW, "\1") + END_OF_REVIEW for text in texts.to_pylist()
    )
    bounds = offsets_of(pc.utf8_length(texts).to_numpy() + 1)
    codes = np.frombuffer(joined.encode("utf-32-le"), np.uint32).copy()
    codes[list(cuts.soft_line_breaks(joined))] = ord(" ")
    flags = _classify(codes, _character_flags())
    proposed = [
        _proposed_cuts(str(codes.data, "utf-32-le"), bounds, languages),
        _after_several_stops(codes, flags),
        np.array(cuts.missed_full_stops(joined), np.int64),
        np.array(cuts.asian_cuts(joined, _in_asian_script(flags, bounds)), np.int64),
    ]
    is_cut = _settle_cuts(flags, np.sort(np.concatenate(proposed)))
    cuts.join_list_numbers(joined, is_cut)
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
        first, stop = offsets[review], offsets[review + 1]
        is_ascii = stop > first and edges[stop - 1] == end - at  # as many characters as bytes
        for edge in range(first, stop):
            if is_ascii:
                at, chars = bounds[review] + edges[edge], edges[edge]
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
