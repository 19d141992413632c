"""The model folder: `model.json` and three archives of arrays. Nothing in it is a pickle."""

import io
import json
import os
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from wmil.core.interfaces import Arrays, Scorer
from wmil.errors import FormatError, InputMissingError, WmilError
from wmil.model import Model
from wmil.models import kinds
from wmil.models.neural import require_neural_extra
from wmil.models.rating import Rater
from wmil.segment.segmenters import load_segmenter
from wmil.settings import ModelSpec

FORMAT_VERSION = 1


def pack(arrays: Arrays) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def unpack(data: bytes) -> Arrays:
    with np.load(io.BytesIO(data), allow_pickle=False) as archive:
        return dict(archive)


def scorer_files(spec: ModelSpec, scorer: Scorer) -> dict[str, bytes]:
    if not spec.model.is_neural:
        return {"scorer.npz": pack(scorer.to_arrays())}
    from safetensors.numpy import save

    # safetensors writes a strided array's memory as if it were contiguous.
    arrays = {name: np.ascontiguousarray(array) for name, array in scorer.to_arrays().items()}
    return {"scorer.safetensors": save(arrays)}


def read_scorer(spec: ModelSpec, read: Callable[[str], bytes]) -> Scorer:
    if not spec.model.is_neural:
        return kinds.load_scorer(spec, unpack(read("scorer.npz")))
    require_neural_extra(spec.model)
    from safetensors import SafetensorError
    from safetensors.numpy import load

    try:
        return kinds.load_scorer(spec, load(read("scorer.safetensors")))
    except SafetensorError as error:
        raise ValueError(error) from error


def to_files(model: Model, training: dict[str, Any]) -> dict[str, bytes]:
    """The folder's files by name. `training` is kept for people to read."""
    card = {
        "format_version": FORMAT_VERSION,
        "model_id": model.model_id,
        "settings": model.rater.spec.model_dump(mode="json"),
        "training": training,
    }
    return {
        "featuriser.npz": pack(model.rater.featuriser.to_arrays()),
        **scorer_files(model.rater.spec, model.rater.scorer),
        "segmenter.npz": pack(model.segmenter.to_arrays()),
        "model.json": json.dumps(card, indent=2).encode(),
    }


def from_files(read: Callable[[str], bytes], where: str) -> Model:
    try:
        card = json.loads(read("model.json"))
        if card["format_version"] > FORMAT_VERSION:
            raise FormatError(
                f"The model in {where} has format {card['format_version']}, and this release "
                f"reads up to {FORMAT_VERSION}. Upgrade wmil."
            )
        spec = ModelSpec.model_validate(card["settings"])
        featuriser = kinds.load_featuriser(spec, unpack(read("featuriser.npz")))
        scorer = read_scorer(spec, read)
        segmenter = load_segmenter(spec.segment, unpack(read("segmenter.npz")))
    except WmilError:
        raise
    except (FileNotFoundError, EOFError, KeyError, ValueError, zipfile.BadZipFile) as error:
        raise FormatError(
            f"The model in {where} is damaged ({error}). "
            "Copy it again, or let `wmil run` restore the warehouse's own."
        ) from error
    return Model(card["model_id"], Rater(spec, featuriser, scorer), segmenter)


def load(path: str | os.PathLike[str]) -> Model:
    """Open a model folder, such as `warehouse/model`. Needs neither Spark nor Java."""
    folder = Path(path).expanduser()
    if not any(folder.glob("*.npz")) and not (folder / "model.json").exists():
        raise InputMissingError(
            f"There is no model in {folder}. `wmil run` writes one to <output.path>/model."
        )
    return from_files(lambda name: (folder / name).read_bytes(), str(folder))
