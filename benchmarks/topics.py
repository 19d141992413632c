"""Topics and their costs, against planted truth. matters.py measures them on labels.

    python -m benchmarks.topics PART [encoder]

The parts are `planted` and `edits`. With `encoder`, `planted` uses one.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

import wmil
from benchmarks import corpora, timing
from benchmarks.in_process import bags_of, mentioned_by_review, rating_model, stars_of
from benchmarks.planting import COMPLAINTS, plant
from wmil.inference import costs
from wmil.kinds import ENGLISH_ENCODER
from wmil.text.bags import TextBags
from wmil.topic_learning import SAMPLE_BYTES, draft_topics, with_topics, within
from wmil.topics.learning import Guidance
from wmil_jobs.sources.pretrained import fetch_encoder
from wmil_pipeline.findings.unpublished import findings_in, tables_of

SHARE = 0.02
KEYWORDS = {name: words for name, words in corpora.RESTAURANT_KEYWORDS.items() if name != "overall"}


def draw(corpus, count, seed=0):
    table = corpora.read(f"{corpus}/train").select(
        ["review_id", "item_id", "date", "text", "overall"]
    )
    table = table.filter(table["overall"].is_valid())
    return table.take(np.random.default_rng(seed).permutation(len(table))[:count])


def train(bags, seed=0, has_encoder=False, topics=None):
    """Learn a model and its topics in this process, as `wmil run` does with one aspect."""
    encoder = fetch_encoder(ENGLISH_ENCODER).remembering() if has_encoder else None
    model = rating_model(bags, "en", encoder, seed)
    rated = model.rater.quick.rate(TextBags.from_reviews(within(bags, SAMPLE_BYTES)))
    draft = draft_topics(model.rater, rated, encoder)
    return with_topics(model, draft, len(bags), Guidance(topics or {}))


def score(model, bags):
    return tables_of(model, bags, stars_of(bags)[:, None])


def best_match(complains, truth):
    """Return the topic with the best F1, and its recall and precision."""
    hits, sizes = complains[truth].sum(), complains.sum()
    best = (hits / (sizes + truth.sum())).idxmax()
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
            model = train(bags, seed, option == "encoder")
            drivers = (
                findings_in(model, score(model, bags)).views.drivers.to_pandas().set_index("topic")
            )
            complains = mentioned_by_review(model, bags)
            for name, (is_chosen, cost) in truths.items():
                best, recall, precision = best_match(complains, is_chosen)
                found = drivers.loc[best]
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
    effects = costs.regress(sparse.csr_array(opinions), stars_of(reviews), alone).effects.value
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


if __name__ == "__main__":
    parts = {part.__name__: part for part in (planted, edits)}
    parts[sys.argv[1]](*sys.argv[2:])
