"""Show what the new settings say, and how they read the first reviews."""

from collections import Counter

import numpy as np

from wmil_jobs.config import Config
from wmil_jobs.sources.records.acceptance import accept
from wmil_jobs.sources.records.cleaning import Cleaner
from wmil_jobs.sources.records.columns import Columns
from wmil_jobs.store.bags import rating_column
from wmil_pipeline.commands.init.sample import Sample
from wmil_pipeline.terminal.printing import print_table, printable

_RECORDS_TRIED = 1000
_REVIEWS_SHOWN = 4


def print_settings(config: Config, unused: list[str]) -> None:
    given = config.input
    found = {"text": ", ".join(given.text), "id": given.id, "item": given.item}
    found |= {"item_name": given.item_name} if given.item_name else {}
    found |= {"date": given.date, "language": given.language_column or given.language}
    for name, aspect in config.aspects.items():
        values = "yes or no" if aspect.label else "from {:g} to {:g}".format(*aspect.scale)
        found[f"aspects.{name}"] = aspect.column and f"{aspect.column}, {values}"
    further = {
        "rating_words": [f"{word} = {number:g}" for word, number in given.rating_words.items()],
        "not_rated": given.not_rated,
        "remove": given.remove,
        "keep": given.keep,
        "(not used)": unused,
    }
    found |= {key: ", ".join(values) for key, values in further.items() if values}
    print_table(["setting", "column"], ((key, value or "-") for key, value in found.items()))


def print_reviews(config: Config, sample: Sample) -> None:
    """Read the sample's first records as a run would. Show some, and count those left out."""
    head = sample.rows(np.arange(min(len(sample), _RECORDS_TRIED)))
    candidates = next(Cleaner(config, Columns.of(config, needs_ratings=True), head).candidates())
    usable = candidates.filter(candidates["reason"].is_null())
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
        for bags, _ in accept(config, [usable.slice(0, _REVIEWS_SHOWN)] if len(usable) else [])
        for review in bags.to_pylist()
    )
    print_table([first, "item", "date", "sentences"], rows)
    if reasons := Counter(candidates["reason"].drop_null().to_pylist()):
        counts = ", ".join(f"{count:,} {reason}" for reason, count in reasons.most_common())
        print(f"Of the first {len(head):,} records, a run would leave out: {counts}.")
