"""`wmil compare`: two slices of the reviews side by side, as text or JSON."""

import json

from wmil_jobs.config import load_config
from wmil_jobs.registry.snapshot import Snapshot
from wmil_jobs.store.layout import Warehouse
from wmil_pipeline.findings.api import Findings, Row
from wmil_pipeline.findings.comparison import comparison
from wmil_pipeline.findings.extract.updating import extract_of
from wmil_pipeline.terminal.drivers import AS_DETECTED
from wmil_pipeline.terminal.printing import print_table, printable

PARTS = 8


def _print_ratings(rating: Row, topics: list[Row]) -> None:
    verdict = "more than chance" if rating["is_clear"] else "which may be chance"
    print(
        f"\nThe mean {'predicted ' * rating['is_predicted']}rating is {rating['rating_a']:.2f} in "
        f"A and {rating['rating_b']:.2f} in B: {rating['difference']:+.2f}, {verdict} "
        f"({rating['difference_low']:+.2f} to {rating['difference_high']:+.2f})."
    )
    if not rating["is_clear"]:
        return
    largest = sorted(topics, key=lambda row: -abs(row["stars"]))[:PARTS]
    parts = [(row["name"], row["stars"]) for row in largest]
    parts.append(("(the other topics)", rating["from_topics"] - sum(stars for _, stars in parts)))
    parts += [
        ("(the mix of items)", rating["from_items"]),
        ("(the length of reviews)", rating["from_length"]),
        ("(unexplained)", rating["unexplained"]),
    ]
    print_table(
        ["it goes with", "stars"],
        ((name, f"{stars:+.3f}") for name, stars in parts if stars),
        numeric=(1,),
    )


def _print_topics(found: Row) -> None:
    alike = "of the same length" + " and item" * found["is_within_items"]
    if not (clear := [row for row in found["topics"] if row["is_clear"]]):
        print(f"\nAmong reviews {alike}, no complaint differs by more than chance.")
        return
    print(f"\nThese complaints differ by more than chance, among reviews {alike}:")
    rows = (
        (
            row["name"],
            *(
                f"{row[f'share_{s}']:.1%} ({row[f'reviews_{s}']:,} of {row[f'all_reviews_{s}']:,})"
                for s in "ab"
            ),
            f"{max(row['ratio'], 1 / row['ratio']):.1f} times as common in "
            f"{'A' if row['ratio'] > 1 else 'B'}",
        )
        for row in clear
    )
    print_table(["complaint", "A", "B", "like for like"], rows, numeric=(1, 2))
    print(f"The shares are {AS_DETECTED}.")


def compare(path: str, conditions: tuple[str, str], as_json: bool) -> None:
    with extract_of(Snapshot.of(Warehouse.of(load_config(path)))) as extract:
        found = comparison(Findings(extract).views, conditions)
    if as_json:
        return print(json.dumps(found, indent=2))
    for side in "ab":
        print(
            f"{side.upper()}: {found[f'reviews_{side}']:,} reviews where {printable(found[side])}"
        )
    if found["shared_reviews"]:
        print(f"{found['shared_reviews']:,} meet both conditions, and count for the narrower one.")
    if found["rating"]:
        _print_ratings(found["rating"], found["topics"])
    return _print_topics(found)
