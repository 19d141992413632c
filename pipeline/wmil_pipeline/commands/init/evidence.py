"""What the reviews' words say about another column, in any language."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from wmil.core.ragged import owners
from wmil.polarity.lexicon import english_lexicon
from wmil.text.bags import TextBags
from wmil.text.tokens import tokenise
from wmil_pipeline.commands.init.column import Column, correlation
from wmil_pipeline.commands.init.filler import own_words
from wmil_pipeline.commands.init.words import WORDS

REVIEWS_READ = 1200  # the time to fit grows with the cube of this
_LONGEST_READ = 1500  # characters of a review
_SHORTEST_TOLD = 25  # bytes; the language of "Super" cannot be told


@dataclass(frozen=True)
class Evidence:
    """Some reviews of the sample. The methods take a number for each row of the whole sample."""

    rows: np.ndarray
    texts: pa.Array

    @classmethod
    def of(cls, columns: list[Column], filler: list[str]) -> "Evidence":
        with_text = np.flatnonzero(np.any([column.codes >= 0 for column in columns], axis=0))
        rows = np.sort(np.random.default_rng(0).permutation(with_text)[:REVIEWS_READ])
        texts = pc.utf8_slice_codeunits(own_words(columns, rows, filler), 0, _LONGEST_READ)
        is_used = np.asarray(pc.utf8_length(texts)) > 0
        return cls(rows[is_used], texts.filter(is_used))

    @cached_property
    def _bags(self) -> TextBags:
        return TextBags(self.texts, np.arange(len(self.texts) + 1))

    @cached_property
    def languages(self) -> dict[int, str]:
        """The languages of some of the reviews, by their rows."""
        import py3langid  # its model takes most of a second to load

        texts = list(zip(self.rows.tolist(), self.texts.to_pylist(), strict=True))
        texts = [pair for pair in texts if len(pair[1].encode()) >= _SHORTEST_TOLD] or texts
        return {row: py3langid.classify(text)[0] for row, text in texts[:: len(texts) // 300 + 1]}

    @cached_property
    def is_english(self) -> bool:
        """Whether four in five reviews are in English. Common words can spare the detector."""
        common = tokenise(pa.array([WORDS["phrases"]["english"]])).hashes
        if np.isin(self._bags.tokens.hashes, common).sum() > len(self._bags.tokens.hashes) / 6:
            return True
        return list(self.languages.values()).count("en") >= 0.8 * len(self.languages)

    @cached_property
    def _similarity(self) -> np.ndarray:
        """The products of the reviews' TF-IDF vectors, taken about their mean."""
        terms, offsets = self._bags.tokens.terms(2)
        _, features = np.unique(terms, return_inverse=True)
        shape = len(self.texts), features.max(initial=0) + 1
        held = sparse.csr_array((np.ones(len(terms)), (owners(offsets), features)), shape).sign()
        holders = held.sum(axis=0)
        weighted = held * (np.log((len(self.texts) + 1) / np.maximum(holders, 1)) * (holders > 1))
        vectors = (weighted / (np.sqrt((weighted**2).sum(axis=1))[:, None] + 1e-9)).tocsr()
        products = (vectors @ vectors.T).toarray()
        means = products.mean(axis=0)
        return np.asarray(products - means - means[:, None] + means.mean(), np.float32)

    @cached_property
    def _inverse(self) -> np.ndarray:
        return np.linalg.inv(self._similarity + np.eye(len(self.texts), dtype=np.float32))

    def share_with(self, word: str) -> float:
        """Return the share of the reviews that have a word."""
        pattern = rf"\b{word}\b" if word.isascii() else word
        found = pc.match_substring_regex(self.texts, pattern, ignore_case=True)
        return float(found.true_count / max(len(found), 1))

    def known(self, numbers: np.ndarray) -> int:
        """Count the reviews that have a number."""
        return int(np.sum(~np.isnan(numbers[self.rows])))

    def predicted(self, numbers: np.ndarray) -> np.ndarray:
        """Predict each review's number from its words, by ridge regression on the other reviews."""
        own = numbers[self.rows]
        centred = np.nan_to_num(own - np.nanmean(own))
        return np.asarray(centred - self._inverse @ centred / self._inverse.diagonal())

    def agreement(self, numbers: np.ndarray) -> float:
        """Return how well the words predict the numbers, as a correlation."""
        if self.known(numbers) < 8:
            return 0
        return max(0, correlation(self.predicted(numbers), numbers[self.rows]))

    @cached_property
    def _praise(self) -> np.ndarray:
        return np.tanh(english_lexicon().read(self._bags).valence / 4)

    def praise(self, numbers: np.ndarray) -> float:
        """Correlate the numbers with the praise in English reviews. Other languages give 0."""
        return correlation(self._praise, numbers[self.rows]) if self.is_english else 0

    def is_ordered(self, numbers: np.ndarray) -> bool:
        """Tell whether near numbers have more alike texts than far ones. Mere codes do not."""
        own = numbers[self.rows]
        levels, counts = np.unique(own[~np.isnan(own)], return_counts=True)
        levels = levels[counts >= 3]
        members = own == levels[:, None]
        weights = members / members.sum(axis=1, keepdims=True)
        alike = weights @ self._similarity @ weights.T
        one, other = np.triu_indices(len(levels), 1)
        gaps = levels[other] - levels[one]
        return len(levels) >= 4 and np.corrcoef(gaps, alike[one, other])[0, 1] < -0.6
