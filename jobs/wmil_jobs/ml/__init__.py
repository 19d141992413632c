"""wmil as stages of a Spark ML pipeline: `Wmil` learns, and `WmilModel` rates and explains.

See docs/spark-ml.md. The parameters are spelled as Spark ML spells its own.
"""

import os
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

from pyspark import keyword_only
from pyspark.ml import Estimator, Model
from pyspark.ml.param import Param, Params, TypeConverters
from pyspark.ml.util import (
    DefaultParamsReadable,
    DefaultParamsReader,
    DefaultParamsWritable,
    DefaultParamsWriter,
)
from pyspark.sql import DataFrame

from wmil.errors import SettingsError
from wmil_jobs.ml.fitting import fit_model
from wmil_jobs.ml.model_files import ModelFiles
from wmil_jobs.ml.transforming import with_analysis
from wmil_jobs.store.storage import locate

__all__ = ["Wmil", "WmilModel"]


def _param(name: str, doc: str, converter: Any = TypeConverters.toString) -> Param[Any]:
    return Param(Params._dummy(), name, doc, converter)


class _Columns(Params):
    """The parameters that the estimator hands on to its model."""

    textCol = _param("textCol", "the reviews: strings, or arrays of sentences")
    languageCol = _param("languageCol", "each review's language, which picks the sentence rules")
    ratingsCol = _param("ratingsCol", "the new column of predicted ratings, by aspect")
    sentencesCol = _param("sentencesCol", "the new column of sentences")
    mentionsCol = _param("mentionsCol", "a new column of the passages that mention a topic")

    def __init__(self) -> None:
        super().__init__()
        self._setDefault(textCol="text", ratingsCol="ratings", sentencesCol="sentences")

    def _get(self, param: Param[Any]) -> Any:
        return self.getOrDefault(param) if self.isDefined(param) else None

    def setParams(self, **params: Any) -> Self:
        """Set parameters by name, and return this object."""
        return self._set(**{name: value for name, value in params.items() if value is not None})


def _merged(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, Any]:
    """Merge nested settings. Where both have a value, the second's counts."""
    merged = dict(first)
    for key, value in second.items():
        is_nested = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = _merged(merged[key], value) if is_nested else value
    return merged


def _aspect_name(column: str) -> str:
    name = re.sub("[^a-z0-9]+", "_", column.lower()).strip("_")
    return name if name[:1].isalpha() else f"aspect_{name}"


class Wmil(Estimator["WmilModel"], _Columns, DefaultParamsReadable["Wmil"], DefaultParamsWritable):
    """Learns from the ratings of whole reviews what each sentence says.

    Parameters
    ----------
    textCol
        The column of reviews. Each is a string, or an array of its sentences.
    ratingCols
        The columns of ratings, null where not rated. Each becomes an aspect, which is named after
        it in lower case.
    scale
        The lowest and the highest rating; by default 1 and 5.
    workDir
        A path or URI for intermediate files, which the driver and all executors can reach. `fit`
        deletes what it writes there. With a local master it may be left out.
    settings
        Any other settings, nested as in a settings file: `{"train": {"max_rounds": 5}}`.
    languageCol, ratingsCol, sentencesCol, mentionsCol
        As for `WmilModel`.

    Examples
    --------
    >>> model = Wmil(textCol="text", ratingCols=["stars"]).fit(reviews)  # doctest: +SKIP
    """

    ratingCols = _param("ratingCols", "the ratings to learn from", TypeConverters.toListString)
    scale = _param("scale", "the lowest and the highest rating", TypeConverters.toListFloat)
    workDir = _param("workDir", "a folder that the driver and the executors share", os.fspath)
    settings = _param("settings", "other settings, nested as in a settings file", dict)

    _input_kwargs: ClassVar[dict[str, Any]]

    @keyword_only
    def __init__(
        self,
        *,
        textCol: str = "text",
        ratingCols: Sequence[str] = (),
        scale: Sequence[float] = (1, 5),
        workDir: str | os.PathLike[str] | None = None,
        settings: Mapping[str, Any] | None = None,
        languageCol: str | None = None,
        ratingsCol: str = "ratings",
        sentencesCol: str = "sentences",
        mentionsCol: str | None = None,
    ) -> None:
        super().__init__()
        self._setDefault(ratingCols=[], scale=[1, 5], settings={})
        self.setParams(**self._input_kwargs)

    def _all_settings(self) -> dict[str, Any]:
        columns, more = self._get(self.ratingCols), self._get(self.settings)
        aspects = {_aspect_name(c): {"rating": c, "scale": self._get(self.scale)} for c in columns}
        if len(aspects) < len(columns) or not (aspects or more.get("aspects")):
            raise SettingsError(
                "Name the ratings in `ratingCols`, such as ['stars']. The names must differ in "
                "their letters a to z or digits; rename them, or use `settings={'aspects': ...}`."
            )
        given = {"text": self._get(self.textCol), "language_column": self._get(self.languageCol)}
        return _merged({"input": given, "aspects": aspects}, more)

    def _fit(self, dataset: DataFrame) -> "WmilModel":
        files = fit_model(dataset, self._all_settings(), self._get(self.workDir))
        return self._copyValues(WmilModel(files))


class WmilModel(Model, _Columns, DefaultParamsReadable["WmilModel"], DefaultParamsWritable):
    """Adds to each review what `wmil.Model.analyze` gives for it. Other columns stay as they are.

    It comes from `Wmil.fit`, `fromFolder` or `load`.

    Parameters
    ----------
    textCol
        The column of reviews. Each is a string, or an array of its sentences.
    languageCol
        Optional: a column of languages, which pick the rules for splitting sentences.
    ratingsCol
        The new column that maps each aspect to its predicted rating. It is null where the text is
        null, blank or too long.
    sentencesCol
        The new column of structs, with the fields of the table `sentences`.
    mentionsCol
        Optional: a new column of structs, with the fields of the table `mentions`.

    Examples
    --------
    >>> WmilModel.fromFolder("warehouse/model", textCol="text").transform(reviews)  # doctest: +SKIP
    """

    def __init__(self, files: ModelFiles) -> None:
        super().__init__()
        self._files = files

    @classmethod
    def fromFolder(cls, path: str | os.PathLike[str], **params: Any) -> "WmilModel":
        """Open a model folder, such as `warehouse/model`. Only the driver needs to reach it."""
        return cls(ModelFiles.read(locate(os.fspath(path)))).setParams(**params)

    def toFolder(self, path: str | os.PathLike[str]) -> None:
        """Write a model folder, which `wmil.load` opens without Spark."""
        self._files.write(locate(os.fspath(path)))

    @cached_property
    def aspects(self) -> list[str]:
        """The keys of the predicted ratings."""
        return list(self._files.card["settings"]["aspects"])

    def _transform(self, dataset: DataFrame) -> DataFrame:
        params = {
            "ratings": self.ratingsCol,
            "sentences": self.sentencesCol,
            "mentions": self.mentionsCol,
        }
        added = {table: name for table, param in params.items() if (name := self._get(param))}
        text, language = self._get(self.textCol), self._get(self.languageCol)
        return with_analysis(dataset, self._files, text, language, added)

    def write(self) -> "_ModelWriter":
        return _ModelWriter(self)

    @classmethod
    def read(cls) -> "_ModelReader":
        return _ModelReader(cls)


class _ModelWriter(DefaultParamsWriter):
    """Saves the parameters as Spark ML does, and beside them the model's files as Parquet."""

    def saveImpl(self, path: str) -> None:
        super().saveImpl(path)
        assert isinstance(self.instance, WmilModel)
        self.instance._files.to_frame(self.sparkSession).write.parquet(f"{path}/data")


class _ModelReader(DefaultParamsReader[WmilModel]):
    def load(self, path: str) -> WmilModel:
        spark = self.sparkSession
        # Spark 3.5 wants a context here, which a Connect session lacks.
        metadata = self._parseMetaData(spark.read.text(f"{path}/metadata").collect()[0][0])
        model = WmilModel(ModelFiles.from_frame(spark.read.parquet(f"{path}/data"), path))
        model._resetUid(metadata["uid"])
        self.getAndSetParams(model, metadata)
        return model
