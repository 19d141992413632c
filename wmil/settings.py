"""Settings for text, features, training and segmentation. docs/settings.md explains each one."""

import difflib
import hashlib
import re
import zlib
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    FiniteFloat,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from wmil.kinds import KINDS, Kind

VECTORS = "vectors"  # starts the name of a column of sentence vectors

_T = TypeVar("_T")
KEYED_IF_SET = "keyed if set"
# Such a setting enters a stage's key only away from its default, so adding one retrains nothing.
KeyedIfSet = Annotated[_T, KEYED_IF_SET]
Fraction = Annotated[float, Field(ge=0, lt=1)]
Source = Annotated[str, Field(min_length=1)]  # a hub id or a folder
Attention = Literal["softmax", "sigmoid", "mean"]
Optimizer = Literal["adagrad", "adam", "sgd"]
MirFeature = Literal["sw", "sp", "sw_prev", "sp_prev", "sw_next", "sp_next", "cw", "cp"]


def suggestion(name: str, known: list[str]) -> str:
    """End a message about an unknown name with the nearest known one, or else all of them."""
    nearest = difflib.get_close_matches(name, known, n=1)
    return f"did you mean '{nearest[0]}'?" if nearest else f"choose from {', '.join(known)}."


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        known = list(cls.model_fields)
        for key in given if isinstance(given, dict) else ():
            if key not in known:
                raise ValueError(f"unknown key '{key}'; {suggestion(key, known)}")
        return given


class Aspect(Section):
    rating: str | None = None
    scale: tuple[FiniteFloat, FiniteFloat] = (1, 5)
    label: str | None = None
    keywords: tuple[str, ...] = ()
    description: KeyedIfSet[str | None] = None

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.rating and self.label:
            raise ValueError("give either `rating` or `label`, not both")
        if "" in (self.rating, self.label):
            raise ValueError("name the column of the `rating` or the `label`, or remove that line")
        if self.scale[0] >= self.scale[1]:
            raise ValueError("`scale` is [lowest, highest], such as [1, 5]")
        return self

    @property
    def column(self) -> str | None:
        return self.rating or self.label

    @property
    def bounds(self) -> tuple[float, float]:
        return (0, 1) if self.label else self.scale


def _check_aspects(aspects: dict[str, Aspect]) -> dict[str, Aspect]:
    if not has_ratings(aspects):
        aspects = {"overall": Aspect()} | aspects
    for name, aspect in aspects.items():
        if not (name in rated(aspects) or aspect.keywords or aspect.description):
            raise ValueError(
                f"give '{name}' a `rating` column, a `label` column, `keywords` or a `description`"
            )
        if not re.fullmatch("[a-z][a-z0-9_]*", name):
            raise ValueError(
                f"'{name}' is no aspect name; use lower-case letters, digits and _, "
                "and start with a letter"
            )
    return aspects


Aspects = Annotated[dict[str, Aspect], AfterValidator(_check_aspects)]


def has_ratings(aspects: dict[str, Aspect]) -> bool:
    return any(aspect.column for aspect in aspects.values())


def rated(aspects: dict[str, Aspect]) -> dict[str, Aspect]:
    """Return the aspects that have a column to learn from.

    Where none has, it is `overall`, as a rating that every review has left blank.
    """
    with_column = {name: aspect for name, aspect in aspects.items() if aspect.column}
    return with_column or {"overall": aspects["overall"]}


def which_are_labels(aspects: dict[str, Aspect]) -> tuple[bool, ...]:
    """Tell, for each aspect that has a column, whether it is a yes/no label."""
    return tuple(bool(aspect.label) for aspect in rated(aspects).values())


def primary(aspects: dict[str, Aspect]) -> str:
    """Name the aspect that stands for the whole review: `overall`, or else the first rated one."""
    is_overall_rated = "overall" in aspects and aspects["overall"].rating
    return "overall" if is_overall_rated else next(iter(rated(aspects)))


class TextSettings(Section):
    language: str = "en"
    unit: Literal["sentence", "clause"] = "sentence"


class FeatureSettings(Section):
    ngrams: Literal[1, 2] = 2
    weighting: Literal["tfidf", "count", "binary"] = "tfidf"
    min_reviews: PositiveInt | None = None
    max_terms: PositiveInt = 200_000
    space: Literal["words", "word_vectors", "encoder", "column"] = "words"
    source: str | None = None

    @model_validator(mode="after")
    def _has_its_source(self) -> Self:
        if (self.space == "words") == bool(self.source):
            raise ValueError("every `space` but 'words' needs a `source`, and 'words' takes none")
        return self

    @property
    def vector_column(self) -> str | None:
        """The column in which ingestion keeps the sentences' vectors, if it keeps any."""
        if self.space not in {"encoder", "column"}:
            return None
        version = "_v2" if self.space == "encoder" else ""  # format 1 always took the mean
        return f"{VECTORS}_{self.space}{version}_{zlib.crc32(str(self.source).encode()):08x}"

    def min_reviews_among(self, reviews: int) -> int:
        return self.min_reviews or (2 if reviews < 20_000 else 5)


def _known_kind(name: str) -> str:
    if name not in KINDS:
        raise ValueError(f"no kind of model is called '{name}'; {suggestion(name, list(KINDS))}")
    return name


class ModelSettings(Section):
    kind: Annotated[str, AfterValidator(_known_kind)] = "mir"
    attention: Attention = "softmax"
    length_exponent: Annotated[float, Field(ge=0, le=1)] = 0.3
    embeddings: Annotated[str, Field(min_length=1)] = "corpus"  # or "random", or a file
    embedding_size: Annotated[int, Field(ge=2, le=1024)] = 64
    hidden_size: Annotated[int, Field(ge=1, le=4096)] = 128
    encoder: KeyedIfSet[Source | bool] = False  # true: the one that suits the language
    pretrained: KeyedIfSet[Source | None] = None
    teacher: KeyedIfSet[Source | None] = None  # another name for `encoder`; stored models have it
    labeller: KeyedIfSet[Source | bool] = True  # true: one that suits the language, if any does
    labelled_passages: KeyedIfSet[PositiveInt] = 10_000

    @model_validator(mode="before")
    @classmethod
    def _defaults_of_the_kind(cls, given: Any) -> Any:
        kind = KINDS.get(str(given.get("kind"))) if isinstance(given, dict) else None
        return {**kind.defaults, **given} if kind else given

    @model_validator(mode="after")
    def _suits_the_kind(self) -> Self:
        if bool(self.pretrained) != self.traits.is_fine_tuned:
            raise ValueError('`pretrained` goes with `kind = "transformer"`; set both')
        if isinstance(self.labeller, str) and not (self.teacher or self.pretrained):
            raise ValueError('a `labeller` needs `kind = "transformer"`')
        return self

    @property
    def traits(self) -> Kind:
        """The registry's entry for this kind of model."""
        return KINDS[self.kind]

    @property
    def embeddings_file(self) -> str | None:
        is_file = self.traits.has_word_embeddings and self.embeddings not in {"corpus", "random"}
        return self.embeddings if is_file else None


class TrainSettings(Section):
    partitions: PositiveInt | None = None
    seed: NonNegativeInt = 0
    optimizer: Optimizer | None = None
    learning_rate: PositiveFloat | None = None
    decay: NonNegativeFloat | None = None
    batch_size: PositiveInt = 32
    l2: NonNegativeFloat = 0.0
    dropout: Fraction | None = None
    momentum: Fraction | None = None
    max_rounds: PositiveInt = 40
    patience: PositiveInt = 2
    validation_share: Annotated[float, Field(gt=0, le=0.5)] | None = None

    def partitions_for(self, reviews: int) -> int:
        """Choose about √(n / 10⁴) partitions: averaging many small ones takes more rounds."""
        return self.partitions or 2 ** (max((reviews // 10_000).bit_length() - 1, 0) // 2)

    def validation_share_for(self, reviews: int) -> float:
        if self.validation_share:
            return self.validation_share
        return 0.25 if reviews < 200 else min(0.1, max(0.02, 4000 / reviews))

    def dropout_for(self, model: ModelSettings) -> float:
        return model.traits.dropout if self.dropout is None else self.dropout

    def momentum_for(self, partitions: int) -> float:
        """Choose more momentum for more partitions, whose average takes a shorter step."""
        if self.momentum is not None:
            return self.momentum
        return 0.0 if partitions == 1 else max(0.5, 1 - partitions**-0.5)


class SegmentSettings(Section):
    method: Literal["crf-d", "crf-u", "logreg", "saliency"] = "crf-d"
    features: tuple[MirFeature, ...] = ("sw", "sp", "sw_prev", "sw_next")
    l2: PositiveFloat | None = None


class SummarySettings(Section):
    every_aspect: bool = False


def _has_a_word(phrase: str) -> str:
    if not any(character.isalnum() or not character.isascii() for character in phrase):
        raise ValueError(f"the phrase '{phrase}' has no word in it")
    return phrase


Words = Annotated[str, AfterValidator(_has_a_word)]
Phrases = tuple[Words, ...]


class TopicSettings(Section):
    """A topic of the user's own, or else changes to one that was found."""

    description: KeyedIfSet[Words | None] = None
    examples: KeyedIfSet[Phrases] = ()
    kind: KeyedIfSet[Literal["complaint", "praise", "request"] | None] = None
    phrases: KeyedIfSet[Phrases] = ()
    exclude: KeyedIfSet[Phrases] = ()
    name: KeyedIfSet[str | None] = None
    aspect: KeyedIfSet[str | None] = None
    merge: KeyedIfSet[tuple[str, ...]] = ()
    hide: KeyedIfSet[bool] = False
    watch: KeyedIfSet[bool] = False

    @property
    def definition(self) -> str | None:
        """A hash of what the topic is learned from, if it is to be found by its meaning."""
        if not (self.description or self.examples):
            return None
        learned = self.model_dump_json(include={"name", "description", "examples", "kind"})
        return hashlib.sha256(learned.encode()).hexdigest()[:16]


def _check_topics(topics: dict[str, TopicSettings]) -> dict[str, TopicSettings]:
    merged = [part for topic in topics.values() for part in topic.merge]
    for part in merged:
        if merged.count(part) > 1 or (part in topics and topics[part].merge):
            raise ValueError(f"'{part}' is merged twice; list all the parts under one topic")
    return topics


Topics = Annotated[dict[str, TopicSettings], AfterValidator(_check_topics)]


def with_training_defaults(given: Any) -> Any:
    """Fill in the `[train]` settings whose defaults depend on the kind of model."""
    model, train = (
        given.get(name, {}) if isinstance(given, dict) else None for name in ("model", "train")
    )
    if not (isinstance(model, dict) and isinstance(train, dict)):
        return given
    kind = KINDS.get(str(model.get("kind")))
    return given | {"train": {**kind.train_defaults, **train}} if kind else given


class ModelSpec(Section):
    """What a model is, apart from its learned numbers. It is stored in the model's folder."""

    aspects: Aspects
    text: TextSettings = TextSettings()
    features: FeatureSettings = FeatureSettings()
    model: ModelSettings = ModelSettings()
    train: TrainSettings = TrainSettings()
    segment: SegmentSettings = SegmentSettings()
    summaries: SummarySettings = SummarySettings()
    topics: Topics = Field(default_factory=dict)

    _training_defaults = model_validator(mode="before")(with_training_defaults)
