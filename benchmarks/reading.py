"""How well sentences are read: with no download, taught, by the transformer, and by rivals.

python -m benchmarks.reading restaurants [WAY ...]   polarity, verdicts, checklist, ratings, speed
python -m benchmarks.reading few [WAY ...]           the same, after only 2,000 reviews
python -m benchmarks.reading illness [WAY ...]
python -m benchmarks.reading polish [WAY ...]
python -m benchmarks.reading rivals

A way is `words`, `taught` or `transformer`. Set WMIL_RUNS to a folder to keep the trained models.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from sklearn.metrics import average_precision_score, f1_score
from threadpoolctl import threadpool_limits

import wmil
from benchmarks import corpora, timing
from benchmarks.checklist import shares_right
from wmil.evaluation.sentences import spot_score
from wmil.kinds import ENGLISH_ENCODER, MULTILINGUAL_ENCODER
from wmil_jobs.sources.labels import POLARITIES

WAYS = ("words", "taught", "transformer")
JUDGED = ("food", "service", "ambience", "noise")
SLOW_TEST_REVIEWS = 2000  # the transformer would take minutes over all of them
FEW_REVIEWS = 2000
RUNS = os.environ.get("WMIL_RUNS") or (_temporary := tempfile.TemporaryDirectory()).name


def trained(name, way, settings, encoder=ENGLISH_ENCODER):
    model = {"taught": {"teacher": encoder}, "transformer": {"kind": way, "pretrained": encoder}}
    (folder := Path(RUNS, f"{name}-{way}")).mkdir(parents=True, exist_ok=True)
    cost = timing.run_wmil("train", settings | {"model": model.get(way, {})}, folder)
    print(f"\n{name}, {way}: trained in {cost.seconds / 60:.1f} min and {cost.gigabytes:.1f} GB")
    return wmil.load(folder / "warehouse/model")


def spot(unit):
    """Return the reviews as lists of segments, each segment's class, and its review's stars."""
    table = corpora.read(f"spot/yelp13-{unit}")
    reviews, names = table["sentences"].to_pylist(), table["polarity"].to_pylist()
    classes = np.array([POLARITIES.index(name) for review in names for name in review])
    return reviews, classes, np.repeat(table["overall"].to_numpy(), list(map(len, reviews)))


def print_polarity(model):
    for unit in ("sent", "edus"):
        reviews, classes, stars = spot(unit)
        found = model.analyze(reviews).sentences
        labels = np.array([POLARITIES.index(name) for name in found["polarity_label"].to_pylist()])
        fitted = spot_score(found["polarity"].to_numpy(), classes).value
        complaints = labels[(classes == 0) & (stars >= 4)] == 0
        shipped = f1_score(classes, labels, average="macro")
        print(
            f"SPOT {unit}: {fitted:.1%}; as shipped {shipped:.1%}; "
            f"{complaints.sum()} of {len(complaints)} complaints in four- and five-star reviews"
        )


def print_verdicts(model):
    table, scores = corpora.read("edits/test"), []
    predicted = corpora.predictions(model, table["text"])
    for aspect in JUDGED:
        stars, truth = predicted[:, model.aspects.index(aspect)], table[aspect].to_numpy(False)
        verdicts = np.where(np.isnan(stars), "unknown", np.where(stars > 3, "positive", "negative"))
        is_judged = table[aspect].is_valid().to_numpy()
        scores.append(f1_score(truth[is_judged], verdicts[is_judged], average="macro"))
    print(f"Aspect verdicts: {np.mean(scores):.1%}")


def print_rating_error(model, sizes):
    table = corpora.read("restaurants/test")[: max(sizes)]
    with threadpool_limits(1):
        model.analyze(table["text"][:10])
        started = time.process_time()
        result = model.analyze(table["text"])
        seconds = time.process_time() - started
    predicted = result.ratings["predicted"].to_numpy().reshape(len(table), -1)[:, :1]
    observed = corpora.ratings_in(table, ["overall"])
    for size in sizes:
        error = corpora.rating_error("restaurants", predicted[:size], observed[:size])
        print(f"Rating error on {len(observed[:size]):,} test reviews: {error:.3f}")
    print(f"`analyze`: {len(result.sentences) / seconds:,.0f} sentences a second on one core")


def print_reading(model, is_slow):
    print_polarity(model)
    print_verdicts(model)
    print("Checklist:", *(f"{name} {share:.0%};" for name, share in shares_right(model).items()))
    print_rating_error(model, [SLOW_TEST_REVIEWS] + [10**6] * (not is_slow))


def restaurant_settings():
    settings = corpora.settings_for("restaurants")
    for name, words in corpora.RESTAURANT_KEYWORDS.items():
        settings["aspects"].setdefault(name, {})["keywords"] = words
    return settings


def restaurants(way):
    print_reading(trained("restaurants", way, restaurant_settings()), way == "transformer")


def few(way):
    settings, file = restaurant_settings(), Path(RUNS, "few.parquet")
    if not file.exists():
        table = corpora.read("restaurants/train")
        pq.write_table(
            table.take(np.random.default_rng(0).permutation(len(table))[:FEW_REVIEWS]), file
        )
    settings["input"]["path"] = str(file)
    print_reading(trained("few", way, settings), is_slow=True)


def _settings(corpus, aspects, **given):
    source = {
        "path": str(corpora.DATA / f"{corpus}/train.parquet"),
        "text": "text",
        "id": "review_id",
    }
    return {"input": source | given, "aspects": aspects}


def illness(way):
    model = trained("illness", way, _settings("illness", {"sick": {"label": "sick"}}))
    table = corpora.read("illness/test")
    found = average_precision_score(
        table["sick"].to_numpy(), corpora.predictions(model, table["text"])
    )
    print(f"Average precision: {found:.3f}")


def polish(way):
    settings = _settings("polish", {"overall": {"rating": "overall"}}, language="pl")
    model, table = (
        trained("polish", way, settings, MULTILINGUAL_ENCODER),
        corpora.read("polish/test"),
    )
    texts = [(text or "").strip() or "." for text in table["text"].to_pylist()]  # one is blank
    errors = corpora.predictions(model, texts)[:, 0] - table["overall"].to_numpy()
    print(f"Root-mean-square error: {np.sqrt(np.mean(errors**2)):.3f}")


def rivals():
    from benchmarks.rivals import downloaded

    for rival in (downloaded.distilbert, downloaded.flan_t5):
        for unit in ("sent", "edus"):
            reviews, classes, _ = spot(unit)
            started = time.process_time()
            with threadpool_limits(1):
                polarity = rival([sentence for review in reviews for sentence in review])
            speed = len(classes) / (time.process_time() - started)
            score = spot_score(polarity, classes).value
            print(f"{rival.__name__}, SPOT {unit}: {score:.1%}, {speed:.0f} a second")


if __name__ == "__main__":
    if sys.argv[1] == "rivals":
        rivals()
    else:
        benchmark = {run.__name__: run for run in (restaurants, few, illness, polish)}[sys.argv[1]]
        for chosen in sys.argv[2:] or WAYS:
            benchmark(chosen)
