"""Topics, their costs and their changes, against planted truth and people's labels.

    python -m benchmarks.topics PART [ARGUMENT]

The parts are `planted`, `changes`, `lists`, `edits` and `rival`. With the argument
`vectors`, `planted` and `lists` also use an encoder's word vectors. `rival` takes the Python of an
environment that has BERTopic.
"""

import datetime as dt
import json
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

import wmil
from benchmarks import corpora, timing
from benchmarks.places import DATA
from benchmarks.planting import COMPLAINTS, plant
from wmil.core.bags import Block
from wmil.evaluation.fitting import fit_featuriser, fit_rater, vocabulary_of
from wmil.features.word_vectors import WordVectors
from wmil.inference import costs
from wmil.model import Model
from wmil.segment.segmenters import SaliencySegmenter
from wmil.settings import ModelSpec
from wmil.text.bags import TextBags
from wmil.text.reviews import prepare_reviews
from wmil.topic_learning import SAMPLE_REVIEWS, sample_of
from wmil.topics.discovery import find_topics
from wmil.topics.space import membership
from wmil.topics.topic_set import COMPLAINT
from wmil_jobs.sources.pretrained import fetch_encoder
from wmil_pipeline.findings.unpublished import findings_in, tables_of

ENCODER = "Xenova/all-MiniLM-L6-v2"
SHARE = 0.02
KEYWORDS = {name: words for name, words in corpora.RESTAURANT_KEYWORDS.items() if name != "overall"}


def draw(corpus, count, seed=0):
    if corpus == "amazon":
        names = {"review_body": "text", "star_rating": "overall", "product_id": "item_id"}
        frame = pd.read_csv(DATA / "formats/amazon_us.tsv", sep="\t", quoting=3).rename(
            columns=names
        )
        return pa.Table.from_pandas(frame[["review_id", *names.values()]].dropna())
    table = corpora.read(f"{corpus}/train").select(
        ["review_id", "item_id", "date", "text", "overall"]
    )
    table = table.filter(table["overall"].is_valid())
    return table.take(np.random.default_rng(seed).permutation(len(table))[:count])


def bags_of(reviews):
    split = prepare_reviews(reviews["text"], "en", False)
    given = dict(zip(reviews.column_names, reviews.columns, strict=True))
    absent = {
        "item_id": pa.nulls(len(split), pa.string()),
        "date": pa.nulls(len(split), pa.date32()),
    }
    return pa.table(absent | given | {"text": split["text"], "spans": split["spans"]})


def stars_of(reviews):
    return reviews["overall"].to_numpy().astype(float)


@cache
def encoder():
    return fetch_encoder(ENCODER)


def embed(texts):
    return encoder().embed(TextBags(texts, np.array([0, len(texts)])))


def train(bags, seed=0, has_vectors=False):
    """Learn a model and its topics in this process, as `wmil run` does with one aspect."""
    spec = ModelSpec(aspects={"overall": {"rating": "overall"}}, train={"seed": seed})
    text, targets = TextBags.from_reviews(bags), np.float32(stars_of(bags)[:, None] - 1) / 4
    featuriser = fit_featuriser(spec, text)
    rater = fit_rater(spec, featuriser, Block(featuriser.transform(text), targets))
    model = Model("", rater.suited_to(text, targets), SaliencySegmenter())
    sample, vectors = bags[:SAMPLE_REVIEWS], None
    if has_vectors:
        words = vocabulary_of(spec, text, 1).single_words(10_000)
        vectors = WordVectors(words.counts["hash"].to_numpy(), embed(words.words))
    return replace(
        model, topics=find_topics(sample_of(model, sample, stars_of(sample)), None, vectors)
    )


def score(model, bags):
    return tables_of(model, bags, stars_of(bags)[:, None])


def complaints_of(model, bags):
    """Tell, for each review and topic, whether the review complains of the topic."""
    sample = sample_of(model, bags, np.full(len(bags), np.nan))
    is_about, sides = model.topics.find(sample.tokens, sample.sides)
    return membership(sample.review_of, len(bags)) @ (is_about & (sides == COMPLAINT)[:, None]) > 0


def best_match(complains, truth):
    """Return the topic with the best F1, and its recall and precision."""
    hits, sizes = truth.astype(float) @ complains, complains.sum(axis=0)
    best = np.argmax(hits / (sizes + truth.sum()))
    return best, hits[best] / truth.sum(), hits[best] / max(sizes[best], 1)


def with_complaints(corpus, count, seed):
    """Plant each of the corpus's complaints in 2% of some reviews."""
    reviews, rng, truths = draw(corpus, count, seed), np.random.default_rng(seed), {}
    for name, wordings in COMPLAINTS[corpus].items():
        is_chosen = rng.random(len(reviews)) < SHARE
        reviews, cost = plant(reviews, wordings, is_chosen, rng)
        truths[name] = is_chosen, cost
    return bags_of(reviews), truths


def planted(option=None):
    rows = []
    for corpus in COMPLAINTS:
        for seed in range(3):
            bags, truths = with_complaints(corpus, 10_000, seed)
            model = train(bags, seed, option == "vectors")
            drivers = (
                findings_in(model, score(model, bags)).drivers.to_pandas().set_index("topic").views
            )
            complains = complaints_of(model, bags)
            for name, (is_chosen, cost) in truths.items():
                best, recall, precision = best_match(complains, is_chosen)
                found = drivers.loc[model.topics.topics[best].topic]
                is_covered = found.stars_low <= cost <= found.stars_high
                rows.append(
                    (name, found["name"], recall, precision, found.stars / cost, is_covered)
                )
    trials = pd.DataFrame(
        rows, columns=["planted", "name", "recall", "precision", "cost", "covered"]
    )
    trials["found"] = trials[["recall", "precision"]].min(axis=1) >= 0.8
    trials["within 25%"] = (trials.cost - 1).abs() <= 0.25
    by_complaint = trials.groupby("planted", sort=False)
    print(by_complaint.mean(numeric_only=True).round(2).join(by_complaint.name.first()).to_string())
    print(trials.mean(numeric_only=True).round(2).to_string())


def changes():
    """Raise a complaint's share at one of the twelve busiest items, in its last 90 days."""
    reviews, rng = draw("restaurants", 10**6), np.random.default_rng(0)
    wordings = COMPLAINTS["restaurants"]["allergies"]
    reviews, _ = plant(reviews, wordings, is_chosen := rng.random(len(reviews)) < SHARE, rng)
    bags = bags_of(reviews)
    model = train(bags[:SAMPLE_REVIEWS])
    topic = model.topics.topics[
        best_match(complaints_of(model, bags[:5000]), is_chosen[:5000])[0]
    ].topic
    blocks = [score(model, bags[start : start + 10_000]) for start in range(0, len(bags), 10_000)]
    tables = {name: pa.concat_tables(block[name] for block in blocks) for name in blocks[0]}
    tables["topics"] = blocks[0]["topics"]

    since = pc.max(reviews["date"]).as_py() - dt.timedelta(90)
    recent = reviews.filter(pc.field("date") > since)
    sizes = recent["item_id"].to_pandas().value_counts()
    print("| Reviews since the rise | Items | Flagged at 35% | 20% | 15% | 10% |")
    for low, high in ((20, 49), (50, 99), (100, 300)):
        items, rates = sizes[sizes.between(low, high)].index[::2][:8], []
        for share in (0.35, 0.2, 0.15, 0.1):
            flagged = 0
            for item in items:
                own = recent.filter(pc.field("item_id") == item)
                own, _ = plant(own, wordings, rng.random(len(own)) < share - SHARE, rng)
                mentions = [
                    tables["mentions"],
                    score(model, bags_of(own))["mentions"],
                ]
                found = findings_in(model, tables | {"mentions": pa.concat_tables(mentions)}).views
                flagged += any(
                    (c["item_id"], c["topic"]) == (item, topic) for c in found.changes.to_pylist()
                )
            rates.append(str(flagged))
        print(f"| {low} to {high} | {len(items)} | {' | '.join(rates)} |", flush=True)

    quiet, dated = 0, tables["reviews"]
    for _ in range(40):
        shuffled = dated.set_column(2, "date", dated["date"].take(rng.permutation(len(dated))))
        quiet += not len(findings_in(model, tables | {"reviews": shuffled}).changes).views
    print(f"With the dates shuffled, {quiet} of 40 runs flag nothing.")


def lists(option=None):
    """Print each corpus's top ten, with sampled mentions to label, and compare two seeds."""
    for corpus in ("hotels", "restaurants", "amazon"):
        bags, tops = bags_of(draw(corpus, SAMPLE_REVIEWS, seed=7)), []
        for seed in (0, 1):
            model = train(bags, seed, option == "vectors")
            tables = score(model, bags)
            mentions = tables["mentions"].to_pandas().query("polarity_label == 'negative'")
            top = findings_in(model, tables).drivers[:10].to_pylist().views
            tops.append(
                [set(mentions.review_id[mentions.topic == row["topic"]]) for row in top[:5]]
            )
            for row in top * (seed == 0):
                print(f"\n{corpus}: {row['name']} ({row['stars']:.3f})")
                for text in mentions.text[mentions.topic == row["topic"]].sample(8, random_state=0):
                    print(f"  {text[:200]}")
        shared = sum(any(len(a & b) > len(a | b) / 2 for b in tops[1]) for a in tops[0])
        print(f"\n{corpus}: two seeds agree on {shared} of the top five.", flush=True)


def edits():
    """Compare a complaint's estimated effect with that of the rewrites which add the complaint."""
    settings = corpora.settings_for("restaurants")
    settings["aspects"] |= {name: {"keywords": words} for name, words in KEYWORDS.items()}
    with tempfile.TemporaryDirectory() as folder:
        timing.run_wmil("train", settings, folder)
        model = wmil.load(Path(folder, "warehouse/model"))
    reviews = corpora.read("edits/train")
    reviews = reviews.filter(reviews["overall"].is_valid())
    frame = reviews.to_pandas()
    mentions = model.analyze(reviews["text"]).mentions.to_pandas()
    mentions["aspect"] = mentions.topic.map({t.topic: t.aspect for t in model.topics.topics})
    cells = [(aspect, side) for side in ("negative", "positive") for aspect in KEYWORDS]
    opinions = np.zeros((len(frame), len(cells)))
    for column, (aspect, side) in enumerate(cells):
        own = mentions[(mentions.aspect == aspect) & (mentions.polarity_label == side)]
        opinions[own.review_id.astype(int), column] = 1
    alone = np.arange(len(frame))
    effects = costs.estimate_effects(sparse.csr_array(opinions), stars_of(reviews), alone).value
    print("| Aspect | Rewrites | Their effect | Estimate | Summed contributions |")
    for column, aspect in enumerate(list(KEYWORDS)[:4]):
        family = frame[frame.edited.isna() | (frame.edited == aspect)]
        means = family.pivot_table("overall", "original_id", aspect)
        truth = (means.negative - means.unknown).dropna()
        own = mentions[(mentions.aspect == aspect) & (mentions.polarity_label == "negative")]
        summed = own.groupby("review_id").contribution.sum().mean()
        print(
            f"| {aspect} | {len(truth)} | {truth.mean():.2f} "
            f"| {effects[column]:.2f} | {summed:.2f} |"
        )


def _rival_cases():
    """Yield a name, a model, its reviews, and the truth about each of them."""
    labelled = corpora.read("complaints/reviews")
    bags, model = bags_of(labelled), train(bags_of(draw("restaurants", 10_000)))
    own_topics = find_topics(sample_of(model, bags, np.full(len(bags), np.nan)))
    labels = {n: labelled[n].to_numpy() for n in ("filthy", "bad_food", "rude", "slow", "cost")}
    yield "complaints", replace(model, topics=own_topics), bags, labels
    for corpus in COMPLAINTS:
        bags, truths = with_complaints(corpus, 4000, seed=0)
        yield corpus, train(bags), bags, {name: truth for name, (truth, _) in truths.items()}
    bags = bags_of(draw("amazon", None))
    yield "amazon", train(bags), bags, {}


def _f1_scores(complains, truths):
    matches = (best_match(complains, truth)[1:] for truth in truths.values())
    return [round(float(2 * r * p / (r + p + 1e-9)), 2) for r, p in matches]


def rival(python):
    """Give BERTopic the same negative passages, and count its best setting for each corpus."""
    for name, model, bags, truths in _rival_cases():
        sample = sample_of(model, bags, np.full(len(bags), np.nan))
        rows = np.flatnonzero(model.topics.find(sample.tokens, sample.sides).sides == COMPLAINT)
        texts, started = sample.texts.take(rows), time.process_time()
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "texts.json").write_text(json.dumps(texts.to_pylist()))
            np.save(Path(folder, "vectors.npy"), embed(texts))
            script = Path(__file__).parent / "rivals/bertopic_topics.py"
            subprocess.run([python, "-I", script, folder], check=True)
            found = json.loads(Path(folder, "topics.json").read_text())
        by_review = membership(sample.review_of[rows], len(bags))
        theirs = {
            setting: (by_review @ membership(np.array(topics), len(names)).T).toarray() > 0
            for setting, (topics, names) in found.items()
        }
        setting = max(theirs, key=lambda key: sum(_f1_scores(theirs[key], truths)))
        print(f"\n{name}: {len(rows):,} passages, encoded in {time.process_time() - started:.0f} s")
        print(f"F1 of the best topic for each of {list(truths)}")
        ours = complaints_of(model, bags), [topic.name for topic in model.topics.topics]
        for who, (complains, names) in {
            "wmil": ours,
            f"BERTopic, {setting}": (theirs[setting], found[setting][1]),
        }.items():
            print(f"{who}: {len(names)} topics, {_f1_scores(complains, truths)}", flush=True)
            if "overall" in bags.column_names:
                opinions = sparse.csr_array(complains.astype(float))
                effects = costs.estimate_effects(opinions, stars_of(bags), np.arange(len(bags)))
                top = np.argsort(effects.value * complains.mean(axis=0))[:10]
                print("  " + " / ".join(names[at] for at in top), flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (planted, changes, lists, edits, rival)}
    parts[sys.argv[1]](*sys.argv[2:])
