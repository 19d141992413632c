"""Add a model's results to a DataFrame of reviews, as nested columns.

Only the text goes to Python, through a pandas UDF. So the other columns may have any type, and a
stream or a Connect session works like any other DataFrame.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_schema

from wmil.core.ragged import contiguous, nest, offsets_of
from wmil.errors import DataError, SettingsError
from wmil.model import Model
from wmil.settings import suggestion
from wmil.tables.schemas import TABLES
from wmil.text.reviews import MAX_REVIEW_CHARS, clean_reviews, is_blank, without_filler
from wmil_jobs.ml.model_files import ModelFiles
from wmil_jobs.sources.tables.table import quoted

_OF_THE_REVIEW = ("review_id", "item_id", "date", "model_id")  # no part of a nested row
_TEXT_TYPES = {"string": pa.string(), "array<string>": pa.list_(pa.string())}
_RESULT = "_wmil_result"


def _fields(table: str) -> list[pa.Field]:
    return [field for field in TABLES[table].schema if field.name not in _OF_THE_REVIEW]


def _type_of(table: str) -> pa.DataType:
    is_ratings = table == "ratings"
    return pa.map_(pa.string(), pa.float64()) if is_ratings else pa.list_(pa.struct(_fields(table)))


def _by_review(table: str, rows: pa.Table, reviews: int) -> pa.Array:
    """Nest the rows of one of `analyze`'s tables, so that each review has one cell."""
    review = rows["review_id"].cast(pa.int64()).to_numpy()
    rows = rows.take(np.argsort(review, kind="stable"))
    offsets = offsets_of(np.bincount(review, minlength=reviews))
    if table == "ratings":
        entries = contiguous(rows["aspect"]), contiguous(rows["predicted"])
        return pa.MapArray.from_arrays(pa.array(offsets, pa.int32()), *entries)
    columns = [contiguous(rows[field.name]) for field in _fields(table)]
    return nest(pa.StructArray.from_arrays(columns, fields=_fields(table)), offsets)


def analyse_rows(
    model: Model, texts: pa.Array, languages: list[str | None], tables: list[str]
) -> dict[str, list[object]]:
    """Return a cell of each table for each text. Texts that ingestion rejects get empty ones."""
    is_list = pa.types.is_list(texts.type)
    cleaned, _ = clean_reviews(without_filler(texts.fill_null([] if is_list else ""), model.filler))
    is_usable = ~is_blank(cleaned) & (pc.utf8_length(cleaned).to_numpy() <= MAX_REVIEW_CHARS)
    cells: dict[str, list[object]] = {
        table: [None if table == "ratings" else []] * len(texts) for table in tables
    }
    for language in set(languages):
        chosen = np.flatnonzero(is_usable & (np.array(languages, object) == language))
        analysis = model.analyze(texts.take(chosen).to_pylist(), language)
        for table in tables:
            nested = _by_review(table, getattr(analysis, table), len(chosen))
            found = nested.to_pandas(maps_as_pydicts="lossy")  # `to_pylist` takes six times as long
            for at, cell in zip(chosen, found, strict=True):
                cells[table][at] = cell
    return cells


def _column(rows: DataFrame, name: str, param: str) -> Column:
    """Find a column as Spark does, in any case, or else a struct's field by its dotted name."""
    known = {column.lower() for column in rows.columns}
    if name.lower() in known:
        return sql.col(quoted(name))
    if name.lower().partition(".")[0] in known:
        return sql.col(name)
    raise DataError(f"There is no column '{name}' ({param}); {suggestion(name, rows.columns)}")


def with_analysis(
    rows: DataFrame, files: ModelFiles, text: str, language: str | None, added: Mapping[str, str]
) -> DataFrame:
    """Add a column for each table of `analyze` that `added` gives a name to."""
    for table, name in added.items():
        if name.lower() in map(str.lower, rows.columns):
            raise SettingsError(f"There already is a column '{name}'. Set `{table}Col` to another.")
    if files.card["settings"]["features"]["space"] == "column":
        raise SettingsError("This model needs your own vectors. Score with `wmil score` instead.")
    texts = _column(rows, text, "textCol")
    kind = rows.select(texts).dtypes[0][1]
    if not kind.removeprefix("array<").startswith(("string", "varchar", "char", "binary", "void")):
        raise DataError(f"The column '{text}' (textCol) holds {kind}, and not text.")
    kind = "array<string>" if kind.startswith("array") else "string"
    languages = _column(rows, language, "languageCol") if language else sql.lit(None)
    tables = list(added)

    def analyse(texts: pd.Series, languages: pd.Series) -> pd.DataFrame:
        names = pa.array(languages, pa.string()).to_pylist()
        reviews = contiguous(pa.array(texts, _TEXT_TYPES[kind]))
        return pd.DataFrame(analyse_rows(files.model(), reviews, names, tables), dtype=object)

    schema = from_arrow_schema(pa.schema([(table, _type_of(table)) for table in tables]))
    udf = sql.pandas_udf(analyse, schema)  # type: ignore[call-overload]
    result = udf(texts.cast(kind), languages.cast("string"))
    columns = {name: sql.col(_RESULT)[table] for table, name in added.items()}
    return rows.withColumn(_RESULT, result).withColumns(columns).drop(_RESULT)
