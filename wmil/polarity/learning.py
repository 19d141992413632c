"""Learn a corpus's tone model: from synthetic examples, the user's labels, and the encoder."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from wmil.core.ragged import owners
from wmil.core.softmax_regression import SoftmaxRegression, fit_softmax
from wmil.features.encoder import SentenceEncoder
from wmil.polarity import tone
from wmil.polarity.examples import examples
from wmil.polarity.lexicon import Lexicon, read_with
from wmil.polarity.tone import ToneModel, WordFeatures, doubts
from wmil.text.bags import TextBags
from wmil.text.vocabulary import commonest, count_terms

_CLASS_OF_LIST = {
    **dict.fromkeys(("complaints", "requests", "bad_verdicts", "consequences"), tone.NEGATIVE),
    **dict.fromkeys(("facts", "non_answers"), tone.NEUTRAL),
    **dict.fromkeys(("praise", "good_verdicts"), tone.POSITIVE),
    **dict.fromkeys(("negated_praise", "better_rivals"), tone.TURNED_NEGATIVE),
    **dict.fromkeys(("denied_complaints", "worse_rivals"), tone.TURNED_POSITIVE),
}
PENALTY, STUDENT_PENALTY = 0.2, 0.03
# Beside an example's 1: the weights of a turned example, of a sentence that the user has labelled,
# and of a passage of the corpus for the careful model and for the quick one that it teaches.
TURNED_WEIGHT, LABEL_WEIGHT, OWN_WEIGHT, TAUGHT_WEIGHT = 1.6, 3, 0.2, 0.5
STAR_TRUST = 0.8  # the best rating makes praise nine times as likely as a complaint
TURNED_RATE = 0.2  # how much rarer turned opinions are in reviews than among the examples
# A passage that is used so often, with a mean rating within so many standard deviations of all, and
# at least this probability of being neutral, gets that many times the odds.
MIN_REPEATS, PLAIN_GAP, DOUBTFUL, PLAIN_ODDS = 15, 0.3, 0.12, 12
TAUGHT_BYTES, BYTES_WITHOUT_ENCODER, MAX_TERMS = 700_000, 250_000, 20_000
# The text that the encoder may read when the whole corpus is scored, or this share of it if more.
SCORING_BYTES, SCORING_SHARE = 700_000, 0.012


@dataclass(frozen=True)
class Polarities:
    """Reviews whose sentences a person has labelled."""

    text: TextBags
    classes: np.ndarray  # `tone.NEGATIVE`, `tone.NEUTRAL` or `tone.POSITIVE`; −1 where not labelled


def _alone(texts: pa.Array) -> TextBags:
    return TextBags(texts, np.arange(len(texts) + 1))


def _known(labelled: Polarities | None) -> tuple[TextBags, np.ndarray, np.ndarray]:
    """Return the examples and the labelled sentences, their targets, and which are examples."""
    texts, lists = examples()
    classes = np.array([_CLASS_OF_LIST[name] for name in lists])
    if labelled:
        texts = pa.concat_arrays([texts, labelled.text.sentences.filter(labelled.classes >= 0)])
        classes = np.r_[classes, labelled.classes[labelled.classes >= 0]]
    is_example = np.arange(len(texts)) < len(lists)
    weights = np.select([~is_example, classes > tone.POSITIVE], [LABEL_WEIGHT, TURNED_WEIGHT], 1)[
        :, None
    ]
    return _alone(texts), weights * np.eye(len(tone.CLASSES))[classes], is_example


def _features(words: WordFeatures, passages: TextBags) -> list:
    return words.of(passages, *read_with(words.lexicon, passages)[:2])


def _least_doubt(
    words: WordFeatures, quick: SoftmaxRegression, sample: TextBags, share: float
) -> float:
    sizes = pc.binary_length(sample.sentences).to_numpy() / share
    found = doubts(quick.logits(_features(words, sample)), sample)
    order, budget = np.argsort(-found), max(SCORING_BYTES, SCORING_SHARE * sizes.sum())
    return float(np.append(found[order], 0)[np.searchsorted(np.cumsum(sizes[order]), budget)])


def _given_stars(odds: np.ndarray, stars: np.ndarray) -> np.ndarray:
    """Revise which way passages lean by their reviews' ratings, but not whether they do."""
    happy = 0.5 + STAR_TRUST * np.nan_to_num(stars - 0.5)
    likelihood = np.column_stack(
        [1 - happy, 0 * happy, happy, TURNED_RATE * (1 - happy), TURNED_RATE * happy]
    )
    leaning, neutral = odds * likelihood, odds[:, [tone.NEUTRAL]]
    leaning *= (1 - neutral) / leaning.sum(axis=1, keepdims=True).clip(1e-9)
    leaning[:, [tone.NEUTRAL]] = neutral
    return leaning


def _given_repeats(odds: np.ndarray, texts: pa.Array, stars: np.ndarray) -> np.ndarray:
    """Take a doubtful passage for a fact if it recurs often, whatever the rating."""
    text, is_rated = texts.dictionary_encode().indices.to_numpy(), ~np.isnan(stars)
    if not is_rated.any():
        return odds
    uses = np.bincount(text, is_rated)
    gap = np.bincount(text, np.where(is_rated, stars - np.nanmean(stars), 0)) / uses.clip(1)
    is_plain = (uses >= MIN_REPEATS) & (np.abs(gap) < PLAIN_GAP * np.nanstd(stars))
    odds = odds.copy()
    odds[is_plain[text] & (odds[:, tone.NEUTRAL] > DOUBTFUL), tone.NEUTRAL] *= PLAIN_ODDS
    return odds / odds.sum(axis=1, keepdims=True)


def _stacked(first: list, second: list) -> list:
    return [
        sparse.vstack([first[0], second[0]], "csr"),
        *map(np.vstack, zip(first[1:], second[1:], strict=True)),
    ]


def learn_tone(
    sample: TextBags,
    stars: np.ndarray,
    sampled_share: float,
    lexicon: Lexicon | None,
    encoder: SentenceEncoder | None,
    labelled: Polarities | None = None,
) -> ToneModel | None:
    """Learn the tone model, or return None if nothing knows the reviews' language.

    A first model learns from the examples and labels. Its readings of the sample, revised by the
    stars, then teach the final one the words and the turns of phrase of this field.

    Parameters
    ----------
    sample, stars
        The passages of random reviews, and each review's rating from 0 to 1, or NaN.
    sampled_share
        The share of the corpus that these reviews are.
    lexicon
        It is there for English, the language of the examples.
    """
    if not (lexicon or encoder):
        return None
    known, targets, is_example = _known(labelled)
    sizes = np.cumsum(pc.binary_length(sample.sentences).to_numpy())
    count = np.searchsorted(sizes, TAUGHT_BYTES if encoder else BYTES_WITHOUT_ENCODER) + 1
    own = _alone(sample.sentences[:count])
    common = commonest(count_terms(own.tokens, own.offsets, 2), 2, MAX_TERMS)["hash"].to_numpy()
    words = WordFeatures(np.union1d(known.tokens.terms(2)[0], common), lexicon)
    # In another language the examples' words would draw off what the encoder has to learn.
    speaks = (~is_example | bool(lexicon)).astype(np.float32)
    terms, totals = _features(words, known)
    of_known, of_own = [sparse.diags_array(speaks) @ terms, totals], _features(words, own)
    if encoder:
        of_known.append(encoder.encode(known.sentences))
        of_own.append(encoder.encode(own.sentences))
    first = fit_softmax(of_known, targets, PENALTY)
    stars = stars[owners(sample.offsets)[: len(own)]]
    answers = _given_stars(_given_repeats(first.probabilities(of_own), own.sentences, stars), stars)
    both = _stacked(of_known, of_own)
    best = fit_softmax(both, np.vstack([targets, OWN_WEIGHT * answers]), PENALTY)
    if not encoder:
        return ToneModel(words, best)
    lessons = np.vstack([speaks[:, None] * targets, TAUGHT_WEIGHT * best.probabilities(of_own)])
    quick = fit_softmax(both[:-1], lessons, STUDENT_PENALTY)
    return ToneModel(words, quick, best, _least_doubt(words, quick, sample, sampled_share), encoder)
