"""A synthetic corpus of any size, recombined from the sentences of three public ones."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks import corpora
from wmil.core.ragged import members, nest, owners

SOURCES = ("beer", "hotels", "restaurants")
ASPECTS = ("overall", "second", "third", "fourth", "fifth")
SOURCE_REVIEWS = 49_000
CHUNK = 20_000
RARE_SHARE = 0.3  # of the sentences get a made-up word
ZIPF = 1.4  # the distinct ones among n of them grow as n^(1/1.4), as in Heaps' law
ITEMS = 20_000


class Source:
    """A new review has a real one's length and ratings, and sentences from reviews rated alike."""

    def __init__(self, corpus):
        table = corpora.read(f"{corpus}/train")[:SOURCE_REVIEWS]
        table = table.filter(pc.is_finite(table["overall"])).sort_by("overall")
        names = ["overall", *(name for name in corpora.ASPECTS[corpus] if name != "overall")]
        ratings = corpora.ratings_in(table, names[: len(ASPECTS)])
        missing = len(ASPECTS) - ratings.shape[1]
        self.ratings = np.pad(ratings, [(0, 0), (0, missing)], constant_values=np.nan)
        self.text = corpora.split(table["text"])
        overall = self.ratings[owners(self.text.offsets), 0]
        self.alike = [np.searchsorted(overall, overall, side) for side in ("left", "right")]

    def draw(self, count, rng):
        reviews = rng.integers(len(self.text), size=count)
        own, offsets = members(self.text.offsets, reviews)
        sentences = self.text.sentences.take(rng.integers(*(ends[own] for ends in self.alike)))
        rare = pc.binary_join_element_wise(
            "Zq", pa.array(rng.zipf(ZIPF, len(own))).cast("string"), ""
        )
        with_rare = pc.binary_join_element_wise(rare, sentences, " ")
        sentences = pc.if_else(rng.random(len(own)) < RARE_SHARE, with_rare, sentences)
        ratings = (pa.array(column, from_pandas=True) for column in self.ratings[reviews].T)
        texts = pc.binary_join(nest(sentences, offsets), " ")
        return {"text": texts, **dict(zip(ASPECTS, ratings, strict=True))}


def chunks(count, items=ITEMS):
    """Tables of `CHUNK` reviews, `count` in all."""
    sources, rng = [Source(name) for name in SOURCES], np.random.default_rng(0)
    for number, start in enumerate(range(0, count, CHUNK)):
        size = min(CHUNK, count - start)
        columns = {
            "review_id": np.arange(start, start + size),
            "item_id": (items * rng.random(size) ** 3).astype(int),
            "date": np.datetime64("2015-01-01") + rng.integers(3650, size=size),
        }
        yield pa.table(columns | sources[number % len(sources)].draw(size, rng))


def settings_for(path):
    given = {
        "path": str(path),
        "text": "text",
        "id": "review_id",
        "item": "item_id",
        "date": "date",
    }
    words = {"second": "price", "third": "room", "fourth": "taste", "fifth": "service"}
    aspects = {a: {"rating": a, "keywords": [words.get(a, "recommend")]} for a in ASPECTS}
    return {"input": given, "aspects": aspects}
