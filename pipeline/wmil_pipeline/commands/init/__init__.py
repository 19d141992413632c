"""`wmil init`: write commented settings for a file, and show how its reviews will be read."""

import json
import os
import re
import tomllib
import unicodedata
from pathlib import Path

from wmil.errors import DataError, InputMissingError, SettingsError
from wmil_jobs.config import Config, known_encoding, parse_config
from wmil_jobs.sources.file_source import FilePart, FileSource
from wmil_jobs.sources.readers import format_of
from wmil_jobs.sources.readers.batch import Request
from wmil_jobs.sources.records.acceptance import accept
from wmil_jobs.sources.records.cleaning import Cleaner
from wmil_jobs.sources.records.columns import Columns
from wmil_jobs.warehouse.bags import rating_column
from wmil_jobs.warehouse.storage import locate
from wmil_pipeline.commands.init import guess
from wmil_pipeline.commands.init.guess import Column
from wmil_pipeline.commands.init.pretrained import advise
from wmil_pipeline.terminal.printing import print_table, printable

SAMPLE_RECORDS = 20_000
SAMPLE_BYTES = 100_000_000
FORMAT_NAMES = {
    "delimited": "delimited text",
    "lines": "one record a line",
    "blocks": "key: value blocks",
    "json": "JSON",
    "parquet": "Parquet",
}
FOOTER = """
# An aspect that nobody rated is found by its keywords. `wmil suggest` proposes some.
# [aspects.service]
# keywords = ["service", "staff", "rude"]

[output]
path = "warehouse"
"""


def _sample(files: list[FilePart], encoding: str) -> list[Column]:
    cells: dict[str, list[str | None]] = {}
    records = size = 0
    for batch in (batch for file in files for batch in file.read(Request(None, encoding))):
        for name, column in batch.columns.items():
            values = [
                " ".join(filter(None, cell)) if isinstance(cell, list) else cell
                for cell in column.to_pylist()
            ]
            known = cells.setdefault(name.strip(), [])
            known[len(known) :] = [None] * (records - len(known)) + values
        records += batch.size
        size += sum(column.nbytes for column in batch.columns.values())
        if records >= SAMPLE_RECORDS or size > SAMPLE_BYTES:
            break
    if not records:
        raise DataError(f"Found no records in {files[0].name}. docs/input.md lists the formats.")
    return [Column(name, (known + [None] * records)[:records]) for name, known in cells.items()]


def _quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)  # JSON's strings and arrays are TOML's too


def _aspect_name(column: Column, taken: list[str]) -> str:
    words = [w for w in column.words if w not in guess.RATING | {"review", "reviews", "reviewer"}]
    plain = unicodedata.normalize("NFKD", "_".join(words or column.words))
    name = re.sub("[^a-z_]", "", plain).strip("_")
    return name if name and name not in taken else f"aspect_{len(taken) + 1}"


def _aspect_lines(ratings: list[Column], labels: list[Column]) -> list[str]:
    lines, names = [], list[str]()
    for column in ratings or labels:
        names.append("overall" if ratings and not names else _aspect_name(column, names))
        lines += ["", f"[aspects.{names[-1]}]"]
        if ratings and column.scale:
            low, high = column.scale
            lines += [
                f"rating = {_quoted(column.name)}",
                f"scale = [{low:g}, {high:g}]  # lowest, highest",
            ]
        else:
            lines.append(f"label = {_quoted(column.name)}  # yes or no")
    return lines or ["", "[aspects.overall]", 'rating = ""  # fill in the column', "scale = [1, 5]"]


def _draft(
    columns: list[Column], path: str, encoding: str, may_download: bool
) -> tuple[str, str | None]:
    """Return the settings, and a note on their model. Without anything to learn from, no note."""
    texts = guess.text_columns(columns)
    if not texts:
        names = ", ".join(printable(column.name, 30) for column in columns[:30])
        raise DataError(
            f"None of these columns looks like review text: {names}. Is it the right file?"
        )
    rest = [column for column in columns if all(column is not text for text in texts)]
    ratings = guess.rating_columns(rest)
    labels = [] if ratings else guess.label_columns(rest)
    rest = [column for column in rest if all(column is not used for used in ratings + labels)]
    text = [column.name for column in texts] if len(texts) > 1 else texts[0].name
    lines = [
        "# Settings for wmil. Paths start at this file. docs/settings.md lists every setting.",
        f"# The columns are: {printable(', '.join(column.name for column in columns), 600)}",
        "",
        "[input]",
        f"path = {_quoted(path)}",
        f"text = {_quoted(text)}  # one column, or a list to join",
    ]
    date = guess.date_column(rest)
    is_ambiguous = date and guess.is_ambiguous(date)
    for key, column, comment in (
        ("id", guess.id_column(rest, texts[0]), "without it, an id is derived"),
        ("item", guess.item_column(rest), "what the review is about"),
        ("date", None if is_ambiguous else date, "when it was written"),
    ):
        lines.append(
            f"{key} = {_quoted(column.name)}  # {comment}"
            if column
            else f'# {key} = ""  # {comment}'
        )
    if date and is_ambiguous:
        lines[-1:] = [
            "# The dates could be day first or month first. Say which, to use them:",
            f"# date = {_quoted(date.name)}",
            '# date_format = "%d/%m/%Y"',
        ]
    if language := guess.language_column(rest):
        lines.append(f"language_column = {_quoted(language.name)}")
    if any((column.numbers == -1).any() for column in ratings):
        lines.append("not_rated = [-1]")
    advice = advise(texts[0].values, bool(ratings), bool(language), may_download)
    lines += [f"encoding = {_quoted(encoding)}", *_aspect_lines(ratings, labels), *advice.lines]
    return "\n".join([*lines, FOOTER]), advice.message if ratings or labels else None


def _preview(config: Config, file: FilePart) -> None:
    cleaner = Cleaner(config, Columns.of(config, needs_ratings=True), file)
    candidates = next(cleaner.candidates(), None)
    if not candidates:
        return
    ((bags, _),) = accept(config, [candidates.slice(0, 20)])
    first = next(iter(config.aspects))
    rows = (
        (
            "" if (rating := review[rating_column(first)]) is None else f"{rating:g}",
            printable(review["item_id"] or "", 20),
            str(review["date"] or ""),
            printable(
                " | ".join(
                    review["text"][s["start_char"] : s["end_char"]] for s in review["spans"]
                ),
                110,
            ),
        )
        for review in bags.slice(0, 4).to_pylist()
    )
    print_table([first, "item", "date", "sentences"], rows)


def write_settings(
    source: str, output: Path, encoding: str, force: bool, may_download: bool
) -> None:
    if output.exists() and not force:
        raise SettingsError(f"{output} exists. Use --force to replace it, or --output for another.")
    folder, location = output.absolute().parent, locate(source, str(Path.cwd()))
    found_files = FileSource(location.uri, str(folder / "warehouse"))
    found_files.check()
    if not (files := [part for part in found_files.parts() if part.file.size]):
        raise InputMissingError(f"The input at {location} is empty. Check the path.")
    for warning in found_files.warnings():
        print(f"Warning: {warning}")
    is_relative = location.is_local and not Path(source).expanduser().is_absolute()
    path = os.path.relpath(location.uri, folder) if is_relative else location.uri
    path = path if location.is_local else source  # with its login, which the run needs too
    text, note = _draft(_sample(files, known_encoding(encoding)), path, encoding, may_download)
    folder.mkdir(parents=True, exist_ok=True)
    output.write_text(text, encoding="utf-8")
    if not note:
        raise DataError(
            f"No column of {source} looks like a rating. Name one under [aspects.overall] in "
            f"{output}: wmil learns from ratings, or from a yes/no `label`."
        )
    config = parse_config(tomllib.loads(text), str(folder), str(output))
    kind, given = format_of(files[0].file.location, encoding), config.input
    print(f"Format: {FORMAT_NAMES.get(kind, kind)}")
    found = {"text": ", ".join(given.text), "id": given.id, "item": given.item, "date": given.date}
    found |= {
        f"aspects.{name}": f"{aspect.column}, from {aspect.bounds[0]:g} to {aspect.bounds[1]:g}"
        for name, aspect in config.aspects.items()
    }
    print_table(["setting", "column"], ((key, value or "-") for key, value in found.items()))
    print()
    _preview(config, files[0])
    print(f"\n{note}")
    print(f"\nWrote {output}. Check it, then: wmil run {output}")
