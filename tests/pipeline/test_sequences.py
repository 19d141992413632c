"""Random sequences of what users do, beside a naive model of what the warehouse should hold.

For a longer search: `WMIL_SEQUENCES=20 pytest tests/pipeline/test_sequences.py`.
"""

import json
import os
import random
from dataclasses import dataclass, field

import pytest

from tests.helpers import Project, files_holding, reviews, zero

SEQUENCES = int(os.environ.get("WMIL_SEQUENCES", 0))
STEPS = (
    "add_days",
    "correct",
    "expire",
    "drop",
    "change_settings",
    "score",
    "forget",
    "clean",
    "damage",
    "litter",
    "rescore",
)


@dataclass
class User:
    project: Project
    cli: object
    ask: object
    rng: random.Random
    published: dict  # by batch: the rows that it should hold, by id
    inputs: dict = field(default_factory=dict)  # by day: the rows of its file
    forgotten: dict = field(default_factory=dict)  # by id: a word of its text
    mine: dict = field(default_factory=dict)
    made: int = 0

    def rows(self, count):
        self.made += 1
        rows = reviews(count, seed=100 + self.made)
        return [row | {"text": f"{row['text']} q{self.made}x{at}q"} for at, row in enumerate(rows)]

    def write(self, day, rows):
        self.inputs[day] = rows
        self.project.write(f"days/{day}.csv", rows)

    def run(self, *options):
        self.cli("run", self.project.config, *options)
        for day, rows in self.inputs.items():
            kept = (row for row in rows if row["review_id"] not in self.forgotten)
            self.published[day] = {row["review_id"]: row for row in kept}

    def own(self):
        return {name: rows for name, rows in sorted(self.published.items()) if name[0].isdigit()}

    def edit_of(self, row):
        posted = self.rng.choice([row["posted"], "2018-01-01", "2021-01-01"])
        return row | {"text": f"{row['text']} Edit {self.made}.", "posted": posted}

    def add_days(self):
        free = [
            day for day in (f"2019-01-{n:02d}" for n in range(2, 29)) if day not in self.published
        ]
        for day in self.rng.sample(free, self.rng.randint(1, 3)):
            earlier = {row["review_id"]: row for rows in self.inputs.values() for row in rows}
            edits = self.rng.sample(list(earlier.values()), min(3, len(earlier)))
            self.write(day, [*self.rows(self.rng.randint(8, 20)), *map(self.edit_of, edits)])
        self.run()

    def correct(self):
        day = self.rng.choice(list(self.inputs))
        first, *rest = self.inputs[day]
        self.write(day, [self.edit_of(first), *rest[2:], *self.rows(3)])
        self.run()

    def expire(self):
        if len(self.inputs) > 1:
            day = self.rng.choice(list(self.inputs))
            (self.project.folder / f"days/{day}.csv").unlink()
            del self.inputs[day]
            self.run()

    def drop(self):
        if names := sorted(self.published.keys() - self.inputs.keys()):
            self.cli("drop", self.project.config, name := self.rng.choice(names))
            del self.published[name]

    def change_settings(self):
        changes = [
            {"summaries": {"every_aspect": True}},
            {"topics.rain": {"phrases": ["rained"]}},
            {},
        ]
        given = {"path": "days/{date}.csv", "keep": self.rng.choice([[], ["rooms"]])}
        self.project.configure(input=given, **self.rng.choice(changes))
        self.run()

    def score(self):
        ids = [review_id for rows in self.own().values() for review_id in rows]
        rows = [
            {**row, "review_id": i, "text": f"A rival's guest {at} says hello."}
            for at, (row, i) in enumerate(
                zip(self.rows(5), dict.fromkeys(reversed(ids)), strict=False)
            )
        ]
        name = self.rng.choice(["rival", "other"])
        self.cli("score", self.project.config, self.project.write("new.csv", rows), "--batch", name)
        self.published[name] = {row["review_id"]: row for row in rows}

    def forget(self):
        row = self.rng.choice([row for day in self.inputs for row in self.published[day].values()])
        self.cli("forget", self.project.config, "--id", row["review_id"])
        self.forgotten[row["review_id"]] = next(
            w for w in row["text"].split() if w[0] == w[-1] == "q"
        )
        for rows in self.own().values():
            rows.pop(row["review_id"], None)

    def clean(self):
        self.cli("clean", self.project.config)

    def damage(self):
        day = self.rng.choice(list(self.inputs))
        patterns = [f"[!m]*/batch={day}/part*", f"_work/ingest/{day}/*/*/part*", "model/*.npz"]
        patterns += [f"_meta/batches/{day}.json", "_work/extract/*.parquet", "_meta/index.json"]
        for file in self.rng.sample(
            files := sorted(self.project.warehouse.glob(self.rng.choice(patterns))),
            min(1, len(files)),
        ):
            self.rng.choice([zero, os.remove, lambda file: file.write_bytes(b"cut")])(file)
        self.run()

    def litter(self):
        folders = sorted(path for path in self.project.warehouse.rglob("*") if path.is_dir())
        for folder in self.rng.sample(folders, 8):
            file = folder / self.rng.choice(["notes.txt", "copy.csv", ".DS_Store"])
            self.mine[file] = f"mine {self.made}"
            file.write_text(self.mine[file])

    def rescore(self):
        self.run("--rescore")

    def check(self):
        expected = sorted((name, i) for name, rows in self.published.items() for i in rows)
        for table in ("reviews", "(FROM ratings WHERE aspect = 'overall')"):
            assert (
                sorted(self.ask(self.project, f"SELECT batch, review_id FROM {table}")) == expected
            )
        latest = {}
        for day, rows in self.own().items():
            for i, row in rows.items():
                latest[i] = max(latest.get(i, ()), (str(row["posted"]), day, row["text"]))
        found = self.ask(self.project, "SELECT review_id, text FROM latest_reviews")
        assert dict(found) == {i: text for i, (*_, text) in latest.items()}
        assert json.loads(self.cli("drivers", self.project.config, "--json").out)["reviews"] == len(
            latest
        )
        sql = "SELECT sum(reviews) FROM items WHERE aspect = 'overall'"
        assert self.ask(self.project, sql) == [(len(expected),)]
        assert {file: file.read_text() for file in self.mine} == self.mine
        for word in self.forgotten.values():
            assert files_holding(self.project.warehouse, word) == []


@pytest.mark.parametrize("seed", range(SEQUENCES or 1))
def test_after_each_step_the_warehouse_holds_what_it_should(released, cli, ask, seed):
    stored = ask(released, "SELECT review_id, date, text FROM reviews")
    first = {i: {"review_id": i, "posted": date, "text": text} for i, date, text in stored}
    user = User(released, cli, ask, random.Random(seed), {"2019-01-01": first})
    steps = STEPS * (3 if SEQUENCES else 1)
    for step in ["add_days", *user.rng.sample(steps, len(steps))]:
        getattr(user, step)()
        try:
            user.check()
        except AssertionError as error:
            error.add_note(f"after {step}")
            raise
