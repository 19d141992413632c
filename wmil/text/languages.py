"""Turn the ways in which exports name a language into the code that picks its sentence rules."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache

_NAMES_ON_STEAM = {
    "schinese": "zh",
    "tchinese": "zh",
    "koreana": "ko",
    "brazilian": "pt",
    "latam": "es",
}
_LONGEST_NAME = 40
_MOST_NAMED = 5


@cache
def _codes_by_spelling() -> dict[str, str]:
    """Map every code and English name in Unicode's locale data to the language's shortest code."""
    import babel.core

    names = {str(code): str(name) for code, name in babel.Locale("en").languages.items()}
    aliases = dict(babel.core.get_global("language_aliases"))  # deu and ger are de
    spellings = {name: code for code, name in names.items()} | aliases | {c: c for c in names}
    return _NAMES_ON_STEAM | {
        spelling.casefold(): code.partition("_")[0] for spelling, code in spellings.items()
    }


@lru_cache(maxsize=1024)
def language_code(given: str) -> str | None:
    """Return `de` for `de`, `DE`, `de-AT`, `deu` and `German`, and None for an unknown language."""
    name = given.strip().casefold()
    if name == "en":  # the default needs no locale data
        return name
    codes = _codes_by_spelling()
    without_region = re.split("[-_(]", name, maxsplit=1)[0].strip()
    return codes.get(name) or codes.get(without_region)


def standard_language(given: str) -> str:
    """Return the language's code, or else its name as given, which gets the English rules."""
    return language_code(given) or given.strip().lower()[:_LONGEST_NAME]


def unknown_language_warning(languages: Iterable[str]) -> str | None:
    """Return a warning that names those of the languages that are unknown, if any is."""
    unknown = sorted({name for name in languages if not language_code(name)})
    if not unknown:
        return None
    named = ", ".join(map(repr, unknown[:_MOST_NAMED])) + ", ..." * (len(unknown) > _MOST_NAMED)
    return (
        f"No language is called {named}, so English rules split those reviews into sentences. "
        "Give a code such as de or pt-BR, or an English name such as German."
    )
