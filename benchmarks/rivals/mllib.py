"""Spark MLlib: TF-IDF, and a linear regression per aspect. Writes every review's predictions."""

import sys

from pyspark.ml import Pipeline
from pyspark.ml.feature import IDF, CountVectorizer, Normalizer, RegexTokenizer
from pyspark.ml.regression import LinearRegression
from pyspark.sql import functions

from benchmarks.places import ASPECTS, DATA
from benchmarks.rivals import session

ALPHA = 2  # as scikit-learn's ridge; MLlib's penalty is per row

corpus, folder = sys.argv[1:]
spark = session.start()
train, test = (spark.read.parquet(f"{DATA}/{corpus}/{name}.parquet") for name in ("train", "test"))
stages = [
    RegexTokenizer(inputCol="text", outputCol="words", pattern=r"\W+"),
    CountVectorizer(inputCol="words", outputCol="counts", minDF=5),
    IDF(inputCol="counts", outputCol="weighted"),
    Normalizer(inputCol="weighted", outputCol="features"),
]
featuriser = Pipeline(stages=stages).fit(train)
seen, unseen = (
    featuriser.transform(part).select("review_id", "features", *ASPECTS[corpus])
    for part in (train, test)
)
seen, models = seen.cache(), []
settings = {"maxIter": 20, "regParam": ALPHA / train.count(), "standardization": False}
for aspect in ASPECTS[corpus]:
    regression = LinearRegression(labelCol=aspect, predictionCol=f"predicted_{aspect}", **settings)
    models.append(regression.fit(seen.where(~functions.isnan(aspect) & seen[aspect].isNotNull())))
for name, rows in (("train", seen), ("test", unseen)):
    for model in models:
        rows = model.transform(rows)
    rows.drop("features").write.parquet(f"{folder}/{name}")
spark.stop()
