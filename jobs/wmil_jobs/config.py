"""A run's settings: one TOML file, checked before anything starts. See docs/settings.md."""

import codecs
import datetime as dt
import json
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pyarrow.fs import FileType
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_core import ErrorDetails

from wmil.core import uris
from wmil.core.uris import absolute_uri
from wmil.errors import SettingsError
from wmil.kinds import ENGLISH_ENCODER, ENGLISH_LABELLER, MULTILINGUAL_ENCODER
from wmil.settings import (
    Aspects,
    FeatureSettings,
    KeyedIfSet,
    ModelSettings,
    ModelSpec,
    Section,
    SegmentSettings,
    SummarySettings,
    TextSettings,
    Topics,
    TrainSettings,
    has_ratings,
    primary,
    rated,
    suggestion,
    with_training_defaults,
)

DATE_FIELD = re.compile(r"\{date(?::([^}]+))?\}")
TABLE_PREFIX = "table:"  # where a path is expected, this starts the name of a table
# Names are put into SQL, so they must be identifiers: words, or anything in backticks.
SQL_NAME = re.compile(r"(?:\w+|`[^`]+`)(?:\.(?:\w+|`[^`]+`))*", re.ASCII)
RESERVED_COLUMNS = ("review_id", "item_id", "date", "text", "batch")


def _as_strings(given: object) -> list[object]:
    """Accept one value in place of a list, and numbers in place of strings."""
    values = given if isinstance(given, list | tuple) else [given]
    return [str(value) if isinstance(value, int | float) else value for value in values]


Strings = Annotated[tuple[str, ...], BeforeValidator(_as_strings)]


def known_encoding(name: str) -> str:
    """Return the name if Python has a text encoding of that name, and raise otherwise."""
    try:
        "".encode(codecs.lookup(name).name)
    except LookupError:
        raise SettingsError(f"no encoding is called '{name}'; try utf-8 or cp1252") from None
    return name


def sql_name(name: str) -> str:
    """Return the name if it can be that of a table or a database, and raise otherwise."""
    if not SQL_NAME.fullmatch(name):
        raise SettingsError(
            f"'{name}' is no name in Spark's catalog. Write it like main.sales.reviews, with "
            "backticks around a part that holds more than letters, digits and _"
        )
    return name


class InputSettings(TextSettings):
    path: str = ""
    table: KeyedIfSet[Annotated[str, AfterValidator(sql_name)] | None] = None
    where: KeyedIfSet[Annotated[str, Field(min_length=1)] | None] = None
    text: Annotated[Strings, Field(min_length=1)]
    id: str | None = None
    item: str | None = None
    item_name: KeyedIfSet[str | None] = None
    date: str | None = None
    date_format: str | None = None
    keep: Strings = ()
    language_column: str | None = None
    encoding: Annotated[str, AfterValidator(known_encoding)] = "utf-8"
    not_rated: Strings = ()
    rating_words: KeyedIfSet[dict[str, float]] = Field(default_factory=dict)
    remove: KeyedIfSet[Strings] = ()
    max_reject_share: Annotated[float, Field(ge=0, le=1)] = 0.1
    history: str | None = None
    overlap: KeyedIfSet[bool | None] = None

    @field_validator("path", "where")
    @classmethod
    def _names_whole_days(cls, given: str | None) -> str | None:
        forms = "".join(form or "%Y%m%d" for form in DATE_FIELD.findall(given or ""))
        if forms and set(re.findall("%.", forms)) != {"%Y", "%m", "%d"}:
            raise ValueError("a {date:...} is written with %Y, %m and %d, and needs all three")
        return given

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if bool(self.path) == bool(self.table):
            raise ValueError("one of `path` and `table` is required, and not both")
        if self.where and DATE_FIELD.search(self.path):
            raise ValueError("`where` chooses rows of one table; take {date} out of `path`")
        return self

    @field_validator("remove")
    @classmethod
    def _are_patterns(cls, patterns: tuple[str, ...]) -> tuple[str, ...]:
        for pattern in patterns:
            import pyarrow.compute as pc  # slow to import, and few runs need it here

            try:
                matches_nothing = pc.match_substring_regex([""], pattern)[0].as_py()
            except ValueError as error:
                raise ValueError(
                    f"{error}. Put a \\ before a mark that stands for itself"
                ) from None
            if matches_nothing:
                raise ValueError(f"'{pattern}' also matches empty text. For a bar, write \\|")
        return patterns

    @field_validator("keep")
    @classmethod
    def _names_new_columns(cls, keep: tuple[str, ...]) -> tuple[str, ...]:
        taken = list(RESERVED_COLUMNS)
        for name in keep:
            if name.strip().lower() in taken:
                raise ValueError(f"`reviews` already has a column '{name}'; leave it out")
            taken.append(name.strip().lower())
        return keep

    @model_validator(mode="after")
    def _name_has_its_item(self) -> Self:
        if self.item_name and not self.item:
            raise ValueError(
                "`item_name` needs `item`; if the name is all there is, make it `item`"
            )
        if self.item_name and self.item_name.strip().lower() in RESERVED_COLUMNS:
            raise ValueError(f"item_name: `reviews` already has a column '{self.item_name}'")
        return self

    @property
    def kept(self) -> tuple[str, ...]:
        """The columns that `reviews` carries under their own names: `keep`, and `item_name`."""
        listed = {name.strip().lower() for name in self.keep}
        if self.item_name and self.item_name.strip().lower() not in listed:
            return (*self.keep, self.item_name)
        return self.keep

    @model_validator(mode="after")
    def _history_needs_dates(self) -> Self:
        if self.history and not self.is_dated:
            raise ValueError("`history` needs {date} in `path` or in `where`")
        return self

    @property
    def address(self) -> str:
        """The input's path, or `table:NAME`. After `@` it says if `where` chooses the rows."""
        whole = f"{TABLE_PREFIX}{self.table}" if self.table else self.path
        if not self.where:
            return whole
        return whole + ("@{date}" if DATE_FIELD.search(self.where) else "@where")

    @property
    def is_dated(self) -> bool:
        return bool(DATE_FIELD.search(self.address))


class SegmentConfig(SegmentSettings):
    """The segmenter's settings, and the path of its labels, which a model does not store."""

    labels: str | None = None


class CodebookSettings(Section):
    labels: KeyedIfSet[Annotated[str, Field(min_length=1)] | None] = None


class ScheduleSettings(Section):
    retrain_days: PositiveInt | None = None
    retrain_growth: Annotated[float, Field(gt=1)] | Literal[False] = 3.0
    window_days: PositiveInt | None = None
    first_training: dt.date | None = None
    max_regression: NonNegativeFloat = 0.1
    pin_model: str | None = None


def _with_dotted_keys(conf: Mapping[str, object], prefix: str = "") -> dict[str, str]:
    flat: dict[str, str] = {}
    for key, value in conf.items():
        if isinstance(value, dict):
            flat |= _with_dotted_keys(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value if isinstance(value, str) else json.dumps(value, default=str)
    return flat


def _flatten_conf(conf: object) -> object:
    """Undo the nested tables that TOML makes of an unquoted key such as `spark.executor.memory`."""
    return _with_dotted_keys(conf) if isinstance(conf, dict) else conf


class SparkSettings(Section):
    master: str = "local[*]"
    submit: bool = False
    deploy_mode: Literal["client", "cluster"] = "client"
    archives: Strings = ()
    conf: Annotated[dict[str, str], BeforeValidator(_flatten_conf)] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _submit_suits_the_master(self) -> Self:
        if self.submit and self.is_connect:
            raise ValueError("a Spark Connect master takes no spark-submit; set `submit = false`")
        if self.deploy_mode == "cluster" and not self.submit:
            raise ValueError("the cluster deploy mode needs `submit = true`")
        if self.deploy_mode == "cluster" and not self.master.startswith(("yarn", "k8s://")):
            raise ValueError(
                "only YARN and Kubernetes run a Python driver in the cluster; remove `deploy_mode`"
            )
        return self

    @property
    def is_connect(self) -> bool:
        return self.master.startswith("sc://")


class OutputSettings(Section):
    path: Annotated[str, Field(min_length=1)] = "warehouse"
    report: bool = True
    catalog: Annotated[str, AfterValidator(sql_name)] | None = None
    format: Literal["delta", "iceberg", "parquet"] = "parquet"

    @model_validator(mode="before")
    @classmethod
    def _delta_on_databricks(cls, given: Any) -> Any:
        """Unity Catalog has no managed Parquet tables."""
        is_there = "DATABRICKS_RUNTIME_VERSION" in os.environ and isinstance(given, dict)
        return {"format": "delta"} | given if is_there and given.get("catalog") else given

    @model_validator(mode="after")
    def _format_needs_a_catalog(self) -> Self:
        if self.format != "parquet" and not self.catalog:
            raise ValueError("`format` is that of the tables in `catalog`; name a database there")
        return self


class Config(Section):
    """All the settings of a run. `load_config` has made every path in them absolute."""

    input: InputSettings
    aspects: Aspects = Field(default_factory=dict, validate_default=True)
    features: FeatureSettings = FeatureSettings()
    model: ModelSettings = ModelSettings()
    train: TrainSettings = TrainSettings()
    segment: SegmentConfig = SegmentConfig()
    summaries: SummarySettings = SummarySettings()
    topics: Topics = Field(default_factory=dict)
    codebook: CodebookSettings = CodebookSettings()
    schedule: ScheduleSettings = ScheduleSettings()
    spark: SparkSettings = SparkSettings()
    output: OutputSettings = OutputSettings()

    @model_validator(mode="after")
    def _can_segment(self) -> Self:
        if self.segment.labels and self.features.space == "column":
            raise ValueError("`segment.labels` bring no vectors; choose another `features.space`")
        if self.segment.method == "saliency":
            if self.segment.labels:
                raise ValueError("segment.method 'saliency' uses no `labels`; remove one of them")
            if unrated := [name for name in self.aspects if name not in rated(self.aspects)]:
                raise ValueError(
                    f"segment.method 'saliency' needs a rating for '{unrated[0]}'; use 'crf-d'"
                )
        return self

    @model_validator(mode="after")
    def _topics_have_known_aspects(self) -> Self:
        for name, topic in self.topics.items():
            if topic.aspect and topic.aspect not in self.aspects:
                hint = suggestion(topic.aspect, list(self.aspects))
                raise ValueError(f"topics.{name}: no aspect is called '{topic.aspect}'; {hint}")
        return self

    @model_validator(mode="after")
    def _networks_read_words(self) -> Self:
        if self.model.traits.reads_sequences and self.features.space != "words":
            raise ValueError(
                f"the kind '{self.model.kind}' reads words. Remove `features.space` and `source`; "
                "a file of word vectors goes in `model.embeddings`"
            )
        return self

    @model_validator(mode="after")
    def _can_do_without_ratings(self) -> Self:
        if has_ratings(self.aspects):
            return self
        remedy = 'Name the column of stars, as in [aspects.overall] rating = "stars", or'
        if self.model.kind != "mir" or self.features.space != "words":
            raise ValueError(
                "`model.kind` and `features.space` choose how ratings are learned, and no aspect "
                f"has any. {remedy} remove them"
            )
        if not (self.encoder or self._is_english):
            raise ValueError(
                "with no ratings, only the encoder can tell praise from complaint outside English. "
                f"{remedy} set `encoder = true` under [model]"
            )
        return self

    _training_defaults = model_validator(mode="before")(with_training_defaults)

    @property
    def labeller(self) -> str | None:
        """The model that is asked about passages, if one is named or one suits the reviews."""
        chosen = self.model.labeller
        if isinstance(chosen, str):
            return chosen
        if not (chosen and self.model.pretrained):
            return None
        is_about_praise = self.aspects[primary(self.aspects)].rating
        return ENGLISH_LABELLER if self._is_english and is_about_praise else None

    @property
    def encoder(self) -> str | None:
        """The sentence encoder, if one is named or asked for."""
        if self.model.encoder is not True:
            return self.model.encoder or self.model.teacher
        return ENGLISH_ENCODER if self._is_english else MULTILINGUAL_ENCODER

    @property
    def _is_english(self) -> bool:
        from wmil.text.languages import language_code  # slow to import for a run with nothing to do

        return language_code(self.input.language) == "en" and not self.input.language_column

    @property
    def supplied_vectors(self) -> str | None:
        """The input column that holds the user's own sentence vectors, if the model reads such."""
        return self.features.source if self.features.space == "column" else None

    @property
    def spec(self) -> ModelSpec:
        """The part of the settings that is stored with a model."""
        return ModelSpec(
            aspects=self.aspects,
            text=TextSettings(language=self.input.language, unit=self.input.unit),
            features=self.features,
            model=self.model,
            train=self.train,
            segment=SegmentSettings(**self.segment.model_dump(exclude={"labels"})),
            summaries=self.summaries,
        )


def _describe(error: ErrorDetails) -> str:
    """Word one of pydantic's errors as the setting's name and what is wrong with it."""
    where = ".".join(str(part) for part in error["loc"])
    if error["type"] == "missing":
        return f"{where}: this setting is required"
    message = error["msg"].removeprefix("Value error, ")
    if error["type"] != "value_error" and not where.startswith("spark.conf"):
        message += f", not {error['input']!r}"
    return f"{where}: {message}" if where else message


def ask_for_metastore(spark: dict[str, Any], names: list[str | None]) -> None:
    """Use the Hive metastore, as `spark-sql` does, unless each name has a catalog of its own.

    Without it, a new Spark knows no table, and forgets those that it makes.
    """
    conf = spark["conf"]
    catalogs = [name.split(".")[0].strip("`") for name in names if name and "/" not in name]
    is_needed = any(c == "spark_catalog" or f"spark.sql.catalog.{c}" not in conf for c in catalogs)
    if is_needed and not spark["master"].startswith("sc://"):
        conf.setdefault("spark.sql.catalogImplementation", "hive")


def _exists(uri: str) -> bool:
    system, path = uris.file_system(uri)
    return bool(system.get_file_info(path).type != FileType.NotFound)


def parse_config(settings: Mapping[str, object], folder: str, name: str) -> Config:
    """Check the settings, and resolve relative paths against `folder`. Errors cite `name`."""
    paths = [("input", "path"), ("input", "history"), ("output", "path")]
    paths += [("segment", "labels"), ("codebook", "labels")]
    try:
        checked = Config.model_validate(settings).model_dump()
    except ValidationError as error:
        faults = "".join(f"\n  {_describe(fault)}" for fault in error.errors())
        raise SettingsError(f"Please correct {name}:{faults}") from None
    for section, key in paths:
        if checked[section][key]:
            checked[section][key] = absolute_uri(checked[section][key], folder)
    ask_for_metastore(checked["spark"], [checked["input"]["table"], checked["output"]["catalog"]])
    features = checked["features"]
    if features["space"] in {"word_vectors", "encoder"}:
        source = absolute_uri(features["source"], folder)
        if features["space"] == "word_vectors" or _exists(source):  # or else it is a hub id
            features["source"] = source
    for key in ("encoder", "pretrained", "teacher", "labeller"):
        name = checked["model"][key]
        if isinstance(name, str) and (
            name.startswith((".", "~")) or _exists(absolute_uri(name, folder))
        ):
            checked["model"][key] = absolute_uri(name, folder)
    if file := ModelSettings(**checked["model"]).embeddings_file:
        checked["model"]["embeddings"] = absolute_uri(file, folder)
    return Config.model_validate(checked)


def load_config(path: str | Path) -> Config:
    """Read a TOML settings file, or the JSON in which a submitted job receives its settings."""
    uri = absolute_uri(str(path))
    system, file = uris.file_system(uri)
    if not system.get_file_info(file).is_file:
        raise SettingsError(f"There is no settings file {path}. `wmil init INPUT` writes one.")
    try:
        with system.open_input_file(file) as stream:
            text = stream.read().decode("utf-8-sig")
        settings = json.loads(text) if uri.endswith(".json") else tomllib.loads(text)
    except ValueError as error:
        raise SettingsError(f"{path} is not valid TOML in UTF-8: {error}") from None
    return parse_config(settings, uri.rpartition("/")[0] or "/", str(path))
