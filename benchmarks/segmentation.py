"""Segmentation and summaries against people's sentence labels, and keyword aspects' ratings."""

import sys
import tempfile
from dataclasses import replace

import numpy as np

import wmil
from benchmarks import corpora, timing
from wmil.core.ragged import owners
from wmil.evaluation.sentences import segmentation_scores
from wmil.segment.observations import Observer
from wmil.segment.segmenters import SaliencySegmenter, decide
from wmil.segment.selection import LabelTrial
from wmil_jobs.sources.labels import read_labels
from wmil_jobs.store.storage import Location

RESTAURANT_KEYWORDS = {
    name: corpora.RESTAURANT_KEYWORDS[name]
    for name in ("food", "service", "ambience", "price", "overall")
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
        timing.run_wmil("train", settings, folder)
        return wmil.load(f"{folder}/warehouse/model")


def labelled_reviews(corpus, model):
    labelled = read_labels(
        [Location(str(corpora.DATA / f"{corpus}/labelled.parquet"))], model.aspects
    )
    return model.rater.rate(labelled.text), labelled.allowed


def report(case, segmentation, rated, truth):
    offsets = rated.text.offsets
    # The method's constants were chosen on the reviews at even positions.
    unseen = truth | (owners(offsets) % 2 == 0)[:, None]
    figures = [measure.value for measure in segmentation_scores(segmentation, truth, offsets)]
    figures.insert(1, next(segmentation_scores(segmentation, unseen, offsets)).value)
    print(f"| {case} | " + " | ".join(f"{100 * f:.1f}" for f in figures) + " |", flush=True)


def beer():
    model = train("beer", None)
    rated, truth = labelled_reviews("beer", model)
    observer, texts = model.segmenter.observer, corpora.read("beer/train")["text"][:2700]
    trial = LabelTrial(observer, "crf-d", model.rater.rate(corpora.split(texts)), rated, truth)
    report("Beer, highest saliency", SaliencySegmenter().segment(rated), rated, truth)
    report("Beer, no labels, no keywords", model.segmenter.segment(rated), rated, truth)
    report("Beer, 20 labelled reviews", trial.nested(None, at_most=20), rated, truth)
    report("Beer, with labels", trial.nested(None), rated, truth)
    for structure in ("logreg", "crf-u", "crf-d"):
        for name, features in (("words", ()), ("words + MIR", observer.features)):
            plain = replace(
                trial, observer=Observer(observer.reader, None, features), structure=structure
            )
            report(f"Table 6: {structure}, {name}", plain.nested(None), rated, truth)
    report("The labels themselves", decide(truth.astype(float), rated.polarity), rated, truth)


def restaurants():
    model = train("restaurants", RESTAURANT_KEYWORDS)
    rated, truth = labelled_reviews("restaurants", model)
    report("Restaurants, keywords", model.segmenter.segment(rated), rated, truth)


def hotels():
    model, test = train("hotels", HOTEL_KEYWORDS), corpora.read("hotels/test")
    predicted = dict(
        zip(model.aspects, corpora.predictions(model, test["text"].to_pylist()).T, strict=True)
    )
    print("| Aspect | Discussed in | Correlation | of the overall prediction | beyond overall |")
    for name in HOTEL_KEYWORDS:
        hidden, overall = corpora.ratings_in(test, [name, "overall"]).T
        columns = np.array([hidden, predicted[name], predicted["overall"], overall])
        known = columns[:, ~np.isnan(columns).any(axis=0)]
        precision = np.linalg.inv(np.corrcoef(known[[0, 1, 3]]))
        partial = -precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1])
        discussed = np.mean(~np.isnan(predicted[name]))
        own, general = np.corrcoef(known)[0, 1:3]
        print(f"| {name} | {discussed:.0%} | {own:.2f} | {general:.2f} | {partial:.2f} |")


if __name__ == "__main__":
    print(HEADER)
    for case in sys.argv[1:] or ["beer", "restaurants", "hotels"]:
        {"beer": beer, "restaurants": restaurants, "hotels": hotels}[case]()
