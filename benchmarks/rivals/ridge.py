"""scikit-learn: TF-IDF of words and pairs, and a ridge regression per aspect."""

from itertools import product
from pathlib import Path

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge

from benchmarks.rivals.options import parser

given = parser().parse_args()
train, test = map(pd.read_parquet, (given.train, given.test))
words = TfidfVectorizer(ngram_range=(1, 2), min_df=5, sublinear_tf=True)
seen, unseen = words.fit_transform(train.pop("text")), words.transform(test.pop("text"))
for aspect, (number, penalty) in product(given.aspects, enumerate(given.penalty)):
    rated = train[aspect].notna().to_numpy()
    model = Ridge(alpha=penalty).fit(seen[rated], train[aspect][rated])
    train[f"{aspect}_{number}"], test[f"{aspect}_{number}"] = map(model.predict, (seen, unseen))
for name, rows in (("train", train), ("test", test)):
    rows.to_parquet(Path(given.folder, name))
