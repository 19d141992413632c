"""Describe the report's topics and aspects, each with its findings."""

import json
from collections import Counter

import numpy as np

from wmil.settings import ModelSpec
from wmil_jobs.registry.snapshot import Snapshot
from wmil_pipeline.findings.api import Findings
from wmil_pipeline.findings.extract.tables import Row
from wmil_pipeline.findings.labels import topic_settings
from wmil_pipeline.findings.trends import opinion_trends, rating_trend
from wmil_pipeline.report import trust
from wmil_pipeline.report.telling import telling_words


def _descriptions(snapshot: Snapshot) -> dict[str, str]:
    """Read the found topics' descriptions, without loading the model."""
    if not (file := snapshot.warehouse.current_model / "topics.npz").exists():
        return {}
    with file.open() as stream, np.load(stream) as arrays:
        topics = json.loads(arrays["topics"].tobytes())
    return {topic["topic"]: topic.get("description", "") for topic in topics}


def _topics(findings: Findings, snapshot: Snapshot) -> list[Row]:
    views, settings, learned = (
        findings.views,
        topic_settings(findings.extract),
        _descriptions(snapshot),
    )
    drivers, topics = {row["topic"]: row for row in views.drivers.to_pylist()}, views.counts.topics
    effects = views.regression.effects.value.reshape(2, len(topics)).T.round(4).tolist()
    found = []
    for number, topic in enumerate(topics.to_pylist()):
        key = topic["topic"]
        own = settings[key].model_dump(exclude_defaults=True) if key in settings else {}
        found.append(
            {
                "id": key,
                "name": topic["name"][:100],
                "is_topic": True,
                "kind": topic["kind"],
                "aspect": topic["aspect"],
                "description": own.get("description", learned.get(key, ""))[:500],
                "settings": own,
                "words": [phrase[:60] for phrase in topic["phrases"][:8]],
                "batch_sets": np.flatnonzero(views.counts.reach[:, number]).tolist(),
                "effects": dict(zip(("complaints", "praise"), effects[number], strict=True)),
                "check": trust.topic_check(views.labels.get(number)),
                "driver": {
                    k: round(v, 6) if isinstance(v, float) else v for k, v in drivers[key].items()
                },
            }
        )
    return found


def _aspects(findings: Findings, spec: ModelSpec) -> list[Row]:
    extract, found = findings.extract, []
    telling = extract.card["training"]["segmentation"].get("aspects") or {}
    for name, aspect in spec.aspects.items():
        source = aspect if aspect.column else spec.aspects[extract.subjects.primary]
        found.append(
            {
                "id": name,
                "name": name.replace("_", " "),
                "is_topic": False,
                "is_label": bool(source.label),
                "is_rated": bool(aspect.column),
                "is_observed": extract.meant[name] == "observed",
                "bounds": source.bounds,
                "words": telling_words(telling.get(name, {}).get("words", []), aspect.keywords),
                "check": trust.check_of(extract, name, aspect),
                "rating_change": rating_trend(findings.views.counts, name, source),
            }
        )
    return found


def subjects_of(findings: Findings, snapshot: Snapshot, spec: ModelSpec) -> list[Row]:
    """List the topics and then the aspects. No two have one name."""
    topics, trends = _topics(findings, snapshot), opinion_trends(findings.views.counts)
    subjects = [*topics, *_aspects(findings, spec)]
    uses = Counter(subject["name"].casefold() for subject in subjects)
    for topic in (topic for topic in topics if uses[topic["name"].casefold()] > 1):
        topic["name"] += f" (topic {topic['id']})"
    return [subject | {"opinion_change": trends.get(at)} for at, subject in enumerate(subjects)]
