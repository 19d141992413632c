"""Changes, alerts, intervals and comparisons, against truth that is planted in real reviews.

    python -m benchmarks.findings PART [FIELD ...]

The parts are `changes`, `intervals`, `alerts` and `quiet`. A model with no download is trained in
this process, on reviews of which 2% have a planted complaint. It is given that complaint's
wordings as examples; for `intervals` only three of them, so that it misses many.
"""

import sys
from dataclasses import replace
from functools import cached_property

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.in_process import bags_of
from benchmarks.planting import COMPLAINTS, NEW_MATTERS, plant
from benchmarks.topics import draw, score, train
from wmil.evaluation.topics import random_labels
from wmil.kinds import ENGLISH_ENCODER
from wmil.settings import TopicSettings
from wmil.topic_learning import passages_of
from wmil.topics.labelled import LabelledReviews, teach
from wmil_jobs.sources.pretrained import fetch_encoder
from wmil_pipeline.findings.alerts import Look, look_at
from wmil_pipeline.findings.api import Findings
from wmil_pipeline.findings.comparison import comparison
from wmil_pipeline.findings.extract.folding import Subjects
from wmil_pipeline.findings.extract.tables import STORED_TABLES, Extract
from wmil_pipeline.findings.unpublished import findings_in

PLANTED = {"restaurants": "high chairs", "hotels": "gym"}
REVIEWS, A_DAY, YEARS, RUNS = 40_000, 300, 6, 10
TOPIC = "planted"
START = np.datetime64("2018-01-01")


def described(matter, wordings):
    return {TOPIC: TopicSettings(name=matter, examples=wordings)}


class Field:
    """Real reviews, each scored as it is and with the planted complaint."""

    def __init__(self, name, count=REVIEWS):
        self.name, self.rng, self.wordings = (
            name,
            np.random.default_rng(0),
            COMPLAINTS[name][PLANTED[name]],
        )
        self.reviews = draw(name, count)
        sample, is_chosen = self.reviews[:10_000], self.rng.random(10_000) < 0.02
        bags = bags_of(plant(sample, self.wordings, is_chosen, self.rng)[0])
        self.model = train(bags, topics=described(PLANTED[name], self.wordings))
        self.plain = self.scored(self.reviews)

    def scored(self, reviews):
        blocks = [
            score(self.model, bags_of(reviews[at : at + 10_000]))
            for at in range(0, len(reviews), 10_000)
        ]
        tables = {name: pa.concat_tables(block[name] for block in blocks) for name in blocks[0]}
        return tables | {"topics": blocks[0]["topics"]}

    def with_wordings(self, wordings):
        return self.scored(
            plant(self.reviews, wordings, np.ones(len(self.reviews), bool), self.rng)[0]
        )

    @cached_property
    def planted(self):
        return self.with_wordings(self.wordings)

    def tables(self, days, is_planted=None, planted=None):
        """Date the reviews, leave out those whose day is below 0, and plant some."""
        is_planted, ids = (
            np.zeros(len(days), bool) if is_planted is None else is_planted,
            self.reviews["review_id"],
        )
        sources = [(self.plain, ~is_planted)]
        if is_planted.any():
            sources.append((planted or self.planted, is_planted))
        tables = {"topics": self.plain["topics"]}
        for name in self.plain.keys() - {"topics"}:
            parts = (
                own[name].filter(pc.is_in(own[name]["review_id"], ids.filter(mask & (days >= 0))))
                for own, mask in sources
            )
            tables[name] = pa.concat_tables(parts)
        rows = pc.index_in(tables["reviews"]["review_id"], ids).to_numpy()
        return tables | {
            "reviews": tables["reviews"].set_column(2, "date", pa.array(START + days[rows]))
        }

    def findings(self, *arguments):
        return findings_in(self.model, self.tables(*arguments))

    def random_days(self, span=365 * YEARS):
        return self.rng.integers(span, size=len(self.reviews))

    def days_by_length_and_item(self):
        """Later reviews are shorter, and each item has its own years."""
        item = self.reviews["item_id"].combine_chunks().dictionary_encode().indices.to_numpy()
        length = np.log(pc.utf8_length(self.reviews["text"]).to_numpy() + 1)
        order = self.rng.normal(size=item.max() + 1)[item] - 1.5 * length / length.std()
        ranks = np.argsort(np.argsort(order + self.rng.normal(size=len(item)) / 2))
        return ranks * 365 * YEARS // len(item)


def changes(name):
    field = Field(name)
    for title, dates in {
        "shuffled": field.random_days,
        "by length and item": field.days_by_length_and_item,
    }.items():
        runs = [field.findings(dates()).views for _ in range(RUNS)]
        print(f"Dates {title}: changes {[len(run.changes) for run in runs]}", end="; ")
        print(
            f"of the rating {[len(run.rating_changes) for run in runs]}; shifts "
            f"{[len(run.shifts) for run in runs]}"
        )
    errors = []
    for step in np.linspace(100, 365 * YEARS - 100, RUNS).astype(int):
        days = field.random_days()
        is_planted = field.rng.random(len(days)) < np.where(days < step, 0.01, 0.05)
        rows = field.findings(days, is_planted).views.changes.to_pylist()
        errors.append([(row["shape"], (row["since"] - (START + step).item()).days) for row in rows])
    print("A step from 1% to 5%, each row's shape and error in days:", errors)
    shapes = {
        "drift": lambda days: 0.01 + 0.04 * days / days.max(),
        "burst": lambda days: np.where((days >= 900) & (days < 960), 0.1, 0.01),
        "every summer": lambda days: np.where(np.abs(days % 365.25 - 200) < 45, 0.06, 0.01),
    }
    for title, share in shapes.items():
        told = []
        for _ in range(RUNS):
            days = field.random_days(365 * YEARS - field.rng.integers(365))
            views = field.findings(days, field.rng.random(len(days)) < share(days)).views
            told.append("+".join(views.changes["shape"].to_pylist()) or "-")
        print(f"Planted {title}:", *told)
    views = field.findings(field.random_days()).views
    halves = (
        [f"hash(review_id || '{run}') % 2 = {side}" for side in (0, 1)] for run in range(2 * RUNS)
    )
    print(
        "Random halves, clear differences:",
        [sum(t["is_clear"] for t in comparison(views, tuple(two))["topics"]) for two in halves],
    )


def intervals(name):
    """Plant each complaint in 2 or 4% of 10,000 reviews, and teach it from 300 random labels."""
    field, covered = Field(name, 10_000), []
    for matter, wordings in COMPLAINTS[name].items():
        for share in (0.02, 0.04):
            is_planted = field.rng.random(10_000) < share
            reviews, cost = plant(field.reviews, wordings, is_planted, field.rng)
            model, topic = (
                train(bags := bags_of(reviews), topics=described(matter, wordings[:3])),
                TOPIC,
            )
            for trial in range(6):
                rows, card, taught = field.rng.permutation(10_000)[:300], {}, model
                if trial:
                    ticks = [[topic] * int(own) for own in is_planted[rows]]
                    labelled = LabelledReviews(passages_of(model, bags.take(rows)), ticks)
                    taught = replace(model, topics=teach(model.topics, labelled, {topic}))
                    ids = bags["review_id"].take(rows).to_pylist()
                    labels = random_labels(taught.topic_finder, labelled, ids, np.full(300, 0.03))
                    card = {"training": {"random_labels": labels.model_dump()}}
                drivers = findings_in(taught, score(taught, bags), card).views.drivers
                (row,) = drivers.filter(pc.field("topic") == topic).to_pylist()
                truths = {"share": is_planted.mean(), "stars": cost}
                covered.append(
                    [
                        trial > 0,
                        *(row[f"{k}_low"] <= v <= row[f"{k}_high"] for k, v in truths.items()),
                        row["share"] / truths["share"],
                        row["stars"] / cost,
                        (row["stars_high"] - row["stars_low"]) / -cost,
                    ]
                )
        print(matter, flush=True)
    for title, own in {"as detected": 0, "corrected": 1}.items():
        trials = np.array([row[1:] for row in covered if row[0] == own], float)
        print(
            f"{title}, {len(trials)} trials: share and cost covered, share and cost / truth, width "
            "/ cost",
            trials.mean(axis=0).round(2),
        )


def daily_alerts(field, tables, days, encoder):
    """Look at the reviews up to each of these days in turn, and yield the day with each alert."""
    month = pc.strftime(tables["reviews"]["date"], "%Y-%m")
    batched = {
        name: table.append_column(
            "batch", month.take(pc.index_in(table["review_id"], tables["reviews"]["review_id"]))
        )
        for name, table in tables.items()
        if name != "topics"
    }
    batched["topics"] = pa.concat_tables(
        tables["topics"].append_column("batch", pa.repeat(own, len(tables["topics"])))
        for own in month.unique()
    )
    whole = Extract.of_tables(batched, Subjects.of(field.model.rater.spec))
    stored = {
        name: whole.fetch(f"FROM {name}")
        for name in ("stamps", *(f"all_{t}" for t in STORED_TABLES))
    }
    look, logged = Look(), []
    for day in days:
        with duckdb.connect() as db:
            for name, table in stored.items():
                db.register(
                    name,
                    table.filter(pc.field("date") <= (START + day).item())
                    if "date" in table.column_names
                    else table,
                )
            db.register("reviews", batched["reviews"])
            extract = Extract(db, whole.subjects, lambda _: db.table("reviews"))
            look, raised = look_at(Findings(extract), look, logged, lambda: encoder)
        logged += raised
        yield from ((day, alert) for alert in raised)


def alerts(name):
    """Sixty quiet days, and then a week of something else."""
    field, encoder = Field(name, 67 * A_DAY), fetch_encoder(ENGLISH_ENCODER).remembering()
    new = field.with_wordings(NEW_MATTERS[name])
    cases = {
        "none to 3%": (0.03, None, None),
        "jump to 30%": (0.3, None, None),
        "new in 8%, no download": (0.08, new, None),
        "new in 8%, encoder": (0.08, new, encoder),
    }
    for title, (share, planted, reader) in cases.items():
        found = []
        for _ in range(5):
            days = field.rng.permutation(len(field.reviews)) // A_DAY
            tables = field.tables(
                days, (days >= 60) & (field.rng.random(len(days)) < share), planted
            )
            found.append(
                [
                    (int(day) - 59, a["kind"], a["name"][:30])
                    for day, a in daily_alerts(field, tables, range(59, 67), reader)
                ]
            )
        print(f"{title}, each alert's day:", *found, sep="\n  ", flush=True)


def quiet(name):
    field = Field(name, 85_000)
    days = field.rng.permutation(len(field.reviews)) // 200
    encoder = fetch_encoder(ENGLISH_ENCODER).remembering()
    found = [
        (day, a["kind"], a["name"])
        for day, a in daily_alerts(field, field.tables(days), range(59, 424), encoder)
    ]
    print(f"False alerts in a year of 200 reviews a day: {len(found)}", found)


if __name__ == "__main__":
    part = {part.__name__: part for part in (changes, intervals, alerts, quiet)}[sys.argv[1]]
    for each in sys.argv[2:] or PLANTED:
        print(each, flush=True)
        part(each)
