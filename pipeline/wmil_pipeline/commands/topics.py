"""`wmil topics`: list the codebook, or show what one topic catches. Neither needs Spark."""

import json
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import ValidationError

from wmil.errors import SettingsError
from wmil.settings import TopicSettings, suggestion
from wmil.text.contacts import masked
from wmil.topics.codebook import Codebook
from wmil.topics.finder import TopicFinder
from wmil_jobs.config import Config, load_config
from wmil_jobs.registry.models import Registry
from wmil_jobs.registry.snapshot import Snapshot
from wmil_jobs.registry.stored_model import load_model
from wmil_jobs.store.layout import Warehouse
from wmil_pipeline.coding.sample import CodedSample
from wmil_pipeline.findings.database import connect
from wmil_pipeline.findings.digest import why_no_topics
from wmil_pipeline.terminal.printing import as_toml, printable
from wmil_pipeline.terminal.summary import print_warnings

Row = dict[str, Any]

EXAMPLES, SHOWN = 3, 8
TRIED = "tried_topic"

# An example holds one of the topic's phrases if any does, and is of a length that reads well.
_MENTIONED = f"""
    WITH counted AS (
        SELECT topic, review_id, text,
               (NOT list_bool_or(list_transform(phrases[:3], lambda p: contains(lower(text), p))),
                length(text) NOT BETWEEN 25 AND 110, md5(text)) AS rank
        FROM latest_mentions JOIN codebook USING (topic)
        WHERE kind = 'request' OR polarity_label = if(kind = 'praise', 'positive', 'negative'))
    SELECT topic, count(DISTINCT review_id), min_by(text, rank, {10 * EXAMPLES})
    FROM counted GROUP BY topic"""


def _masked(texts: list[str]) -> list[str]:
    return list(masked(pa.array(texts, pa.string())).to_pylist())


def _codebook(config: Config, finder: TopicFinder) -> list[Row]:
    """List the topics with their reviews and examples, the commonest of each kind first."""
    rows = [
        {name: getattr(topic, name) for name in ("topic", "name", "kind", "description", "phrases")}
        for topic in finder.topics
    ]
    snapshot, found = Snapshot.of(Warehouse.of(config)), {}
    if snapshot.counted and rows:
        with connect(snapshot, ["latest_mentions"]) as db:
            schema = pa.schema(
                {"topic": pa.string(), "kind": pa.string(), "phrases": pa.list_(pa.string())}
            )
            db.register("codebook", pa.Table.from_pylist(rows, schema))
            found = {topic: rest for topic, *rest in db.sql(_MENTIONED).fetchall()}
    for row in rows:
        row["reviews"], texts = found.get(row["topic"], (0, []))
        row["examples"] = _masked(list(dict.fromkeys(texts))[:EXAMPLES])
    kinds = ["own", "complaint", "request", "praise"]
    return sorted(rows, key=lambda row: (kinds.index(row["kind"]), -row["reviews"]))


def _print_codebook(rows: list[Row]) -> None:
    for row in rows:
        print(printable("{topic}: {name} ({kind}, {reviews:,} reviews)".format(**row)))
        for line in filter(None, [row["description"], *(f'"{text}"' for text in row["examples"])]):
            print(f"    {printable(line, 150)}")


def _preview(sample: CodedSample, key: str, settings: dict[str, TopicSettings]) -> Row:
    """Find one topic in the sample, and pick its typical passages and the borderline ones."""
    described = {name: own for name, own in settings.items() if own.definition}
    finder, passages = TopicFinder(sample.found_with(described), settings), sample.passages
    if key not in (ids := [topic.topic for topic in finder.topics]):
        hint = suggestion(key, ids) if ids else "there is none."
        raise SettingsError(f"No topic has the id '{key}'. For a description, use --try; {hint}")
    found, logits = finder.found, np.zeros(len(passages))
    if isinstance(found, Codebook) and key in (own := [topic.topic for topic in found.topics]):
        every = sample.logits(found, own.index(key))
        logits = every[:, own.index(key)]
        matches = finder.edit(found.decide(every, passages.sides, passages.mood), passages)
    else:
        matches = finder.find(passages)
    is_caught = matches.counted(finder.topics)[:, ids.index(key)]
    caught, missed = (np.flatnonzero(is_own) for is_own in (is_caught, ~is_caught & (logits < 0)))
    caught, missed = (rows[np.argsort(-logits[rows], kind="stable")] for rows in (caught, missed))
    reviews = len(np.unique(passages.review_of[caught]))

    def texts(rows: np.ndarray, count: int) -> list[str]:
        return _masked(
            list(dict.fromkeys(passages.text.sentences.take(rows[:200]).to_pylist()))[:count]
        )

    sure = caught[: -(-2 * len(caught) // 3)]
    return {
        "reviews": round(reviews * sample.all_reviews / len(sample.reviews)),
        "share": reviews / len(sample.reviews),
        "sampled_reviews": len(sample.reviews),
        "typical": texts(sure[:: max(1, len(sure) // SHOWN)], SHOWN),
        "just_caught": texts(caught[len(sure) :][::-1], SHOWN // 2),
        "just_missed": texts(missed, SHOWN // 2),
    }


def _print_preview(preview: Row) -> None:
    print(
        f"It catches about {preview['reviews']:,} reviews ({preview['share']:.1%}), going by a "
        f"sample of {preview['sampled_reviews']:,}."
    )
    for name in ("typical", "just_caught", "just_missed"):
        if preview[name]:
            print(f"\n{name.replace('_', ' ').capitalize()}:")
            print(*(f"  {printable(text, 150)}" for text in preview[name]), sep="\n")


def topics(path: str, key: str | None, text: str | None, as_json: bool) -> None:
    if key is not None and text is not None:
        raise SettingsError("Give either an id or --try, and put the text of --try in quotes.")
    config = load_config(path)
    stored = Registry(config).current_model()
    finder = TopicFinder(load_model(stored).topic_finder.found, config.topics)
    if key is None and text is None:
        rows = _codebook(config, finder)
        if as_json:
            return print(json.dumps(rows, indent=2))
        _print_codebook(rows)
        if not rows:
            print(why_no_topics((stored / "model/model.json").read_json()))
        return print_warnings(finder.warnings)

    settings, key = dict(config.topics), key or text
    is_new = text is not None and text not in {*settings, *(topic.topic for topic in finder.topics)}
    if is_new:
        try:
            key, settings[TRIED] = TRIED, TopicSettings(name=text, description=text)
        except ValidationError:
            raise SettingsError("--try needs some words that describe a topic.") from None
    preview = _preview(CodedSample.draw(config), str(key), settings)
    if as_json:
        return print(json.dumps(preview, indent=2))
    _print_preview(preview)
    if is_new:
        print(f"\nTo keep it, add this to {path}, with a short name and an id of your choice:")
        print(f"\n[topics.{TRIED}]\nname = {as_toml(text)}\ndescription = {as_toml(text)}")
    return None
