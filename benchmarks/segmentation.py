"""Segmentation and summaries against people's sentence labels, and keyword aspects' ratings."""

import sys
import tempfile
from dataclasses import replace

import numpy as np
from sklearn.metrics import roc_auc_score

import wmil
from benchmarks import corpora
from wmil.ragged import group_sums, owners
from wmil.segment.assignment import NONE, best_of_own, one_for_every_aspect
from wmil.segment.learning import learn_from_labels
from wmil.segment.observations import Observer
from wmil.segment.segmenters import SaliencySegmenter, decide
from wmil_jobs.labels import read_labels
from wmil_jobs.storage import Location

RESTAURANT_KEYWORDS = {
    "food": ["food", "delicious", "dish", "menu"],
    "service": ["service", "waiter", "staff", "rude"],
    "ambience": ["ambience", "atmosphere", "decor", "music"],
    "price": ["price", "prices", "expensive", "cheap"],
    "overall": ["overall", "recommend", "back", "place"],
}
HOTEL_KEYWORDS = {
    "value": ["price", "money", "worth"],
    "rooms": ["room", "bed", "bathroom"],
    "location": ["walk", "located", "close"],
    "cleanliness": ["clean", "dirty", "spotless"],
    "checkin": ["check in", "front desk", "reception"],
    "service": ["staff", "helpful", "rude"],
    "business": ["internet", "wifi", "conference"],
}
HEADER = (
    "| Case | Segmentation | on the unseen half | Null for no aspect | Forced summary "
    "| Default summary | its coverage | Summary AUC |"
)


def train(corpus, keywords):
    settings = corpora.settings_for(corpus)
    if keywords:
        overall = settings["aspects"]["overall"]
        settings["aspects"] = {name: {"keywords": words} for name, words in keywords.items()}
        settings["aspects"]["overall"] = settings["aspects"].get("overall", {}) | overall
    with tempfile.TemporaryDirectory() as folder:
        corpora.run_wmil("train", settings, folder)
        return wmil.load(f"{folder}/warehouse/model")


def labelled_reviews(corpus, model):
    labelled = read_labels(
        [Location(str(corpora.DATA / f"{corpus}/labelled.parquet"))], model.aspects
    )
    return model.rater.rate(labelled.text), labelled.allowed


def report(case, segmentation, rated, truth):
    offsets, aspects, fit = rated.text.offsets, truth.shape[1] - 1, segmentation.summary_fit
    has_aspect = ~truth[:, NONE]
    is_right = truth[np.arange(len(truth)), segmentation.aspects]
    is_unseen = owners(offsets) % 2 == 1  # the method's constants were chosen on the other half
    forced = one_for_every_aspect(fit, offsets)[np.diff(offsets) > aspects]
    own = best_of_own(fit, segmentation.aspects, offsets)
    figures = [
        is_right[has_aspect].mean(),
        is_right[has_aspect & is_unseen].mean(),
        is_right[~has_aspect].mean(),
        truth[forced, np.arange(aspects)].mean(),
        truth[own[own != NONE], np.nonzero(own != NONE)[1]].mean(),
        np.sum(own != NONE) / np.sum(group_sums(truth[:, :NONE], offsets) > 0),
        roc_auc_score(truth[:, :NONE], segmentation.confidence[:, :NONE]),
    ]
    print(f"| {case} | " + " | ".join(f"{100 * f:.1f}" for f in figures) + " |", flush=True)


def five_fold(observer, structure, prior, rated, truth, at_most=None):
    """What the pipeline does with `segment.labels`, choosing the penalty inside each fold."""
    seen, reviews = observer.observe(rated), np.arange(len(rated.text))
    marginals = np.zeros(truth.shape)
    for fold in range(5):
        known, known_sentences = seen.take(reviews[reviews % 5 != fold][:at_most])
        held, held_sentences = seen.take(reviews[reviews % 5 == fold])
        crf = learn_from_labels(known, truth[known_sentences], structure, None, prior).crf
        marginals[held_sentences] = crf.marginals(held)
    return decide(marginals, rated.polarity)


def beer():
    model = train("beer", None)
    rated, truth = labelled_reviews("beer", model)
    observer, crf = model.segmenter.observer, model.segmenter.crf
    report("Beer, highest saliency", SaliencySegmenter().segment(rated), rated, truth)
    report("Beer, no labels, no keywords", model.segmenter.segment(rated), rated, truth)
    report(
        "Beer, 20 labelled reviews",
        five_fold(observer, "crf-d", crf, rated, truth, 20),
        rated,
        truth,
    )
    report("Beer, with labels", five_fold(observer, "crf-d", crf, rated, truth), rated, truth)
    for structure in ("logreg", "crf-u", "crf-d"):
        for name, plain in (
            ("words", Observer(observer.lexicon, None, ())),
            ("words + MIR", replace(observer, hmm=None)),
        ):
            report(
                f"Table 6: {structure}, {name}",
                five_fold(plain, structure, None, rated, truth),
                rated,
                truth,
            )
    offsets = rated.text.offsets
    best = one_for_every_aspect(truth[:, :NONE].astype(float), offsets)[np.diff(offsets) > 5]
    print(
        f"The labels themselves give forced summaries {100 * truth[best, np.arange(5)].mean():.1f}."
    )


def restaurants():
    model = train("restaurants", RESTAURANT_KEYWORDS)
    rated, truth = labelled_reviews("restaurants", model)
    report("Restaurants, keywords", model.segmenter.segment(rated), rated, truth)


def hotels():
    model, test = train("hotels", HOTEL_KEYWORDS), corpora.read("hotels/test")
    predicted = dict(
        zip(model.aspects, corpora.predictions(model, test["text"].to_pylist()).T, strict=True)
    )
    print(
        "| Aspect | Reviews that discuss it | Correlation | of the overall prediction | beyond overall |"
    )
    for name in HOTEL_KEYWORDS:
        hidden, overall = corpora.ratings_in(test, [name, "overall"]).T
        columns = np.array([hidden, predicted[name], predicted["overall"], overall])
        known = columns[:, ~np.isnan(columns).any(axis=0)]
        precision = np.linalg.inv(np.corrcoef(known[[0, 1, 3]]))
        partial = -precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1])
        own, general = np.corrcoef(known)[0, 1:3]
        print(
            f"| {name} | {np.mean(~np.isnan(predicted[name])):.0%} | {own:.2f} | {general:.2f} | {partial:.2f} |"
        )


if __name__ == "__main__":
    print(HEADER)
    for case in sys.argv[1:] or ["beer", "restaurants", "hotels"]:
        {"beer": beer, "restaurants": restaurants, "hotels": hotels}[case]()
