"""The model folder: `model.json` and archives of arrays. Nothing in it is a pickle."""

import hashlib
import json
import os
import zipfile
from collections.abc import Callable
from typing import Any, TypeVar

from wmil.core import uris
from wmil.core.arrays import Arrays, pack, unpack
from wmil.errors import FormatError, InputMissingError, StorageError, WmilError
from wmil.features.encoder import SentenceEncoder
from wmil.interfaces import Featuriser, Scorer
from wmil.model import Model
from wmil.models.rating import Rater
from wmil.models.second_opinion import SecondOpinion
from wmil.models.student import Student
from wmil.polarity.rule import PolarityRule
from wmil.segment.segmenters import load_segmenter
from wmil.settings import ModelSpec
from wmil.topics.codebook import Codebook
from wmil.topics.format_2 import WordTopics
from wmil.topics.topic import TopicSet
from wmil.training import calibration

FORMAT_VERSION = 3
POLARITY_FILE, STUDENT_FILE, TOPICS_FILE = "polarity.npz", "student.npz", "topics.npz"
ENCODER_FILE, EVENTS_FILE = "encoder.npz", "events.npz"

_Part = TypeVar("_Part")


def scorer_files(spec: ModelSpec, scorer: Scorer) -> dict[str, bytes]:
    name = spec.model.traits.load().SCORER_FILE
    return {name: pack(scorer.to_arrays(), name)}


def read_scorer(spec: ModelSpec, featuriser: Featuriser, read: Callable[[str], bytes]) -> Scorer:
    kind = spec.model.traits.load()
    arrays = unpack(read(kind.SCORER_FILE), kind.SCORER_FILE)
    return calibration.restore(kind.load_scorer(spec, arrays, featuriser), arrays)


def read_topics(arrays: Arrays, encoder: SentenceEncoder | None = None) -> TopicSet:
    """Restore the topics of `TOPICS_FILE`, as any format has stored them."""
    return WordTopics(arrays) if "prototypes" in arrays else Codebook.from_arrays(arrays, encoder)


def to_files(model: Model, training: dict[str, Any]) -> dict[str, bytes]:
    """Return the folder's files by name. `training` is kept for people to read."""
    card = {
        "format_version": FORMAT_VERSION,
        "model_id": model.model_id,
        "settings": model.rater.spec.model_dump(mode="json"),
        "training": training,
    }
    parts = {
        POLARITY_FILE: model.rater.rule,
        STUDENT_FILE: model.rater.student,
        TOPICS_FILE: model.topics,
        EVENTS_FILE: model.rater.second_opinion,
        ENCODER_FILE: model.encoder,
    }
    optional = {name: pack(part.to_arrays()) for name, part in parts.items() if part}
    card["optional_files"] = list(optional)  # so that a missing one is noticed
    if model.topics:
        card["topics"] = hashlib.sha256(model.topics.to_arrays()["topics"].data).hexdigest()[:16]
    return {
        "featuriser.npz": pack(model.rater.featuriser.to_arrays()),
        **scorer_files(model.rater.spec, model.rater.scorer),
        "segmenter.npz": pack(model.segmenter.to_arrays()),
        **optional,
        "model.json": json.dumps(card, indent=2).encode(),
    }


def from_files(read: Callable[[str], bytes], where: str) -> Model:
    def optional(name: str, restore: Callable[[Arrays], _Part]) -> _Part | None:
        return restore(unpack(read(name))) if name in card.get("optional_files", ()) else None

    try:
        card = json.loads(read("model.json"))
        if card["format_version"] > FORMAT_VERSION:
            raise FormatError(
                f"The model in {where} has format {card['format_version']}, and this release "
                f"reads up to {FORMAT_VERSION}. Upgrade wmil."
            )
        spec = ModelSpec.model_validate(card["settings"])
        featuriser = spec.model.traits.load().load_featuriser(spec, unpack(read("featuriser.npz")))
        scorer = read_scorer(spec, featuriser, read)
        segmenter = load_segmenter(spec.segment, unpack(read("segmenter.npz")))
        encoder = optional(ENCODER_FILE, SentenceEncoder.from_arrays)
        rule = optional(POLARITY_FILE, lambda arrays: PolarityRule.from_arrays(arrays, encoder))
        events = optional(EVENTS_FILE, dict)
        student = optional(STUDENT_FILE, Student.from_arrays)
        topics = optional(TOPICS_FILE, lambda arrays: read_topics(arrays, encoder))
        if json.loads(read("model.json"))["model_id"] != card["model_id"]:
            raise FormatError(f"The model in {where} was replaced while it was read. Try again.")
    except WmilError:
        raise
    except (FileNotFoundError, EOFError, KeyError, ValueError, zipfile.BadZipFile) as error:
        raise FormatError(
            f"The model in {where} is damaged ({error}). "
            "Copy it again, or let `wmil run` restore the warehouse's own."
        ) from error
    second_opinion = SecondOpinion(**events, encoder=encoder) if events and encoder else None
    rater = Rater(spec, featuriser, scorer, rule, student, second_opinion)
    return Model(card["model_id"], rater, segmenter, topics, tuple(card.get("remove", ())))


def load(path: str | os.PathLike[str]) -> Model:
    """Open a model folder. This needs neither Spark nor Java.

    Parameters
    ----------
    path
        A path such as `warehouse/model`, or a URI such as `s3://bucket/warehouse/model`.

    Examples
    --------
    >>> model = wmil.load("warehouse/model")  # doctest: +SKIP
    """
    folder = uris.absolute_uri(os.fspath(path))
    try:
        system, root = uris.file_system(folder)

        def read(name: str) -> bytes:
            with system.open_input_file(f"{root}/{name}") as file:
                return bytes(file.read())

        found = system.get_file_info([f"{root}/model.json", f"{root}/featuriser.npz"])
        if not any(info.is_file for info in found):
            raise InputMissingError(
                f"There is no model in {folder}. `wmil run` writes one to <output.path>/model."
            )
        return from_files(read, folder)
    except OSError as error:
        raise StorageError.of(error) from error
