"""Spark MLlib: TF-IDF, and a linear regression per aspect. Writes every review's predictions."""

import os
from itertools import product

from pyspark.ml.feature import IDF, HashingTF, NGram, Normalizer, RegexTokenizer
from pyspark.ml.regression import LinearRegression
from pyspark.sql import SparkSession, functions

from benchmarks.rivals.options import parser

SPARK = {
    "spark.driver.memory": "8g",
    "spark.driver.extraJavaOptions": "-XX:+UseParallelGC",
    "spark.sql.shuffle.partitions": "4",
    "spark.sql.adaptive.enabled": "false",
    "spark.broadcast.compress": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}

options = parser()
options.add_argument("--pairs", action="store_true")
options.add_argument("--bits", type=int, required=True, help="of a hashed term")
options.add_argument("--iterations", nargs="+", type=int, required=True)
given = options.parse_args()

os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
spark = SparkSession.builder.master("local[*]").config(map=SPARK).getOrCreate()


def counted(path):
    """Hashing spares the pass over the text that a CountVectorizer takes."""
    rows = RegexTokenizer(inputCol="text", outputCol="terms", pattern=r"\W+").transform(
        spark.read.parquet(path)
    )
    if given.pairs:
        rows = NGram(inputCol="terms", outputCol="pairs").transform(rows)
        rows = rows.withColumn("terms", functions.concat("terms", "pairs"))
    hashing = HashingTF(inputCol="terms", outputCol="counts", numFeatures=2**given.bits)
    return hashing.setBinary(True).transform(rows).select("review_id", "counts", *given.aspects)


train, test = counted(given.train).cache(), counted(given.test)
weighting = IDF(inputCol="counts", outputCol="weighted", minDocFreq=5).fit(train)
reviews = weighting.numDocs
normaliser = Normalizer(inputCol="weighted", outputCol="features")
seen, unseen = (
    normaliser.transform(weighting.transform(rows)).drop("counts", "weighted")
    for rows in (train, test)
)
seen = seen.cache()
models = [
    LinearRegression(
        labelCol=aspect,
        predictionCol=f"{aspect}_{number}",
        maxIter=iterations,
        regParam=penalty / reviews,  # MLlib's penalty is per row
        standardization=False,
    ).fit(seen.dropna(subset=aspect))
    for aspect in given.aspects
    for number, (penalty, iterations) in enumerate(product(given.penalty, given.iterations))
]
for name, rows in (("train", seen), ("test", unseen)):
    for model in models:
        rows = model.transform(rows)
    rows.drop("features").write.parquet(f"{given.folder}/{name}")
spark.stop()
