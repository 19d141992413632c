"""`wmil init`: write commented settings for an export, and show how its reviews will be read.

`sample` reads some records, `guess` decides what their columns are, `draft` writes that down and
`preview` shows the result. `words.toml` has all the words that the guesses know.
"""

import os
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wmil.errors import DataError, InputMissingError, SettingsError
from wmil_jobs.config import known_encoding, parse_config
from wmil_jobs.sources import address_of, table_at
from wmil_jobs.sources.file_source import FileSource
from wmil_jobs.sources.readers import format_of
from wmil_jobs.sources.tables.table import Table
from wmil_jobs.store.storage import locate
from wmil_pipeline.commands.destination import require_no_input
from wmil_pipeline.commands.init.asking import ask_at_terminal
from wmil_pipeline.commands.init.draft import draft
from wmil_pipeline.commands.init.guess import Guess, guess_columns
from wmil_pipeline.commands.init.pretrained import advise
from wmil_pipeline.commands.init.preview import print_reviews, print_settings
from wmil_pipeline.commands.init.sample import Sample, read_sample
from wmil_pipeline.commands.init.table import parse_conf, sample_of
from wmil_pipeline.terminal.printing import as_toml, printable
from wmil_pipeline.terminal.summary import print_warnings

FORMAT_NAMES = {
    "delimited": "delimited text",
    "lines": "one record a line",
    "blocks": "key: value blocks",
    "json": "JSON",
    "frame": "JSON, column by column",
    "parquet": "Parquet",
}


@dataclass(frozen=True)
class Input:
    sample: Sample
    kind: str  # as it is shown to the user
    lines: list[str]  # of the settings, which say where it is


def _look_at_files(source: str, folder: Path, encoding: str) -> Input:
    location = locate(source)
    files = FileSource(location.uri, str(folder / "warehouse"))
    files.check()
    if not (parts := [part for part, size in files.pieces() if size]):
        raise InputMissingError(f"The input at {location} is empty. Check the path.")
    print_warnings(files.warnings())
    is_relative = location.is_local and not Path(source).expanduser().is_absolute()
    path = os.path.relpath(location.uri, folder) if is_relative else location.uri
    path = path if location.is_local else source  # with its login, which the run needs too
    sample = read_sample(parts, known_encoding(encoding))
    kind = format_of(
        next(p for p in parts if p.name in sample.names_by_part).file.location, encoding
    )
    lines = [f"path = {as_toml(path)}", f"encoding = {as_toml(encoding)}"]
    return Input(sample, FORMAT_NAMES.get(kind, kind), lines)


def _look_at_table(table: Table, master: str | None, conf: dict[str, str]) -> Input:
    lines = [f"{'path' if table.is_folder else 'table'} = {as_toml(table.name)}"]
    lines.append("""# where = "day = '{date}'"  # chooses rows; with {date}, each day is a batch""")
    kind = "a Delta table" if table.is_folder else "a table of Spark's catalog"
    return Input(sample_of(table, master, conf), kind, lines)


def _spark_lines(master: str | None, conf: dict[str, str]) -> str:
    lines = ["", "[spark]", f"master = {as_toml(master)}"] if master else []
    if conf:
        lines += ["", "[spark.conf]", *(f"{as_toml(k)} = {as_toml(v)}" for k, v in conf.items())]
    return "".join(f"{line}\n" for line in lines)


def _no_rating(guess: Guess, source: str, output: Path) -> str:
    candidates = "".join(f"\n  {printable(text, 300)}" for text in guess.possible_ratings)
    return (
        f"No column of {source} clearly looks like a rating. Without one there are no costs in "
        f"stars. Name a `rating`, or a yes/no `label`, under [aspects.overall] in {output}."
        + (f" These could be it:{candidates}" if candidates else "")
    )


def write_settings(
    source: str,
    output: Path,
    encoding: str,
    force: bool,
    may_download: bool,
    master: str | None = None,
    options: Sequence[str] = (),
) -> None:
    if output.exists() and not force:
        raise SettingsError(f"{output} exists. Use --force to replace it, or --output for another.")
    folder, here = output.absolute().parent, str(Path.cwd())
    require_no_input(locate(str(output), here), [locate(source, here).uri])
    table, conf = table_at(address_of(source, here)), parse_conf(options)
    found = (
        _look_at_table(table, master, conf) if table else _look_at_files(source, folder, encoding)
    )
    guess = guess_columns(found.sample, ask_at_terminal)
    is_english = guess.evidence.is_english and not guess.languages.column
    advice = advise(is_english, may_download)
    guess.has_stars |= not (is_english or may_download)  # nothing else could tell the polarity
    text = draft(guess, found.lines, advice.lines) + _spark_lines(master, conf)
    folder.mkdir(parents=True, exist_ok=True)
    output.write_text(text, encoding="utf-8")
    if guess.has_stars and not guess.scales:
        raise DataError(_no_rating(guess, source, output))

    config = parse_config(tomllib.loads(text), str(folder), str(output))
    print(f"Format: {found.kind}")
    print_settings(config, [column.name for column in guess.unused])
    print()
    print_reviews(config, found.sample)
    print()
    for note in guess.notes:
        print(f"Note: {printable(note, limit=None)}")
    if not guess.scales:
        print(f"Note: {_no_rating(guess, source, output)}")
    print(advice.message)
    print(f"\nWrote {output}. Check it, then: wmil run {output}")
