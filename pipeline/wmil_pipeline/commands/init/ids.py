"""Choose the column that identifies a review."""

from wmil_jobs.sources.readers.nesting import KEY, PARENT
from wmil_pipeline.commands.init.column import Column, best


def id_column(columns: list[Column], text: Column) -> Column | None:
    def merit(column: Column) -> float:
        is_of_another = column.is_called("person", "item", "reply")
        is_of_survey = column.words == ["response", "id"]  # there, the response is the review
        is_named = column.is_called("id") and (is_of_survey or not is_of_another)
        if not is_named or column.name.startswith(PARENT) or column.filled < 0.99 * len(text.cells):
            return 0
        # Exact repeats are harmless, but one id on different texts is no review's id.
        is_unique = len(column.distinct) >= 0.99 * column.pairs_with(text)
        return is_unique * (2 + column.is_called("text") - (column.name == KEY))

    return best(columns, merit)
