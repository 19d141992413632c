"""The words by which a reader can see that a quote is about an aspect."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def telling_words(learned: list[str], keywords: tuple[str, ...]) -> list[str]:
    """List an aspect's keywords, and those of its learned words that say something."""
    if learned:
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS  # slow to import

        learned = [word for word in learned if re.split("['’]", word)[0] not in ENGLISH_STOP_WORDS]
    words = [*learned, *keywords]
    return list(dict.fromkeys(word.lower()[:60] for word in words))


def is_on_subject(passages: pa.Table, words_of: dict[int, list[str]]) -> np.ndarray:
    """Tell which passages hold a word of their `subject`, or are of a subject that needs none."""
    subject, is_fit = passages["subject"].to_numpy(), np.ones(len(passages), bool)
    for number, words in words_of.items():
        # A word may have an ending, but must not itself be the end of another.
        starts = (r"\b" * bool(re.match("[a-z]", word)) + re.escape(word) for word in words)
        texts = passages["text"].filter(subject == number)
        is_fit[subject == number] = pc.match_substring_regex(
            texts, "|".join(starts), ignore_case=True
        )
    return is_fit
