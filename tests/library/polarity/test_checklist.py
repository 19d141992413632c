"""The synthetic checklist of negation, mild praise and plain facts."""

import os
from pathlib import Path

import pytest

import wmil
from benchmarks import corpora
from benchmarks.checklist import shares_right
from tests.helpers import fitted_rater
from wmil.core.ragged import nest
from wmil.model import Model
from wmil.segment.segmenters import SaliencySegmenter

TAUGHT = Path(os.environ.get("WMIL_RUNS", "-"), "restaurants-taught/warehouse/model")


@pytest.mark.skipif(not corpora.DATA.exists(), reason="the public corpora are not here")
def test_with_no_download():
    table = corpora.read("restaurants/train")[:8000]
    text = corpora.split(table["text"])
    rater = fitted_rater(
        nest(text.sentences, text.offsets).to_pylist(), table["overall"].to_numpy()
    )
    shares = shares_right(Model("m", rater, SaliencySegmenter()))
    assert min(shares.values()) >= 0.7, shares


@pytest.mark.skipif(not TAUGHT.exists(), reason="needs `benchmarks.reading restaurants taught`")
def test_when_taught():
    shares = shares_right(wmil.load(TAUGHT))
    assert min(shares.values()) >= 0.8, shares
