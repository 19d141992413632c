"""Look words up in `words.toml`."""

import re
import tomllib
import unicodedata
from importlib.resources import files

WORDS = tomllib.loads(files(__package__).joinpath("words.toml").read_text("utf-8"))
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff"  # Thai, Japanese and Chinese
_JOINS_WORDS = re.compile(f"[{UNSPACED}\uac00-\ud7af]")  # Korean too, in a name


def without_accents(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text)
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", letters))


_NAMES = {hint: set(without_accents(words).split()) for hint, words in WORDS["names"].items()}


def words_of(name: str) -> list[str]:
    """Split a column's name into plain words: `reviewerID` has reviewer and id."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", without_accents(name))
    return re.findall(r"[^\W\d_]+", spaced.lower())


def hints_of(word: str) -> set[str]:
    """Return the lists of `[names]` that have this word."""
    if _JOINS_WORDS.search(word):
        return {
            hint
            for hint, known in _NAMES.items()
            if any(k in word for k in known if not k.isascii())
        }
    return {hint for hint, known in _NAMES.items() if word in known}
