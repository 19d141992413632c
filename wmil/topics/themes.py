"""Group opinionated sentences into themes, for users who do not know their aspects yet.

Words that share sentences are clustered: each is described by the company it keeps (positive
pointwise mutual information, reduced by SVD). The direction from complaint to praise is removed
from that space first, so that `rude` lands beside `friendly` and not beside `stale`.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from wmil.core.bags import TextBags
from wmil.core.ragged import group_sums
from wmil.errors import DataError
from wmil.segment.words import WordReader
from wmil.text.vocabulary import Vocabulary, commonest, count_terms

MAX_WORDS = 1500
DIMENSIONS = 40
OPINIONATED = 0.2  # the least polarity, either way
KEYWORDS = 6


@dataclass(frozen=True)
class Theme:
    keywords: list[str]
    share: float  # of the reviews that voice an opinion on it
    complaint_share: float
    # What its sentences add to the rating of a review that complains of it, or praises it.
    complaint_effect: float
    praise_effect: float
    complaints: list[str]
    praise: list[str]


def _word_vectors(
    words: sparse.csr_array, leaning: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Unit vectors, and how particular each word's company is."""
    together = (words.T @ words).toarray().astype(np.float64)
    np.fill_diagonal(together, 0)
    totals = together.sum(axis=1) + 1e-9
    expected = np.outer(totals, totals) / totals.sum()
    company = np.log((together + 2) / (expected + 2)).clip(0)
    left, strengths, _ = randomized_svd(
        company, min(DIMENSIONS, len(company) - 1), random_state=seed
    )
    vectors = normalize(left * strengths**0.5)
    vectors -= vectors.mean(axis=0)
    direction = normalize([(leaning - leaning.mean()) @ vectors])[0]
    vectors -= np.outer(vectors @ direction, direction)
    particularity = (together * company).sum(axis=1) / totals
    return normalize(vectors), particularity


def _quotes(sentences: pa.Array, strength: np.ndarray) -> list[str]:
    best = np.argsort(-strength, kind="stable")[:20]
    return list(dict.fromkeys(sentences.take(best[strength[best] > 0]).to_pylist()))[:2]


def find_themes(
    text: TextBags, polarity: np.ndarray, contribution: np.ndarray, count: int, seed: int
) -> list[Theme]:
    """Those that cost the most rating come first. `contribution` is to the primary aspect."""
    counts = count_terms(text.tokens, text.offsets, ngrams=1)
    reader = WordReader.build(Vocabulary(commonest(counts, 2, len(counts))), len(text), {})
    words, offsets = reader.read(text).words, text.offsets
    spelled = np.array(reader.vocabulary.words.to_pylist())
    holders = words.sum(axis=0)
    is_word = np.array([w.isalpha() and (len(w) > 2 or not w.isascii()) for w in spelled])
    usable = np.flatnonzero(reader.is_topical & is_word & (holders >= 8))[:MAX_WORDS]
    if len(usable) < 3 * count:
        raise DataError(
            f"There is too little text for {count} themes. Ask for fewer, or add reviews."
        )
    words, holders, spelled = words[:, usable], holders[usable], spelled[usable]
    vectors, particularity = _word_vectors(words, polarity @ words / holders, seed)
    weight = particularity**2
    found = KMeans(count, n_init=10, random_state=seed).fit(
        vectors, sample_weight=weight * holders**0.5 + 1e-9
    )
    closeness = (vectors @ normalize(found.cluster_centers_).T).clip(0)
    membership = closeness**2 * np.eye(count)[found.labels_] * particularity[:, None]

    evidence = words @ membership
    theme_of = np.where(
        evidence.max(axis=1) > np.median(membership.max(axis=1)), evidence.argmax(axis=1), -1
    )
    lengths = np.diff(text.tokens.offsets)
    quotable = np.abs(polarity) * (lengths >= 4) * (lengths <= 30)
    themes = []
    for theme in range(count):
        is_complaint = (theme_of == theme) & (polarity < -OPINIONATED)
        is_praise = (theme_of == theme) & (polarity > OPINIONATED)
        complaining, praising = (
            group_sums(side, offsets) > 0 for side in (is_complaint, is_praise)
        )
        if not (complaining | praising).any():
            continue
        uses = (is_complaint | is_praise) @ words
        ranked = np.argsort(-membership[:, theme] * uses**0.5, kind="stable")[:KEYWORDS]
        ranked = ranked[membership[ranked, theme] > 0]
        on_topic = quotable * np.minimum(words[:, ranked].sum(axis=1), 2)
        themes.append(
            Theme(
                keywords=spelled[ranked].tolist(),
                share=float(np.mean(complaining | praising)),
                complaint_share=float(complaining.mean()),
                complaint_effect=float(
                    contribution[is_complaint].sum() / max(complaining.sum(), 1)
                ),
                praise_effect=float(contribution[is_praise].sum() / max(praising.sum(), 1)),
                complaints=_quotes(text.sentences, on_topic * is_complaint),
                praise=_quotes(text.sentences, on_topic * is_praise),
            )
        )
    return sorted(themes, key=lambda theme: theme.complaint_share * theme.complaint_effect)
