"""Rules for the ways in which reviewers write, and edited prose does not.

Each takes many reviews in one string, with `END_OF_REVIEW` after each, and returns positions in
it. The patterns start with a fixed character, which `re` finds fast.
"""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise

import numpy as np

# This is neither a space nor a letter, so no rule can match across it.
END_OF_REVIEW = "\0"

# sentencex takes these for abbreviations (Maine, Illinois), and would miss 1% of English cuts. The
# first are whole words. The second are short for something, and end a sentence before a capital.
_WORDS = "me ok no ill art may miss fed yum btw"
_SHORT_WORDS = "etc min hr la dc ave blvd rep reps jan feb mar aug sept oct nov dec"
_AFTER_COMMON_WORD = "|".join(
    rf"(?=\s+{start})(?i:" + "|".join(rf"(?<=\b{word}\.)" for word in words.split()) + r")\s+"
    for words, start in ((_WORDS, "[A-Za-z]"), (_SHORT_WORDS, "[A-Z]"))
)
_ADDRESS_ENDINGS = (
    "com|org|net|gov|edu|info|biz|app|dev|html?|php|pdf|txt|csv|zip|exe|dll|ini|cfg|jpe?g|png|gif"
    "|docx?|xlsx?|avi|mkv|apk"
)
# In `bright.the`, but not in `e.g.`, `shop.de` or `notes.txt`.
_WITHOUT_SPACE = (
    rf"(?<=[^\W\d_]{{2}}\.)(?!(?:{_ADDRESS_ENDINGS})\b)"
    r"(?=(?:[^\W\d_A-Z]{3}|(?:i|a|we|my|he|if|so|as|it|in|on|no)[ '’]\w))"
)
_FULL_STOP = re.compile(rf"\.(?:{_AFTER_COMMON_WORD}|{_WITHOUT_SPACE})")
_ADDRESS = re.compile(
    rf"[/\\@_=]|www\.|\.(?:{_ADDRESS_ENDINGS}|co)\b|(?:amazon|ebay|google)\.", re.I
)
_GAP = re.compile(r"[\s\0]")
_LONGEST_ADDRESS = 100

_THAI, _INDIC, _HAN = "\u0e01-\u0e4e", "\u0900-\u0aff", "\u4e00-\u9fff"
# Thai has no full stop, but spaces; it also puts them around names and after its repetition mark.
# Hindi is often typed with a bar for its danda. Chinese ends with a wave or dots; Japanese
# lengthens vowels with a wave.
_IN_ASIAN_SCRIPTS = re.compile(
    rf" (?<=[{_THAI}]{{10}} )(?<![ๆฯ] ) *(?=[{_THAI}]{{8}})"
    rf"|\|(?:(?<=[{_INDIC}]\|)|(?<=[{_INDIC}] \|))\|*"
    rf"|~(?<=[{_HAN}]~)[~～]*(?=\s*[{_HAN}])"
    rf"|～(?<=[{_HAN}]～)[~～]*(?=\s*[{_HAN}])"
    rf"|…(?<=[{_HAN}]…)…+(?=\s*[{_HAN}])"
)

_NUMBER_AND_STOP = re.compile(
    r"\.(?:(?<=(?<![^\s\0])(\d)\.)|(?<=(?<![^\s\0])(\d\d)\.))\s+(?=[^\s\0])"
)

_BEFORE_LOWER_CASE = re.compile(r"\n(?<![\n.!?:\0]\n)(?<![.!?:] \n)(?=[a-zß-ÿа-я])")
# No sentence ends in these words, and none starts with a comma.
_INSIDE_A_SENTENCE = re.compile(
    r"\n(?:(?:(?<= a\n)|(?<= (?:an|of|my|or)\n)|(?<= (?:the|and|but)\n))(?=[a-z])|\s{0,9}(?=[,;] ))"
)
_WRAP_WIDTHS = range(30, 101)
_RAGGED = 0.85  # lines that were wrapped in a proportional font differ this much in characters


def _is_in_address(joined: str, at: int) -> bool:
    before = _GAP.split(joined[max(at - _LONGEST_ADDRESS, 0) : at])[-1]
    after = _GAP.split(joined[at : at + _LONGEST_ADDRESS], maxsplit=1)[0]
    return bool(_ADDRESS.search(before + after))


def missed_full_stops(joined: str) -> list[int]:
    """Return the cuts after full stops that sentencex passes over."""
    stops = _FULL_STOP.finditer(joined)
    return [
        stop.end() for stop in stops if stop[0] != "." or not _is_in_address(joined, stop.end())
    ]


def asian_cuts(joined: str, reviews: list[list[int]]) -> list[int]:
    """Return the cuts at what stands for a full stop in Thai, Hindi and Chinese.

    This search is slow, so it looks only into `reviews`, each given by its start and end.
    """
    return [
        m.end() for start, end in reviews for m in _IN_ASIAN_SCRIPTS.finditer(joined, start, end)
    ]


def join_list_numbers(joined: str, is_cut: np.ndarray) -> None:
    """Move each cut after a list's number, as in `Two faults. 1. The cable`, to before it."""
    expected, last = 0, 0
    for match in _NUMBER_AND_STOP.finditer(joined):
        digits = match[1] or match[2]
        number, start = int(digits), match.start() - len(digits)
        before = joined[max(start - 9, 0) : start].rstrip(" ")[-1:]
        is_alone = is_cut[start] or before in {"", "\n", END_OF_REVIEW}
        is_next = number == expected > 0 and joined.find(END_OF_REVIEW, last, start) < 0
        if is_alone or is_next or (number == 1 and before == ":"):
            is_cut[start], is_cut[start + 1 : match.end() + 1] = True, False
            expected, last = number + 1, start
        elif number == expected:
            expected = 0  # the list ended with its review


def _wrapped_breaks(review: str, start: int) -> list[int]:
    """Return the ends of the lines that the next word did not fit on, if the review is wrapped."""
    lines = review.split("\n")
    if (width := max(map(len, lines))) not in _WRAP_WIDTHS:
        return []
    ends = accumulate(len(line) + 1 for line in lines)
    full = [
        end - 1
        for end, (line, following) in zip(ends, pairwise(lines), strict=False)
        if following[:1].isalnum() and len(f"{line} {following.split()[0]}") > _RAGGED * width
    ]
    is_wrapped = sum(bool(_BEFORE_LOWER_CASE.match(review, end)) for end in full) >= 2
    return [start + end for end in full if is_wrapped]


def soft_line_breaks(joined: str) -> Iterator[int]:
    """Yield the line breaks that lie inside a sentence, as those of hard-wrapped text do."""
    for match in _INSIDE_A_SENTENCE.finditer(joined):
        yield from range(*match.span())
    end = 0
    while found := _BEFORE_LOWER_CASE.search(joined, end):
        start = joined.rfind(END_OF_REVIEW, 0, found.start()) + 1
        end = joined.index(END_OF_REVIEW, found.end())
        yield from _wrapped_breaks(joined[start:end], start)
