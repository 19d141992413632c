"""`wmil assist`: a language model writes the codebook and the labels that a person would."""

import re
import sys
import tomllib
from dataclasses import dataclass, replace

from wmil.core.uris import hide_secrets
from wmil.errors import SettingsError, WmilError
from wmil.topics.topic import UNREAD
from wmil_jobs.config import Config, load_config, parse_config
from wmil_jobs.sources.labels import rows_in
from wmil_jobs.sources.readers.batch import Request
from wmil_jobs.sources.topic_labels import read_topic_labels
from wmil_jobs.store.storage import Location, locate
from wmil_pipeline.assistant.client import BudgetSpent, Client, Question
from wmil_pipeline.assistant.drafting import Blocks, Drafting
from wmil_pipeline.assistant.labelling import label_rows, question_on
from wmil_pipeline.assistant.privacy import masker
from wmil_pipeline.coding.sample import CodedSample
from wmil_pipeline.coding.sheet import Row, rows_to_label, write_sheet
from wmil_pipeline.terminal.printing import as_toml, printable

DEFAULT_LABELS = "topic_labels.csv"


@dataclass(frozen=True)
class Options:
    """The flags of `wmil assist`, which cli.py describes."""

    url: str
    model: str
    draft: bool
    label: int
    budget: int
    yes: bool


def _append(settings: Location, text: str) -> Config:
    """Add to the end of the settings file, if it is still valid then."""
    whole = f"{settings.read_bytes().decode('utf-8-sig').rstrip()}\n\n{text}"
    try:
        config = parse_config(tomllib.loads(whole), settings.parent.uri, settings.name)
    except (tomllib.TOMLDecodeError, SettingsError):
        raise SettingsError(
            f"Cannot add to {settings}. Paste this into it yourself:\n\n{text}"
        ) from None
    settings.write_bytes(whole.encode())
    return config


def _as_settings(blocks: Blocks, model: str) -> str:
    lines = [f"# Written by the language model {printable(model)}. Edit or delete any of them."]
    for key, own in blocks.items():
        lines.append(f"\n[topics.{key if re.fullmatch('[a-z0-9_]+', key) else as_toml(key)}]")
        lines += (f"{name} = {as_toml(value)}" for name, value in own.items())
    return "\n".join(lines) + "\n"


def _confirm(what: str, questions: list[Question], client: Client, yes: bool) -> None:
    tokens, left = sum(question.tokens for question in questions), client.budget - client.spent
    print(
        f"This sends {what} to {hide_secrets(client.url)}, model {printable(client.model)}, with "
        f"names and contact details masked: {len(questions):,} requests, and about {tokens:,} "
        f"tokens at most. The budget is {left:,}.",
        flush=True,
    )
    if not (
        yes or (sys.stdin.isatty() and input("Send them? [y/N] ").strip().lower() in {"y", "yes"})
    ):
        raise WmilError("Nothing was sent. To send, add --yes.")


def _draft(sample: CodedSample, settings: Location, client: Client, yes: bool) -> Config:
    drafting, blocks = Drafting.plan(sample, masker(sample, [])), Blocks()
    passages = sum(len(question.data["passages"]) for question in drafting.questions)
    _confirm(
        f"{passages:,} passages, from as many reviews or fewer,", drafting.questions, client, yes
    )
    config = sample.config
    try:
        drafting.carry_out(
            client, blocks, {*config.topics, *(t.topic for t in sample.learned.topics)}
        )
    finally:
        config = _append(settings, _as_settings(blocks, client.model)) if blocks else config
        print(
            f"Added {len(blocks):,} topics' settings to {settings}. Read them before the next run."
        )
    return config


def _sheet(sample: CodedSample, file: Location, count: int) -> list[Row]:
    """Read the labels file, and add rows until the model has labelled, or is to label, `count`."""
    listed = read_topic_labels([file] if file.exists() else [])
    found = rows_in(file, Request(None)) if listed else ()
    rows = [{name: cell or "" for name, cell in row.items()} for row in found]
    count -= sum(row["topics"] == UNREAD or bool(row.get("labelled_by")) for row in rows)
    return rows + (
        rows_to_label(sample, count, {label.review_id for label in listed}) if count > 0 else []
    )


def _label(sample: CodedSample, settings: Location, client: Client, options: Options) -> None:
    named = sample.config.codebook.labels
    file = Location(named) if named else settings.parent / DEFAULT_LABELS
    if not file.name.endswith(".csv") or re.search(r"[*?\[]", file.name):
        raise SettingsError("The assistant writes one CSV file. Name one in `codebook.labels`.")
    own = sample.config.topics
    if not (topics := [t for t in sample.topics if t.kind != "praise" or t.topic in own]):
        raise SettingsError("There is no topic to label. Describe some in [topics.ID].")
    rows = _sheet(sample, file, options.label)
    unread = [row for row in rows if row["topics"] == UNREAD and row.get("text")][: options.label]
    mask = masker(sample, [row["text"] for row in unread])
    if unread:
        questions = [question_on(row, topics, mask) for row in unread]
        _confirm(f"{len(unread):,} reviews", questions, client, options.yes)
    try:
        label_rows(client, unread, topics, mask, lambda: write_sheet(file, rows))
    finally:
        if not named:
            _append(settings, f"[codebook]\nlabels = {as_toml(DEFAULT_LABELS)}\n")
        left = sum(row["topics"] == UNREAD for row in rows)
        done = sum(row["topics"] != UNREAD for row in unread)
        print(f"{done:,} reviews are newly model-labelled in {file}, and {left:,} are unread.")


def assist(path: str, options: Options) -> None:
    if not (options.draft or options.label):
        raise SettingsError("Say what to do: --draft, --label N, or both.")
    if not re.match("https?://", options.url):
        raise SettingsError("--url starts with https:// or http://, and usually ends in /v1.")
    sample, settings = CodedSample.draw(load_config(path)), locate(path)
    client = Client(options.url, options.model, options.budget)
    try:
        if options.draft:
            sample = replace(sample, config=_draft(sample, settings, client, options.yes))
        if options.label:
            _label(sample, settings, client, options)
    except BudgetSpent:
        raise WmilError(
            f"Stopped within the budget, after {client.spent:,} tokens. The same command resumes."
        ) from None
    print(f"That took {client.spent:,} tokens. `wmil run` applies it.")
