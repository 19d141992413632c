"""Compare a new model with the current one, on reviews that neither has trained on."""

import numpy as np
import pyarrow as pa

from wmil.settings import Aspect, rated
from wmil.text.bags import TextBags
from wmil_jobs.registry.stored_model import load_model, was_trained_on
from wmil_jobs.stages import Segment
from wmil_jobs.stages.base import is_intact
from wmil_jobs.stages.training_set import MODEL_INPUT, TrainingSet, is_held_out, without_copies
from wmil_jobs.store.bags import KeyRange, ratings_of
from wmil_jobs.store.storage import Location

ENOUGH_REVIEWS = 4000
MIN_REVIEWS = 5
STANDARD_ERRORS = 2


def _unseen_reviews(new: Segment, current: Location) -> pa.Table | None:
    """Gather validation reviews of the new model that the current one has not trained on."""
    corpus, found = TrainingSet.of(new), list[pa.Table]()
    for index in range(corpus.slices()):
        keys = KeyRange(index, corpus.slices())
        if reviews := corpus.read(keys, (*MODEL_INPUT, "fingerprint")):
            held_out = is_held_out(reviews["key"].to_numpy(), new.result.validation_share)
            is_seen = was_trained_on(current, keys, reviews)
            found.append(without_copies(reviews.filter(held_out & ~is_seen)))
        if sum(map(len, found)) >= ENOUGH_REVIEWS:
            break
    return pa.concat_tables(found) if any(map(len, found)) else None


def _squared_errors(stored: Location, reviews: pa.Table, aspects: dict[str, Aspect]) -> np.ndarray:
    """Compute a model's error for each review and aspect, on a scale from 0 to 1."""
    rater = load_model(stored).rater
    columns = [list(rated(rater.spec.aspects)).index(name) for name in aspects]
    predicted = rater.rate(TextBags.from_reviews(reviews)).pooled.predicted[:, columns]
    low, high = np.transpose([aspect.bounds for aspect in aspects.values()])
    return (predicted - (ratings_of(reviews, list(aspects)) - low) / (high - low)) ** 2


def reason_to_hold_back(new: Segment, current: Location) -> str | None:
    """Return why the new model should not serve, or None if it should.

    It is held back only if its error is higher by `schedule.max_regression`, and by more than
    chance would explain.
    """
    if not is_intact(current):
        return None
    known = rated(load_model(current).rater.spec.aspects)
    shared = {
        name: aspect
        for name, aspect in rated(new.config.aspects).items()
        if name in known and aspect.column and known[name].bounds == aspect.bounds
    }
    if not shared or not (reviews := _unseen_reviews(new, current)):
        return None
    errors = np.array([_squared_errors(model, reviews, shared) for model in (new.folder, current)])
    of_new, of_current = np.nanmean(errors[:, ~np.isnan(errors[0]).all(axis=1)], axis=2)
    loss = of_new - of_current
    if len(loss) < MIN_REVIEWS:
        return None
    margin = new.config.schedule.max_regression * of_current.mean()
    if loss.mean() <= max(margin, STANDARD_ERRORS * loss.std(ddof=1) / len(loss) ** 0.5):
        return None
    return (
        f"its squared error is {loss.mean() / of_current.mean():.0%} above that of model "
        f"{current.name} on the same {len(loss):,} validation reviews"
    )
