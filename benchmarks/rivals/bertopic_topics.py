"""BERTopic on given sentences and their vectors. It runs in an environment of its own."""

import json
import sys
from pathlib import Path

import numpy as np
from bertopic import BERTopic
from bertopic.dimensionality import BaseDimensionalityReduction
from sklearn.feature_extraction.text import CountVectorizer
from umap import UMAP

MIN_TOPIC_SIZES = (15, 30, 60)


def variants(texts, vectors):
    """Yield each text's topic for each setting, with and without outliers."""
    reduced = UMAP(15, 5, min_dist=0.0, metric="cosine", random_state=0).fit_transform(vectors)
    for size in MIN_TOPIC_SIZES:
        model = BERTopic(
            language=None,
            umap_model=BaseDimensionalityReduction(),  # its default, which is computed once above
            min_topic_size=size,
            vectorizer_model=CountVectorizer(stop_words="english"),
        )
        topics = np.array(model.fit_transform(texts, reduced)[0])
        numbers = range(topics.max() + 1)
        yield f"min_topic_size {size}", topics.tolist()
        centres = np.array([vectors[topics == at].mean(axis=0) for at in numbers])
        similarity = vectors @ (centres / np.linalg.norm(centres, axis=1, keepdims=True)).T
        is_moved = (topics < 0) & (similarity.max(axis=1) > 0.5)
        assigned = np.where(is_moved, similarity.argmax(axis=1), topics)
        yield f"min_topic_size {size}, outliers assigned", assigned.tolist()


if __name__ == "__main__":
    for folder in map(Path, sys.argv[1:]):
        texts = json.loads((folder / "texts.json").read_text())
        found = dict(variants(texts, np.load(folder / "vectors.npy")))
        (folder / "topics.json").write_text(json.dumps(found))
