"""`wmil explain`: one review, sentence by sentence, without Spark."""

import json
import sys

from rich.text import Text

from wmil.errors import SettingsError
from wmil.render.picture import Row, colour_of
from wmil.tables.analysis import Analysis
from wmil_jobs.config import load_config
from wmil_jobs.registry.models import Registry
from wmil_jobs.registry.stored_model import load_as_served
from wmil_pipeline.terminal.printing import plain_console, print_table, printable

COLUMN_WIDTH = 13


def _read_text(text: str | None, encoding: str) -> str:
    if text in {None, "-"} and sys.stdin.isatty():
        raise SettingsError("Give the review as an argument, or on standard input.")
    try:
        if text is None or text == "-":
            text = sys.stdin.buffer.read().decode(encoding).removeprefix("\ufeff")
        text.encode()  # an argument's stray bytes come as surrogates
    except UnicodeError:
        raise SettingsError(f"The review is not {encoding} text. Convert it to that.") from None
    if not text.strip():
        raise SettingsError("The review is empty. Give it as an argument, or on standard input.")
    return text


def _records(analysis: Analysis) -> dict[str, list[Row]]:
    """Turn the tables into rows, without the columns that say nothing of a lone review."""
    meaningless = {"review_id", "item_id", "date", "observed", "in_training", "model_id"}
    return {
        name: table.drop_columns(meaningless & {*table.column_names}).to_pylist(
            maps_as_pydicts="strict"
        )
        for name, table in vars(analysis).items()
    }


def _print_sums(ratings: list[Row], sentences: list[Row], colours: dict[str, str]) -> None:
    """Print how each rating adds up, from the baseline over the sentences to the prediction."""

    def total(rating: Row, name: str) -> Text:
        return Text("-" if rating["predicted"] is None else f"{rating[name]:.2f}{'':7}")

    def part(sentence: Row, aspect: str) -> Text:
        if aspect not in sentence["contribution"]:
            return Text()
        saliency = f"({sentence['saliency'][aspect]:.0%})"
        style = colours[aspect] if aspect == sentence["aspect"] else ""
        return Text(f"{sentence['contribution'][aspect]:+.2f} {saliency:>6}", style)

    aspects = [rating["aspect"] for rating in ratings]
    rows: list[list[Text]] = [
        [Text("baseline"), *(total(rating, "baseline") for rating in ratings)],
        *(
            [Text(str(s["position"] + 1)), *(part(s, aspect) for aspect in aspects)]
            for s in sentences
        ),
        [Text("predicted"), *(total(rating, "predicted") for rating in ratings)],
    ]
    print()
    header = [Text(), *(Text(aspect, colours[aspect]) for aspect in aspects)]
    print_table(header, rows, numeric=range(len(header)))


def _print(ratings: list[Row], sentences: list[Row]) -> None:
    colours = {rating["aspect"]: colour_of(at) for at, rating in enumerate(ratings)}
    rows = (
        [
            Text(str(s["position"] + 1)),
            Text(s["aspect"] or "-", colours.get(s["aspect"], "")),
            Text(s["polarity_label"]),
            Text(printable(s["text"], limit=None), colours.get(s["aspect"], "")),
        ]
        for s in sentences
    )
    print_table(["", "aspect", "polarity", "sentence"], rows, numeric=(0,))
    if ratings[0]["baseline"] is None:  # the model learned from no ratings
        return
    print("\nWhat each sentence adds to each rating, and its saliency in brackets:")
    widest = max(COLUMN_WIDTH, *map(len, colours))
    at_once = max(1, (plain_console().width - 10) // (widest + 2))
    for start in range(0, len(ratings), at_once):
        _print_sums(ratings[start : start + at_once], sentences, colours)


def explain(path: str, text: str | None, as_json: bool) -> None:
    config = load_config(path)
    text = _read_text(text, config.input.encoding)
    model = load_as_served(config, Registry(config).current_model())
    records = _records(model.analyze([text]))
    if as_json:
        print(json.dumps({"model_id": model.model_id, **records}, indent=1))
    else:
        _print(records["ratings"], records["sentences"])
