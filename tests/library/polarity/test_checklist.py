"""The synthetic checklist of ways of writing, with a model of real reviews."""

import pytest

from benchmarks import corpora
from benchmarks.checklist import shares_right
from benchmarks.in_process import bags_of, rating_model


@pytest.mark.skipif(not corpora.DATA.exists(), reason="the public corpora are not here")
def test_with_no_download():
    shares = shares_right(rating_model(bags_of(corpora.read("restaurants/train")[:8000])))
    assert min(shares.values()) >= 0.7, shares
