"""Propose patterns for `input.remove`, from what repeats more exactly than people write."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wmil.core.ragged import contiguous
from wmil.polarity.examples import examples
from wmil.text.reviews import without_filler
from wmil_pipeline.commands.init.column import Column
from wmil_pipeline.commands.init.words import UNSPACED, WORDS

_TEXTS_READ = 2000
_LEAST_SHARE, _LEAST_COUNT = 0.02, 5
_ABSENCE = re.compile(WORDS["phrases"]["absence"], re.IGNORECASE)
_NULLS = ("nan", "null", "\\N")
_BADGE = re.compile(r"[^|\n.!?]{3,40}\|")  # as in `Trip Verified | We flew`
_BRACKETED = re.compile(r"[(\[（【][^()\[\]（）【】\n]{2,80}[)\]）】]")
# A link's label, after the last stop or stuck to the last word: `… Read more`, `goodREAD MORE`.
_TAIL = re.compile(r"(?:(?<=[.!?…。\n])\s*|(?<=[a-z])(?=[A-Z]{3}))([^\W\d_]+(?: [^\W\d_]+){0,3})$")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\s*\n\s*")


def _literal(text: str) -> str:
    return re.sub(r"[][\\.+*?(){}|^$]", r"\\\g<0>", text)


def _size(text: str) -> float:
    """Count words. Two characters of a script without spaces make one."""
    return len(text.split()) + len(re.findall(f"[{UNSPACED}]", text)) / 2


def _exact_repeats(counts: Counter[str], total: int) -> list[str]:
    """Return the common phrases that are always spelled alike. People vary case and stops."""
    spellings = Counter[str]()
    for phrase, count in counts.most_common(1000):
        spellings[phrase.lower().strip(" .!")] += count
    return [
        phrase
        for phrase, count in counts.most_common(20)
        if count >= max(_LEAST_COUNT, _LEAST_SHARE * total)
        and count > 0.9 * spellings[phrase.lower().strip(" .!")]
    ]


def _in_how_many(phrases: Iterable[Iterable[str]]) -> Counter[str]:
    return Counter(phrase for of_one_text in phrases for phrase in dict.fromkeys(of_one_text))


def _placeholders(column: Column) -> Iterator[str]:
    """Find whole cells that stand for no text."""
    commonest = np.argsort(-column.counts, kind="stable")[:1000]
    counts = Counter({column.distinct[at]: int(column.counts[at]) for at in commonest})
    ordinary = np.append(column.counts[commonest], [0] * 5)[4]
    for text in _exact_repeats(counts, column.filled):
        is_absence = _ABSENCE.match(text) and (_size(text) >= 2 or text.startswith("["))
        is_notice = _size(text) >= 5 and not _SENTENCE_END.search(text) and len(counts) >= 10
        if (is_absence or is_notice) and counts[text] >= 4 * ordinary:
            yield f"^{_literal(text)}$"
    sentences, kinds = examples()
    known = pa.array([*_NULLS, *sentences.filter(kinds == "non_answers").to_pylist()])
    cells, known = (pc.utf8_trim(pc.utf8_lower(texts), " .!") for texts in (column.cells, known))
    if len(found := cells.filter(pc.is_in(cells, known))) >= _LEAST_COUNT:
        yield f"(?i)^(?:{'|'.join(map(_literal, sorted(found.unique().to_pylist())))})[.!]*$"


def _translations(texts: list[str], bracketed: Counter[str]) -> Iterator[str]:
    """Keep Google's translation, and drop the original that stands before it or after it."""
    for mark in (phrase for phrase in bracketed if "Google" in phrase):
        marked = [text for text in texts if mark in text]
        starting = [text for text in marked if text.startswith(mark)]
        if len(marked) < 2 or not (starting or all(f"\n{mark}" in text for text in marked)):
            continue
        yield f"(?s)^.*{_literal(mark)}"
        later = _in_how_many(_BRACKETED.findall(text.removeprefix(mark)) for text in starting)
        for original, count in later.most_common(1):
            if count > max(1, len(starting) / 10):
                yield f"(?s){_literal(original)}.*"


def _inside_texts(texts: list[str]) -> Iterator[str]:
    """Find the badges, notices and links that a site adds to what the reviewer wrote."""
    total = len(texts)
    bracketed = _in_how_many(map(_BRACKETED.findall, texts))
    translations = list(_translations(texts, bracketed))
    yield from translations
    for phrase in _exact_repeats(bracketed, total):
        is_tag = phrase.startswith(("[/", "[[")) or _size(phrase) < 2
        # Within a text, round brackets are the reviewer's: many name the same actor in them.
        at_an_end = sum(text.startswith(phrase) or text.endswith(phrase) for text in texts)
        is_added = not is_tag and (phrase[0] not in "(（" or at_an_end > bracketed[phrase] / 2)
        if is_added and not any(_literal(phrase) in pattern for pattern in translations):
            yield _literal(phrase)

    badges = Counter(found[0] for text in texts if (found := _BADGE.match(text)))
    if _exact_repeats(badges, total):
        yield from (f"^{_literal(badge)}" for badge, count in badges.most_common(8) if count > 1)

    tails = Counter(found[1] for text in texts if (found := _TAIL.search(text[-60:])))
    yield from (f"{_literal(tail)}$" for tail in _exact_repeats(tails, 3 * total))

    sentences = _in_how_many(map(_SENTENCE_END.split, texts))
    # Where most sentences repeat, as in answers chosen from a list, a repeat shows nothing.
    if sum(count == 1 for count in sentences.values()) > 0.5 * sentences.total():
        for sentence in _exact_repeats(sentences, total):
            if _size(sentence) >= 4 and not (_BRACKETED.search(sentence) or "|" in sentence):
                yield _literal(sentence)


def filler_patterns(columns: list[Column]) -> list[str]:
    patterns: list[str] = []
    for column in columns:
        patterns += _placeholders(column)
        patterns += _inside_texts(column.distinct[:: len(column.distinct) // _TEXTS_READ + 1])
    return list(dict.fromkeys(patterns))


def own_words(columns: list[Column], rows: np.ndarray, patterns: list[str]) -> pa.Array:
    """Return the text of some reviews: their columns without the filler, joined."""
    parts = (without_filler(c.cells.take(rows).fill_null(""), patterns) for c in columns)
    return contiguous(pc.utf8_trim_whitespace(pc.binary_join_element_wise(*parts, "\n")))
