"""scikit-learn: TF-IDF of words and pairs, and a ridge regression per aspect."""

import sys
from pathlib import Path

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge

from benchmarks.places import ASPECTS, DATA

corpus, folder = sys.argv[1:]
train, test = (pd.read_parquet(f"{DATA}/{corpus}/{name}.parquet") for name in ("train", "test"))
words = TfidfVectorizer(ngram_range=(1, 2), min_df=5, sublinear_tf=True)
seen, unseen = words.fit_transform(train.pop("text")), words.transform(test.pop("text"))
for aspect in ASPECTS[corpus]:
    rated = train[aspect].notna().to_numpy()
    model = Ridge(alpha=2).fit(seen[rated], train[aspect][rated])
    train[f"predicted_{aspect}"], test[f"predicted_{aspect}"] = map(model.predict, (seen, unseen))
for name, rows in (("train", train), ("test", test)):
    rows.to_parquet(Path(folder, name))
