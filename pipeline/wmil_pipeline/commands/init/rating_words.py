"""Find the numbers for ratings that are words, such as `FIVE` or `Somewhat dissatisfied`."""

import re

from wmil_pipeline.commands.init.words import UNSPACED, WORDS

_LEVELS = {word: int(level) for level, words in WORDS["levels"].items() for word in words.split()}
_NUMBERS = {word: at for at, word in enumerate(WORDS["answers"]["numbers"].split(), 1)}
_ANSWERS = dict.fromkeys(WORDS["answers"]["yes"], 1.0) | dict.fromkeys(WORDS["answers"]["no"], 0.0)
_FIGURE = re.compile(r"\d+(?:[.,]\d+)?")
_SAYS_RATING = re.compile(r"star|bubble|rat(?:ed|ing)|overall|score|note|星", re.IGNORECASE)
_MIDDLE = 3

Found = tuple[dict[str, float], tuple[float, float]]  # the words' numbers, and their scale


def _any_of(words: list[str]) -> re.Pattern[str]:
    letter = rf"[^\W_{UNSPACED}]"
    return re.compile(
        rf"(?<!{letter})(?:{'|'.join(sorted(words, key=len, reverse=True))})(?!{letter})"
    )


_LEVEL, _NUMBER = _any_of(list(_LEVELS)), _any_of(list(_NUMBERS))
_STRONG, _MILD, _NEGATION = (
    _any_of(WORDS["modifiers"][kind].split()) for kind in ("strong", "mild", "negation")
)


def _strength(text: str) -> float | None:
    """Place a phrase between 1 and 5, or return None if it says nothing of how good."""
    if len(text.split()) > 5 or not (found := _LEVEL.search(text)):
        return None
    lean, rest = _LEVELS[found[0]] - _MIDDLE, text.replace(found[0], " ")
    if not lean and re.search("below|above", rest):
        return _MIDDLE + (0.6 if "above" in rest else -0.6)
    if _NEGATION.search(rest):  # "not at all likely" is strong, and "not very likely" is not
        return _MIDDLE - lean * (1.9 if re.search("at all|du tout|gar ", rest) else 1)
    factor = 1.9 if _STRONG.search(rest) else 0.6 if _MILD.search(rest) else 1
    return _MIDDLE + lean * factor


def _by_meaning(values: list[str]) -> Found | None:
    strengths = {v: s for v in values if (s := _strength(v.lower())) is not None}
    steps = sorted(set(strengths.values()))
    if len(steps) < 2 or not steps[0] <= _MIDDLE <= steps[-1]:
        return None
    if set(steps) <= {2, 3, 4} and steps[0] < _MIDDLE < steps[-1]:  # negative, neutral, positive
        return {value: strength - _MIDDLE for value, strength in strengths.items()}, (-1, 1)
    rounded = {step: min(max(round(step), 1), 5) for step in steps}
    if len(set(rounded.values())) == len(steps):
        return {value: rounded[strength] for value, strength in strengths.items()}, (1, 5)
    return {value: steps.index(s) + 1 for value, s in strengths.items()}, (1, len(steps))


def _on_a_scale(numbers: dict[str, float]) -> Found | None:
    if len(set(numbers.values())) < 2:
        return None
    if max(numbers.values()) > 10:  # as in `bubble_40`
        numbers = {value: number / 10 for value, number in numbers.items()}
    low, high = min(numbers.values()), max(numbers.values())
    return (numbers, (min(low, 1), 5 if high <= 5 else 10)) if high <= 10 else None


def _by_number_word(values: list[str]) -> Found | None:
    found = {v: float(_NUMBERS[word[0]]) for v in values if (word := _NUMBER.match(v.lower()))}
    return _on_a_scale(found)


def _by_figure(values: list[str]) -> Found | None:
    """Take the figure that differs between the values, as in `Rated 4 on a scale of 5`."""
    figures = {value: found for value in values if (found := _FIGURE.findall(value))}
    for at in range(min(map(len, figures.values()), default=0)):
        if scaled := _on_a_scale({v: float(f[at].replace(",", ".")) for v, f in figures.items()}):
            return scaled
    return None


def numbers_for(values: list[str], is_named_rating: bool) -> Found | None:
    """Return a number for those of a column's values that are ratings, if some are."""
    if max(map(len, values)) > 60:
        return None
    has_figures = sum(bool(_FIGURE.search(value)) for value in values) > len(values) / 2
    if has_figures:  # `Room 3` is no rating
        is_rating = is_named_rating or any(map(_SAYS_RATING.search, values))
        found = _by_figure(values) if is_rating else None
    else:
        found = _by_number_word(values) or _by_meaning(values)
    return found and (dict(sorted(found[0].items(), key=lambda pair: pair[1])), found[1])


def yes_and_no(values: list[str]) -> dict[str, float]:
    """Return 1 or 0 for each value, if they are words for yes and no, or for thumbs."""
    answers = [_ANSWERS.get(re.sub("[_-]", " ", value.lower())) for value in values]
    found = {
        value: answer for value, answer in zip(values, answers, strict=True) if answer is not None
    }
    return found if set(answers) == {0, 1} else {}
