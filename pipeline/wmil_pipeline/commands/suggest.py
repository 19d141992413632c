"""`wmil suggest`: the model's topics, as blocks to paste into the settings."""

import re

from wmil.errors import DataError
from wmil.model import Model
from wmil.tables.findings import Driver, Overall
from wmil.topic_learning import SAMPLE_BYTES, SAMPLE_REVIEWS, within
from wmil_jobs.config import Config, load_config
from wmil_jobs.store.bags import ratings_of
from wmil_pipeline.commands.trained import Trained
from wmil_pipeline.findings.digest import why_no_topics
from wmil_pipeline.findings.unpublished import findings_in, tables_of
from wmil_pipeline.runners.invocation import running
from wmil_pipeline.terminal.printing import as_toml, printable

PRAISE_SHARE = 0.25  # of the topics that are printed


def _print_topic(row: Driver, phrases: list[str], is_complaint: bool) -> None:
    if is_complaint:
        voices, stars = f"{row['share']:.1%} of reviews complain of it", row["stars"]
    else:
        voices, stars = f"{row['praise_reviews']:,} reviews praise it", row["praise_stars"]
    print(f"\n# {voices}." if stars is None else f"\n# {voices}: {stars:+.3f} stars.")
    for quote in row["quotes"]:
        print(f"#   {printable(quote['text'], 150)}")
    key = row["topic"] if row["topic"].isascii() else as_toml(row["topic"])
    print(f"[topics.{key}]\nname = {as_toml(row['name'])}\nphrases = {as_toml(phrases)}")


def _print_suggestions(config: Config, model: Model, findings: Overall, count: int) -> None:
    phrases = {topic.topic: topic.phrases for topic in model.topic_finder.topics}
    # A topic that is in the settings already could not be pasted again.
    complaints, praise = (
        {row["topic"]: row for row in rows if row["topic"] not in config.topics}
        for rows in (findings["complaints"], findings["praise"])
    )
    # An aspect needs passages to learn from, so the commonest come first, and not the costliest.
    commonest = sorted(complaints, key=lambda topic: -complaints[topic]["reviews"])
    chosen = commonest[: count - int(PRAISE_SHARE * count)]
    shown = list(dict.fromkeys([*chosen, *praise, *commonest]))[:count]
    print(f"# The model's topics, with their costs in a sample of {findings['reviews']:,} reviews.")
    print("# They are counted without being pasted. Paste one to rename, merge or hide it. With")
    print("# `phrases` it counts just those; delete that line to keep what the model has learned.")
    for topic in shown:
        is_complaint = topic in chosen or topic not in praise
        _print_topic((complaints if is_complaint else praise)[topic], phrases[topic], is_complaint)
    print("\n\n# The same as aspects, which get ratings and summaries. Paste only a few.")
    taken = list(config.aspects)
    for topic in shown:
        name = topic if re.fullmatch("[a-z][a-z0-9_]*", topic) else "theme"
        options = (name, *(f"{name}_{number}" for number in range(2, 100)))
        taken.append(next(option for option in options if option not in taken))
        print(f"\n[aspects.{taken[-1]}]\nkeywords = {as_toml(phrases[topic])}")


def suggest_topics(path: str, count: int, verbose: bool) -> None:
    config = load_config(path)
    with running(config, path, "suggest", verbose) as run:
        trained = Trained.build(run)
        size = config.model.traits.affordable(SAMPLE_REVIEWS)
        model, reviews = (
            trained.model,
            within(trained.corpus.sample(size, ("item_id",)), SAMPLE_BYTES),
        )
    if not model.topic_finder.topics:
        raise DataError(why_no_topics((trained.stage.folder / "model/model.json").read_json()))
    tables = tables_of(model, reviews, ratings_of(reviews, model.aspects))
    findings = findings_in(model, tables).overall(len(model.topic_finder.topics))
    _print_suggestions(config, model, findings, count)
