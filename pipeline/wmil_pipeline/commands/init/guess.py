"""Decide what each column of a sample is. Each role has a module; this puts them in order."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from wmil.errors import DataError
from wmil_jobs.sources.readers.batch import fold
from wmil_jobs.sources.records.values import ROUNDED_ID
from wmil_pipeline.commands.init import dates, groups, ids, items, ratings
from wmil_pipeline.commands.init.asking import Ask
from wmil_pipeline.commands.init.column import Column, without
from wmil_pipeline.commands.init.evidence import Evidence
from wmil_pipeline.commands.init.filler import filler_patterns
from wmil_pipeline.commands.init.language import Languages, languages_of
from wmil_pipeline.commands.init.ratings import Candidate
from wmil_pipeline.commands.init.sample import Sample
from wmil_pipeline.commands.init.scales import MOST_LEVELS, Scale
from wmil_pipeline.commands.init.texts import text_columns
from wmil_pipeline.terminal.printing import printable

_MOST_OFFERED, _MOST_EXPLAINED = 5, 2
_CLOSE_CALL = 0.5  # a difference in merit
_DATE_FORMATS = {"The day": "%d/%m/%Y", "The month": "%m/%d/%Y"}


@dataclass
class Guess:
    """The role of each column that has one, and what the user should know about the choice."""

    columns: list[Column]
    texts: list[Column]
    filler: list[str]
    evidence: Evidence
    scales: list[Scale] = field(default_factory=list)  # the primary aspect's first
    has_overall: bool = True
    has_stars: bool = True  # as far as the file shows, even if none could be chosen
    possible_ratings: list[str] = field(default_factory=list)  # described, if none was chosen
    id: Column | None = None
    item: Column | None = None
    item_name: Column | None = None
    date: Column | None = None
    date_format: str | None = None
    ambiguous_date: Column | None = None
    languages: Languages = field(default_factory=Languages)
    keep: list[Column] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def unused(self) -> list[Column]:
        single = self.id, self.item, self.item_name, self.date, self.languages.column
        rated = (scale.column for scale in self.scales)
        return without(self.columns, *self.texts, *rated, *single, *self.keep)


def _main_rating(guess: Guess, candidates: list[Candidate], ask: Ask) -> Candidate | None:
    """Return the likeliest rating, or the user's choice where the evidence is weak or split."""
    offered = candidates[:_MOST_OFFERED]
    if candidates and (first := candidates[0]).is_credible:
        # Ratings that move together become aspects, so only one that does not is a rival.
        family = [first, *ratings.aspects_beside(first, candidates)]
        rivals = [
            other
            for other in offered
            if other.is_credible and other not in family and abs(other.moves_with(first)) < 0.5
            if other.merit > first.merit - _CLOSE_CALL
        ]
        if not rivals:
            return first
        offered = [first, *rivals]
    options = [candidate.describe() for candidate in offered]
    chosen = ask("Which column is the review's rating?", options) if options else None
    if chosen is None:
        guess.possible_ratings = options
        return None
    return offered[chosen]


def _unreadable_rating(column: Column) -> str | None:
    """Describe a column that is named like a rating, though its values make no scale."""
    if not (column.is_called("rating") and 1 <= len(column.distinct) <= MOST_LEVELS):
        return None
    if len(column.distinct) == 1:
        return f"{column.name} (always {column.distinct[0]} in the records that were read)"
    return f"{column.name} (`input.rating_words` needs numbers for {', '.join(column.distinct)})"


def _notes_on(main: Candidate, candidates: list[Candidate]) -> Iterator[str]:
    """Say why a likely name was passed over, and what is doubtful about the chosen column."""
    passed_over = [c for c in candidates if c.reason_against and c.is_named and not c.is_computed]
    for other in passed_over[:_MOST_EXPLAINED]:
        yield f"{other.column.name} is not the review's rating: {other.reason_against}."
    name = main.column.name
    if not (main.follows_text or main.is_overall):
        yield f"The text does not confirm that {name} is the rating. Check it."
    elif not (main.is_named or main.scale.says_so):
        yield f"{name} was chosen because the text predicts it, and not by its name. Check it."
    if main.scale.is_label:
        yield (
            "Topics of complaint need a rating. If yes is praise, change `label` to `rating` and "
            "add `scale = [0, 1]`."
        )
    elif main.praise < -0.3 and main.follows_text:
        yield (
            f"A low {name} seems to be the good one, and wmil takes high for good. Turn the scale "
            "round with `input.rating_words`, as in { 1 = 5, 2 = 4, 4 = 2, 5 = 1 }."
        )


def _guess_ratings(guess: Guess, ask: Ask) -> None:
    columns = guess.unused
    candidates = ratings.candidates_in(columns, guess.evidence)
    if not (main := _main_rating(guess, candidates, ask)):
        unread = without(columns, *(candidate.column for candidate in candidates))
        named = list(filter(None, map(_unreadable_rating, unread)))
        guess.possible_ratings += named
        guess.has_stars = bool(named) or any(c.is_credible or c.is_overall for c in candidates)
        return
    family = [main, *ratings.aspects_beside(main, candidates)]
    if len(family) > 1 and not (main.is_overall or main.scale.is_label):
        main, guess.has_overall = ratings.most_central(family), False
        guess.notes.append(
            f"No column is an overall rating. {main.column.name} is the primary aspect, since it "
            "best follows the text and the other ratings. For another, move its section to the top."
        )
    others = sorted((c for c in family if c is not main), key=lambda c: columns.index(c.column))
    markers = {marker for candidate in family for marker in candidate.scale.not_rated}
    guess.scales = [candidate.scale.without(*markers) for candidate in (main, *others)]
    guess.notes += _notes_on(main, candidates)


def _guess_date(guess: Guess, ask: Ask) -> None:
    guess.date = dates.date_column(guess.unused)
    if guess.date and dates.is_ambiguous(guess.date):
        question = printable(f"In {guess.date.name}, what comes first in {guess.date.distinct[0]}?")
        if (chosen := ask(question, list(_DATE_FORMATS))) is not None:
            guess.date_format = list(_DATE_FORMATS.values())[chosen]
            return
        guess.notes.append(
            f"{guess.date.name} could be day first or month first. Say which, to use it."
        )
        guess.date, guess.ambiguous_date = None, guess.date


def _guess_item(guess: Guess, ask: Ask) -> None:
    found = items.item_of(guess.unused, max(guess.texts, key=lambda column: column.filled))
    guess.item, guess.item_name, possible = found.column, found.name, found.possible
    options = [
        f"{c.name} ({', '.join(printable(v, 20) for v in c.distinct[:3])})" for c in possible
    ]
    if options and (chosen := ask("Which column says what is reviewed?", options)) is not None:
        guess.item = possible[chosen]
    elif options:
        guess.notes.append(f"No column is clearly the item. It could be {' or '.join(options)}.")


def guess_columns(sample: Sample, ask: Ask) -> Guess:
    if not (texts := text_columns(sample.columns)):
        known = ", ".join(printable(column.name, 30) for column in sample.columns[:30])
        raise DataError(
            f"None of these columns looks like review text: {known}. Is it the right file?"
        )
    filler = filler_patterns(texts)
    names = [column.name for column in texts]
    sample = sample.without_repeats(max(texts, key=lambda column: column.lengths.sum()))
    texts = [column for column in sample.columns if column.name in names]
    rounded = [column for column in sample.columns if column.share(re.compile(ROUNDED_ID).match)]
    guess = Guess(without(sample.columns, *rounded), texts, filler, Evidence.of(texts, filler))
    guess.notes += (
        f"A spreadsheet has rounded the long numbers in {column.name}, as in 8.12346E+12, so it is "
        "not used. Export it again, as text."
        for column in rounded
    )
    _guess_ratings(guess, ask)
    _guess_date(guess, ask)
    guess.languages = languages_of(guess.unused, guess.evidence)
    guess.id = ids.id_column(guess.unused, max(texts, key=lambda c: c.filled))
    _guess_item(guess, ask)
    stars = guess.scales[0].numbers if guess.scales else None
    guess.keep = groups.kept_columns(guess.unused, guess.item, stars)

    if guess.languages.share < 0.8 and not guess.languages.column:
        guess.notes.append(
            f"The reviews are in several languages; {guess.languages.share:.0%} are in "
            f"'{guess.languages.main}', whose rules will split them all."
        )
    needed = {fold(column.name) for column in texts}
    if others := [name for name, has in sample.names_by_part.items() if not needed <= has]:
        guess.notes.append(
            f"{others[0]} has other columns, and will stop a run. Narrow `input.path` with a glob."
        )
    return guess
