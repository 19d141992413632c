"""Put changes, shifts and alerts into sentences."""

from collections.abc import Callable
from typing import Any

from wmil_pipeline.terminal.printing import as_toml, printable

Row = dict[str, Any]

_SHIFTS = {
    "length": ("Reviews have been longer", "Reviews have been shorter"),
    "items": (
        "More reviews have been of items that draw many complaints",
        "More reviews have been of items that draw few complaints",
    ),
    "complaints": (
        "Like reviews have complained more of nearly everything",
        "Like reviews have complained less of nearly everything",
    ),
}


def _percent(share: float) -> str:
    return f"{share:.1%}"


def first_quote(row: Row, limit: int) -> str:
    return f'"{printable(row["quotes"][0]["text"], limit)}"' if row["quotes"] else ""


def _where(row: Row) -> str:
    return f" at {printable(row['item_id'], 40)}" if row.get("item_id") else ""


def _movement(row: Row, figure: str, write: Callable[[float], str]) -> str:
    before, after, now = (row[f"{figure}_{when}"] for when in ("before", "after", "now"))
    verb, values = "rose" if after > before else "fell", f"from {write(before)} to {write(after)}"
    if row["shape"] == "drift":
        return f"{verb} gradually {values}, its level since {row['after_from']}"
    since = (
        f"some time between {row['since_low']} and {row['since_high']}"
        if row["is_vague"]
        else row["since"]
    )
    if row["shape"] == "step":
        return f"{verb} {values} since {since}"
    outcome = "is back at" if row["shape"] == "burst" else "has gone part of the way back, to"
    start = since if row["after_from"] == row["since"] else row["after_from"]
    return f"{verb} {values}, from {start} until {row['until']}, and {outcome} {write(now)}"


def change_sentence(row: Row) -> str:
    counts = f"({row['reviews']:,} of {row['all_reviews']:,} reviews)"
    told = f"{printable(row['name'], 50)}{_where(row)} {_movement(row, 'share', _percent)} {counts}"
    return f"{'New: ' * bool(row.get('is_new'))}{told} {first_quote(row, 70)}".rstrip()


def rating_sentence(row: Row) -> str:
    return f"The mean rating{_where(row)} {_movement(row, 'rating', '{:.2f}'.format)}."


def shift_sentence(row: Row) -> str:
    return (
        f"{_SHIFTS[row['cause']][row['ratio'] < 1]} since {row['since']}. That alone makes a "
        f"typical share {row['ratio']:.2f} times what it was, and is no change of a topic."
    )


def alert_sentence(row: Row) -> str:
    """It starts with a fixed word, so that no program takes a reviewer's for a command."""
    after, before = (
        row[f"reviews{end}"] / max(row[f"all_reviews{end}"], 1) for end in ("", "_before")
    )
    return (
        f"{row['kind'].capitalize()}: {printable(row['name'], 70)}{_where(row)}, in {after:.1%} of "
        f"the reviews since {row['since']} ({row['reviews']:,} of {row['all_reviews']:,}), against "
        f"{before:.1%} before. {first_quote(row, 120) * bool(row['topic'])}"
    ).rstrip()


def codebook_block(row: Row) -> str:
    """Write the settings that make a topic of an emerging matter."""
    examples = [printable(quote["text"]) for quote in row["quotes"]] or [row["name"]]
    key, name = f"new_{row['alert_id'][:6]}", as_toml(row["name"])
    return f"[topics.{key}]\nname = {name}\nexamples = {as_toml(examples)}"
