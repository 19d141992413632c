"""Print the costliest complaints and the changes."""

from typing import Any

from wmil_pipeline.terminal.changes import (
    alert_sentence,
    change_sentence,
    first_quote,
    rating_sentence,
    shift_sentence,
)
from wmil_pipeline.terminal.printing import print_table, printable

Row = dict[str, Any]

SHOWN = 5
_CAUTION = (
    "A cost is what goes with a complaint in the ratings, not proof of what mending it gains."
)
AS_DETECTED = "as detected: missed and wrong mentions are not allowed for"


def _has_costs(complaints: list[Row]) -> bool:
    return all(row["stars"] is not None for row in complaints)


def _cost(row: Row) -> list[str]:
    if row["stars"] is None:
        return []
    return [f"{row['stars']:.3f}", f"{row['stars_low']:.3f} to {row['stars_high']:.3f}"]


def _print_costs(title: str, complaints: list[Row]) -> None:
    """Print a table of complaints. A star marks one that labels have corrected."""
    print(f"\n{title}:")
    rows = (
        (
            row["name"],
            f"{row['reviews']:,}",
            f"{row['share']:.1%}{'*' * bool(row.get('is_corrected'))}",
            *_cost(row),
            first_quote(row, 80),
        )
        for row in complaints
    )
    figures = ["reviews", "share", *["stars", "95% interval"] * _has_costs(complaints)]
    print_table(["complaint", *figures, "for example"], rows, numeric=range(1, len(figures) + 1))
    for row in complaints:
        if worst := row.get("worst_items"):
            items = ", ".join(
                f"{printable(i['item_id'], 40)} ({i['reviews']:,} of {i['all_reviews']:,})"
                for i in worst
            )
            print(f"  {printable(row['name'], 40)}: most at {items}")


def print_caution(complaints: list[Row]) -> None:
    if any(row.get("is_corrected") for row in complaints):
        print(f"\n* Share and cost are corrected by your labels. Other figures are {AS_DETECTED}.")
    else:
        print(
            f"\nThe figures are {AS_DETECTED}. To correct them, fill in the file of `wmil label "
            "--topics`."
        )
    if _has_costs(complaints):
        print(_CAUTION)


def _print_changes(findings: Row, most: int) -> None:
    """Print the new ones first, then the rises that last, and those that have ended last."""
    changes = sorted(
        findings["changes"],
        key=lambda c: (not c.get("is_new"), bool(c["until"]), c["share_after"] < c["share_before"]),
    )
    lines = [
        *map(rating_sentence, findings["rating_changes"][: max(1, most // 2)]),
        *map(shift_sentence, findings.get("shifts", ())),
        *map(change_sentence, changes[:most]),
    ]
    if len(changes) > most:
        lines.append(f"... and {len(changes) - most:,} more, in the view `changes`.")
    if lines:
        print("\nChanges:", *lines, sep="\n  ")


def print_overall(findings: Row, most: int, where: str = "") -> None:
    which = (
        "complaints that cost most"
        if _has_costs(findings["complaints"])
        else "commonest complaints"
    )
    title = f"The {which}, in {findings['reviews']:,} reviews {where}".strip()
    if findings["complaints"]:
        _print_costs(title, findings["complaints"][:most])
    else:
        print(f"\n{title}: none goes with lower ratings.")
    if findings["watched"]:
        _print_costs("Watched", findings["watched"])
    if requests := findings["requests"][:most]:
        print("\nWhat is asked for most:")
        rows = (
            (r["name"], f"{r['reviews']:,}", f"{r['share']:.1%}", first_quote(r, 80))
            for r in requests
        )
        print_table(["request", "reviews", "share", "for example"], rows, numeric=(1, 2))
    _print_changes(findings, most)


def print_group(group: Row, by: str, most: int) -> None:
    title = f"{by} = {printable(group['value'])}. "
    if not (complaints := group["complaints"]):
        print(
            f"\n{title}Its {group['reviews']:,} reviews tell too little: no complaint that matters "
            "is in three of them."
        )
    else:
        _print_costs(f"{title}Its complaints, in {group['reviews']:,} reviews", complaints)
        apart = [
            f"{printable(row['name'], 40)} ({row['share']:.1%}, against "
            f"{row['expected_share']:.1%} elsewhere)"
            for row in complaints
            if row["is_distinct"]
        ]
        print(f"  What sets it apart: {'; '.join(apart) or 'nothing that is more than chance'}.")
    _print_changes(group, most)


def print_notes(findings: Row) -> None:
    for note in findings["notes"]:
        print(note)
    for warning in findings.get("warnings", []):
        print(f"Warning: {printable(warning, 600)}")


def print_closing(findings: Row) -> None:
    """End a run with the costliest complaints, the changes, and the newest alerts."""
    if findings["complaints"] or findings["watched"]:
        print_overall(findings, SHOWN)
        print_caution([*findings["complaints"][:SHOWN], *findings["watched"]])
    if raised := findings["alerts"]:
        print(
            "\nNew alerts, which `wmil alerts` lists:",
            *map(alert_sentence, raised[:SHOWN]),
            sep="\n  ",
        )
    print_notes(findings)
