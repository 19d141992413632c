"""Tell the reviews' language from their text, and find a column that agrees with it."""

from collections import Counter
from dataclasses import dataclass

from wmil.text.languages import language_code
from wmil_pipeline.commands.init.column import Column, best
from wmil_pipeline.commands.init.evidence import Evidence

# The detector does not tell these from their neighbours.
_CLOSE = {"ms": "id", "nb": "no", "nn": "no", "gl": "es", "wuu": "zh", "yue": "zh"}


@dataclass(frozen=True)
class Languages:
    main: str = "en"
    column: Column | None = None
    share: float = 1  # of the reviews that are in the main language


def _names_languages(column: Column) -> bool:
    least = 0.5 if column.is_called("language") else 0.95
    return (
        len(column.distinct) < 200
        and column.share(lambda cell: len(cell) < 40 and language_code(cell)) > least
    )


def languages_of(columns: list[Column], evidence: Evidence) -> Languages:
    """Find the main language, and a column with each review's, unless all are in English."""
    named = list(filter(_names_languages, columns))
    if evidence.is_english and all(len(column.distinct) == 1 for column in named):
        return Languages()
    if not (detected := {row: _CLOSE.get(code, code) for row, code in evidence.languages.items()}):
        return Languages()
    main, count = Counter(detected.values()).most_common(1)[0]

    def agreement(column: Column) -> float:
        """A column may hold the language of the reviewer's browser, or a country."""
        codes = {row: column.codes[row] for row in detected if column.codes[row] >= 0}
        given = {row: language_code(column.distinct[code]) or "" for row, code in codes.items()}
        right = sum(_CLOSE.get(code, code) == detected[row] for row, code in given.items())
        # It must do about as well as taking every review to be in the main language.
        return right * (right >= max(0.5 * len(given), 0.9 * count * len(given) / len(detected)))

    main = main if language_code(main) else "en"
    return Languages(main, best(named, agreement), count / len(detected))
