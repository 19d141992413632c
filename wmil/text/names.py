"""Find the words of a corpus that are names, so that no person is shown as a topic or a word.

Capitals tell most names, and those of places and brands with them. For names in lower case, and
for languages such as German, Faker lists the names of many countries, and simplemma's dictionaries
tell which of them are also ordinary words of the language, as "cord" and "price" are.
"""

import pkgutil
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wmil.text.languages import language_code
from wmil.text.tokens import Tokens, tokenise
from wmil.text.vocabulary import Vocabulary, count_terms

CAPITALS_SAMPLE = 50_000  # sentences
BRAND_SHARE, BRAND_USES = 0.01, 200  # of the sentences, and at least
MOSTLY = 0.55  # of a word's uses
WIDELY_GIVEN = 6  # countries; a word such as "mark" is then taken for a name
# Shares of a word's uses that follow an article. Above the first, "rose" is a flower. Below the
# second, a word that the dictionary lacks is a name although no list has it, or a misspelling.
SELDOM, ALMOST_NEVER = 0.1, 0.02
# In English these come before nouns and adjectives, but not before a person's name.
_ARTICLES = "a an the my our your their this no any some very too more"


@dataclass(frozen=True)
class _Lists:
    given: Counter[str]  # with the number of countries that list each
    family: set[str]
    titles: set[str]

    @classmethod
    @cache
    def load(cls) -> "_Lists":
        package, lists = import_module("faker.providers.person"), cls(Counter(), set(), set())
        for locale in pkgutil.iter_modules(package.__path__):
            provider = vars(import_module(f"{package.__name__}.{locale.name}").Provider)
            for start, found in (
                ("first_names", lists.given),
                ("last_names", lists.family),
                ("prefixes_", lists.titles),
            ):
                own = (names for key, names in provider.items() if key.startswith(start))
                names = chain.from_iterable(each for each in own if isinstance(each, Collection))
                found.update({name.lower().rstrip(".") for name in names})
        return lists


def _is_word_of(language: str | None) -> Callable[[str], bool]:
    """Return a test for a language's ordinary words. Without its dictionary, every word is one."""
    from simplemma.strategies.dictionaries import LOW_MEMORY_DICTIONARY_FACTORY  # slow to import

    try:
        lemmas = LOW_MEMORY_DICTIONARY_FACTORY.get_dictionary(language or "")
    except ValueError:
        return lambda word: True
    return lambda word: (lemmas.get(word) or "").islower()


def _capitalised(sentences: pa.Array) -> set[str]:
    """Find the words that mostly have a capital inside a sentence."""
    inner = pc.list_slice(pc.utf8_split_whitespace(sentences[:CAPITALS_SAMPLE]), 1).flatten()
    inner = pc.utf8_trim(inner, '.,:;!?()"')
    uses = pa.table({"word": pc.utf8_lower(inner), "capital": pc.utf8_is_title(inner)})
    if (pc.mean(uses["capital"]).as_py() or 0) > 0.15:  # as in German, where all nouns have one
        return set()
    shares = uses.group_by("word").aggregate([("capital", "mean")])
    return set(shares.filter(pc.field("capital_mean") > MOSTLY)["word"].to_pylist())


def _share_after(tokens: Tokens, words: Vocabulary, before: list[str]) -> np.ndarray:
    """Give each word the share of its uses that follow one of the words `before`."""
    follows = np.r_[False, np.isin(tokens.hashes, tokenise(pa.array(before, pa.string())).hashes)]
    follows[tokens.offsets] = False
    numbers = words.find(tokens.hashes)
    return np.bincount(numbers, follows[:-1], len(words)) / np.bincount(numbers, None, len(words))


def find_names(sentences: pa.Array, tokens: Tokens, language: str) -> set[str]:
    """Return the names in some sentences, in lower case.

    Parameters
    ----------
    sentences, tokens
        The sentences or passages, and their tokens.
    language
        A code or an English name, which picks the dictionary.
    """
    code, lists = language_code(language), _Lists.load()
    words = Vocabulary(count_terms(tokens, np.array([0, len(sentences)]), ngrams=1))
    spelled, is_word = words.words.to_pylist(), _is_word_of(code)
    after_article = _share_after(tokens, words, _ARTICLES.split() if code == "en" else [])

    def is_given(word: str, share: float) -> bool:
        if lists.given[word] >= WIDELY_GIVEN and share < SELDOM:
            return True
        is_unlisted_name = code == "en" and share < ALMOST_NEVER and word.isalpha()
        return (word in lists.given or is_unlisted_name) and not is_word(word)

    given = {
        w
        for w, share in zip(spelled, after_article, strict=True)
        if len(w) > 2 and is_given(w, share)
    }
    titles = [title for title in lists.titles if title.isalpha()]
    after_name = _share_after(tokens, words, [*given, *titles])
    family = {
        word
        for word, share in zip(spelled, after_name, strict=True)
        if (word in lists.family or share > MOSTLY) and len(word) > 2 and not is_word(word)
    }
    # What so many sentences name is the product, its maker or a rival.
    least = max(BRAND_USES, BRAND_SHARE * len(sentences))
    uses = np.bincount(words.find(tokens.hashes), minlength=len(words))
    brands = set(words.words.filter(uses >= least).to_pylist()) - lists.given.keys() - lists.family
    names = (given | family | _capitalised(sentences)) - brands
    return names | {f"{name}{mark}s" for name in names for mark in "'’"}
