"""Write a guess down as commented TOML."""

import re

from wmil_pipeline.commands.init.column import Column
from wmil_pipeline.commands.init.guess import Guess
from wmil_pipeline.commands.init.words import WORDS, hints_of, words_of
from wmil_pipeline.terminal.printing import as_toml, printable

_FOOTER = """
# An aspect that nobody rated is found by its keywords. `wmil suggest` proposes some.
# [aspects.service]
# keywords = ["service", "staff", "rude"]

[output]
path = "warehouse"
"""
_LONGEST_ASPECT_NAME = 4  # words; a survey's columns are whole questions
_COMMONEST_KEYWORD = 0.7  # a word in a larger share of the reviews marks nothing
_OF_ANY_RATING = {"rating", "plain"}


def _number(value: float) -> str:
    return f"{value:g}"


def _pattern(pattern: str) -> str:
    """Quote a pattern so that its backslashes need no doubling, where TOML allows it."""
    return f"'{pattern}'" if pattern.isprintable() and "'" not in pattern else as_toml(pattern)


def _own_words(column: Column) -> list[str]:
    """Return the words that say what is rated. In `details.food.score`, that is food."""
    parts = (
        [word for word in words_of(part) if word == "value" or not hints_of(word) & _OF_ANY_RATING]
        for part in reversed(re.split(r"[./](?! )", column.name))
    )
    return next(filter(None, parts), column.words)


def _keywords(column: Column, guess: Guess) -> list[str]:
    """Return the words of an aspect's name that reviews use, and no other aspect's name has.

    A name alone finds only sentences that have all of it, and nobody writes "wifi connectivity".
    """
    others = (scale.column for scale in guess.scales if scale.column is not column)
    taken = {word for other in others for word in other.words}.union(
        WORDS["phrases"]["english"].split()
    )
    words = [word for word in _own_words(column) if word not in taken]
    return [word for word in words if 0 < guess.evidence.share_with(word) < _COMMONEST_KEYWORD]


def _aspect_name(column: Column, taken: list[str]) -> str:
    own = _own_words(column)
    name = re.sub("[^a-z_]", "", "_".join(own[-_LONGEST_ASPECT_NAME:])).strip("_")
    is_free = len(name) > 1 and name not in [*taken, "overall", "none"]
    return name if is_free else f"aspect_{len(taken) + 1}"


def _aspect_lines(guess: Guess) -> list[str]:
    if not guess.scales:
        candidates = [f"# It could be {printable(text, 300)}" for text in guess.possible_ratings]
        lines = ["[aspects.overall]", 'rating = ""  # fill in the column', "scale = [1, 5]"]
        return ["", *candidates, *(line if guess.has_stars else f"# {line}" for line in lines)]
    lines, names = [], list[str]()
    for scale in guess.scales:
        is_overall = not names and guess.has_overall and not scale.is_label
        names.append("overall" if is_overall else _aspect_name(scale.column, names))
        lines += ["", f"[aspects.{names[-1]}]"]
        if scale.is_label:
            lines.append(f"label = {as_toml(scale.column.name)}  # yes or no")
        else:
            lines += [
                f"rating = {as_toml(scale.column.name)}",
                f"scale = [{', '.join(map(_number, scale.bounds))}]  # lowest, highest",
            ]
        is_one_side = len(guess.scales) > 1 and not is_overall and not scale.is_label
        keywords = _keywords(scale.column, guess) if is_one_side else []
        if keywords and keywords != [names[-1]]:
            lines.append(f"keywords = {as_toml(keywords)}  # add others that reviewers use")
    return lines


def _column_line(key: str, column: Column | None, comment: str) -> str:
    return (
        f"{key} = {as_toml(column.name)}  # {comment}" if column else f'# {key} = ""  # {comment}'
    )


def _column_lines(guess: Guess) -> list[str]:
    names = [column.name for column in guess.texts]
    lines = [
        f"text = {as_toml(names if len(names) > 1 else names[0])}  # one column, or a list to join",
        _column_line("id", guess.id, "without it, an id is derived"),
        _column_line("item", guess.item, "what the review is about"),
    ]
    if guess.item_name:
        lines.append(_column_line("item_name", guess.item_name, "what the report calls it"))
    if guess.ambiguous_date:
        lines += [
            "# The dates could be day first or month first. Say which, to use them:",
            f"# date = {as_toml(guess.ambiguous_date.name)}",
            '# date_format = "%d/%m/%Y"',
        ]
    else:
        lines.append(_column_line("date", guess.date, "when it was written"))
    if guess.date_format:
        lines.append(f"date_format = {as_toml(guess.date_format)}")
    if guess.keep:
        lines.append(f"keep = {as_toml([c.name for c in guess.keep])}  # to compare reviews by")
    lines.append(f"language = {as_toml(guess.languages.main)}")
    if guess.languages.column:
        lines.append(_column_line("language_column", guess.languages.column, "each review's own"))
    return lines


def _value_lines(guess: Guess) -> list[str]:
    lines = []
    if markers := dict.fromkeys(marker for scale in guess.scales for marker in scale.not_rated):
        lines.append(f"not_rated = {as_toml(list(markers))}")
    if words := {word: n for scale in guess.scales for word, n in scale.words.items()}:
        pairs = (f"{as_toml(word)} = {_number(number)}" for word, number in words.items())
        lines.append(f"rating_words = {{ {', '.join(pairs)} }}")
    if guess.filler:
        lines.append("remove = [  # the site's filler, as regular expressions")
        lines += [*(f"    {_pattern(pattern)}," for pattern in guess.filler), "]"]
    return lines


def draft(guess: Guess, source: list[str], model: list[str]) -> str:
    """Return the settings. `source` and `model` are the lines that say where and with what."""
    lines = [
        "# Settings for wmil. Paths start at this file. docs/settings.md lists every setting.",
        f"# The columns are: {printable(', '.join(c.name for c in guess.columns), 600)}",
        "",
        "[input]",
        *source,
        *_column_lines(guess),
        *_value_lines(guess),
        *_aspect_lines(guess),
        *model,
    ]
    return "\n".join([*lines, _FOOTER])
