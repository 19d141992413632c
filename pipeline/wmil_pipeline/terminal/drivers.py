"""Print the costliest complaints and the changes."""

from typing import Any

from wmil_pipeline.terminal.printing import print_table, printable

Row = dict[str, Any]

SHOWN = 5
CAUTION = "A cost is what goes with a complaint in the ratings, not proof of what mending it gains."


def _first_quote(row: Row, limit: int) -> str:
    return f'"{printable(row["quotes"][0]["text"], limit)}"' if row["quotes"] else ""


def print_complaints(title: str, complaints: list[Row]) -> None:
    if not complaints:
        print(f"\n{title}: none goes with lower ratings.")
        return
    print(f"\n{title}:")
    rows = (
        (
            row["name"],
            f"{row['reviews']:,}",
            f"{row['share']:.1%}",
            f"{row['stars']:.3f}",
            f"{row['stars_low']:.3f} to {row['stars_high']:.3f}",
            _first_quote(row, 80),
        )
        for row in complaints
    )
    header = ["complaint", "reviews", "share", "stars", "95% interval", "for example"]
    print_table(header, rows, numeric=(1, 2, 3, 4))
    for row in complaints:
        if worst := row.get("worst_items"):
            items = ", ".join(f"{printable(i['item_id'], 40)} ({i['share']:.0%})" for i in worst)
            print(f"  {printable(row['name'], 40)}: most at {items}")


def print_requests(requests: list[Row]) -> None:
    if requests:
        print("\nWhat is asked for most:")
        rows = (
            (row["name"], f"{row['reviews']:,}", f"{row['share']:.1%}", _first_quote(row, 80))
            for row in requests
        )
        print_table(["request", "reviews", "share", "for example"], rows, numeric=(1, 2))


def print_changes(title: str, changes: list[Row], most: int) -> None:
    """Print those that rose before those that fell."""
    print(f"\n{title}:")
    shown = sorted(changes, key=lambda row: row["share_after"] < row["share_before"])[:most]
    for row in shown:
        verb = "rose" if row["share_after"] > row["share_before"] else "fell"
        where = f" at {printable(row['item_id'], 40)}" if row.get("item_id") else ""
        print(
            f"  {printable(row['name'], 40)}{where} {verb} from {row['share_before']:.1%} to "
            f"{row['share_after']:.1%} since {row['since']} ({row['reviews']:,} of "
            f"{row['all_reviews']:,} reviews) {_first_quote(row, 70)}".rstrip()
        )
    if len(changes) > most:
        print(f"  ... and {len(changes) - most:,} more, in the view `changes`.")


def print_notes(findings: Row) -> None:
    for note in findings["notes"]:
        print(note)
    for warning in findings.get("warnings", []):
        print(f"Warning: {printable(warning, 600)}")


def overall_title(findings: Row) -> str:
    return f"The complaints that cost most, in {findings['reviews']:,} reviews"


def print_closing(findings: Row) -> None:
    """End a run with the costliest complaints, and the changes that no earlier run has told."""
    if findings["complaints"]:
        print_complaints(overall_title(findings), findings["complaints"][:SHOWN])
        print(f"{CAUTION} `wmil drivers` has more.")
    else:
        print()
    if new := [change for change in findings["changes"] if change["is_new"]]:
        print_changes("New changes", new, SHOWN)
    elif not findings["notes"]:
        print("No new changes.")
    print_notes(findings)
