"""A task of your own that depends on wmil's tables.

luigid --address 127.0.0.1 --state-path luigid.pickle &
PYTHONPATH=conf LUIGI_CONFIG_PATH=conf/luigi.cfg \
    luigi --module my_tasks Complaints --config daily.toml --date 2024-03-01
"""

import luigi
import pandas as pd

from wmil_pipeline.tasks import Tables


class Complaints(luigi.Task):
    config = luigi.Parameter()
    date = luigi.DateParameter()

    def requires(self) -> Tables:
        return Tables(config=self.config, date=self.date)

    def output(self) -> luigi.LocalTarget:
        return luigi.LocalTarget(f"complaints-{self.date}.json")

    def run(self) -> None:
        sentences = pd.read_parquet(self.input()["sentences"].path)
        with self.output().open("w") as file:
            harshest = sentences.nsmallest(20, "polarity")[["review_id", "aspect", "text"]]
            harshest.to_json(file, orient="records")
