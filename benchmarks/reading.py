"""How well sentences are read: with no download or the encoder, by the transformer, and by rivals.

python -m benchmarks.reading restaurants [WAY ...]   polarity, verdicts, checklist, ratings, speed
python -m benchmarks.reading few [WAY ...]           the same, after only 2,000 reviews
python -m benchmarks.reading fields [WAY ...]        sentences as shipped, and the time of a run
python -m benchmarks.reading rare [WAY ...]          an aspect that few reviews discuss
python -m benchmarks.reading illness [WAY ...]
python -m benchmarks.reading rivals

A way is `words`, `encoder` or `transformer`. Set WMIL_RUNS to a folder to keep the trained models.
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
from benchmarks.checklist import share_rated_well, shares_right
from wmil.evaluation.sentences import spot_score
from wmil.kinds import ENGLISH_ENCODER, MULTILINGUAL_ENCODER
from wmil_jobs.sources.labels import POLARITIES

WAYS = ("words", "encoder", "transformer")
JUDGED = ("food", "service", "ambience", "noise")
SLOW_TEST_REVIEWS = 2000  # the transformer would take minutes over all of them
FEW_REVIEWS = 2000
RUNS = os.environ.get("WMIL_RUNS") or (_temporary := tempfile.TemporaryDirectory()).name


def trained(name, way, settings, encoder=ENGLISH_ENCODER, command="train"):
    model = {"encoder": {"encoder": True}, "transformer": {"kind": way, "pretrained": encoder}}
    (folder := Path(RUNS, f"{name}-{way}")).mkdir(parents=True, exist_ok=True)
    cost = timing.run_wmil(command, settings | {"model": model.get(way, {})}, folder)
    print(
        f"\n{name}, {way}: `wmil {command}` took {cost.seconds:.0f} s and {cost.gigabytes:.1f} GB"
    )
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
    print("Denied complaints rated 3 or more:", f"{share_rated_well(model):.0%}")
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


def _settings(corpus, aspects, part="train", **given):
    source = {
        "path": str(corpora.DATA / f"{corpus}/{part}.parquet"),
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


def fields(way):
    for field, part in {"threads": "reviews", "dryers": "reviews", "polish": "train"}.items():
        settings = _settings(
            field,
            {"overall": {"rating": "overall"}},
            part,
            language="pl" if field == "polish" else "en",
        )
        encoder = MULTILINGUAL_ENCODER if field == "polish" else ENGLISH_ENCODER
        model, table = (
            trained(field, way, settings, encoder, "run"),
            corpora.read(f"{field}/sentences"),
        )
        found = model.analyze(table["sentences"].to_pylist()).sentences["polarity_label"].to_numpy()
        truth = table["polarity"].combine_chunks().flatten()
        found, truth = found[truth.is_valid().to_numpy(False)], truth.drop_null().to_numpy(False)
        print(
            f"As shipped {f1_score(truth, found, average='macro'):.1%}; "
            f"{np.mean(found[truth == 'neutral'] == 'negative'):.0%} of the neutral called "
            "complaints"
        )


def rare(way):
    aspects = {name: {"rating": name} for name in ("value", "rooms", "business")}
    aspects["business"]["keywords"] = ["wifi"]
    model = trained("rare", way, _settings("hotels", aspects, "test"))
    found = model.analyze(corpora.read("hotels/test")["text"][:5000]).sentences.to_pandas()
    names = found.text.str.contains(r"wi-?fi|internet|wireless|computer|business", case=False)
    is_given = found.aspect == "business"
    print(
        f"{names[is_given].mean():.0%} of its sentences name it, and it has "
        f"{is_given[names].mean():.0%} of those that do"
    )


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
        benchmark = {run.__name__: run for run in (restaurants, few, fields, rare, illness)}[
            sys.argv[1]
        ]
        for chosen in sys.argv[2:] or WAYS:
            benchmark(chosen)
