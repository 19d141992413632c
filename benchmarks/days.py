"""What dated input costs, on the hotel reviews.

python -m benchmarks.days year     a first run on 365 days, against the same reviews in one file
python -m benchmarks.days daily    one more day, with 1,000 days in the warehouse and with 10
"""

import datetime as dt
import sys
import tempfile
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import corpora, timing

FIRST_DAY = dt.date(2020, 1, 1)
DAILY_REVIEWS = 500


def day(number):
    return FIRST_DAY + dt.timedelta(number)


def dated_settings(folder):
    settings = corpora.settings_for("hotels")
    settings["input"]["path"] = f"{folder}/{{date}}.parquet"
    return settings


def year(folder):
    reviews = corpora.read("hotels/train")
    for number, rows in enumerate(np.array_split(np.arange(len(reviews)), 365)):
        pq.write_table(reviews.take(rows), folder / f"{day(number)}.parquet")
    cases = {"One file": corpora.settings_for("hotels"), "365 days": dated_settings(folder)}
    timing.side_by_side({name: partial(timing.run_afresh, case) for name, case in cases.items()})


class Schedule:
    """A warehouse that gets a day at a time. Its reviews are drawn anew, with new ids and dates."""

    def __init__(self, folder, reviews, days):
        self.folder, self.reviews, self.numbers = folder / str(days), reviews, count()
        self.folder.mkdir()
        # Trained on ten days, so that both warehouses have the same model.
        self.settings = dated_settings(self.folder) | {"schedule": {"first_training": str(day(9))}}
        for _ in range(days):
            self.write_day()
        timing.run_wmil("run", self.settings, self.folder)

    def write_day(self):
        number = next(self.numbers)
        drawn = np.random.default_rng(number).choice(len(self.reviews), DAILY_REVIEWS, False)
        own = {
            "review_id": pa.array(number * DAILY_REVIEWS + np.arange(DAILY_REVIEWS)),
            "date": pa.repeat(day(number), DAILY_REVIEWS),
        }
        rows = self.reviews.take(drawn)
        columns = dict(zip(rows.column_names, rows.columns, strict=True))
        pq.write_table(pa.table(columns | own), self.folder / f"{day(number)}.parquet")
        return str(day(number))

    def one_more_day(self, is_named):
        date = self.write_day()
        return timing.run_wmil("run", self.settings, self.folder, *["--date", date] * is_named)


def daily(folder):
    reviews = corpora.read("hotels/train").combine_chunks()
    schedules = {days: Schedule(folder, reviews, days) for days in (10, 1000)}
    timing.side_by_side(
        {
            f"{days:,} days, {way}": partial(schedule.one_more_day, is_named)
            for way, is_named in {"with --date": True, "with no dates": False}.items()
            for days, schedule in schedules.items()
        }
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as place:
        {"year": year, "daily": daily}[sys.argv[1]](Path(place))
