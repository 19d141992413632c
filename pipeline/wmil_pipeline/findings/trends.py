"""The changes of the other figures that the report charts, by the method of `changes`."""

import numpy as np

from wmil.inference.changes import ChangeFinder, rating_changes
from wmil.inference.tally import Cells, Tally
from wmil.settings import Aspect
from wmil_pipeline.findings.counts import DAY, Counts
from wmil_pipeline.findings.extract.tables import Row
from wmil_pipeline.findings.views import dated


def rating_trend(counts: Counts, name: str, aspect: Aspect) -> Row | None:
    """Find the change of one aspect's mean over all reviews. A yes/no aspect's is a share."""
    ratings = counts.ratings_by_day(name)
    ratings = ratings._replace(group=0 * ratings.group)
    if aspect.label:
        found = ChangeFinder(Tally.plain(*ratings[:4])).changes()
    else:
        found = rating_changes(ratings, aspect.bounds)
    return dated(found[0], "rating") if found else None


def opinion_trends(counts: Counts) -> dict[int, Row]:
    """Find, by subject, the changes in each topic's praise and each aspect's complaints."""
    topics, aspects = len(counts.topics), len(counts.extract.subjects.aspects)
    voiced = counts.arrays(f"""
        SELECT stratum, length, {DAY}, subject, count(*)::INT
        FROM (SELECT key, subject FROM opinions WHERE is_complaint = (subject >= {topics}))
        JOIN _counted USING (key) GROUP BY ALL""")
    if not counts.tally.strata:
        return {}
    reach = np.hstack([counts.reach > 0, np.ones((len(counts.reach), aspects))])
    finder = ChangeFinder(
        Tally(counts.tally.reviews, Cells(*voiced), reach, 0 * counts.tally.group_of)
    )
    return {change.topic: dated(change, "share") for change in finder.changes()}
