"""Yes/no aspects."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from tests.helpers import needs_torch
from wmil.core.bags import Block
from wmil.evaluation.events import event_figures
from wmil.evaluation.fitting import fit_featuriser, fit_rater
from wmil.evaluation.review_level import RevCnn, RevLr, each_sentence
from wmil.kinds import ENGLISH_ENCODER
from wmil.settings import FeatureSettings, ModelSpec
from wmil.text.bags import TextBags
from wmil_jobs.sources.pretrained import fetch_encoder

ORDINARY = [f"The {thing} was {how}." for thing in "abcdefgh" for how in ("fine", "late", "cold")]
EVIDENCE = "Afterwards I got sick."


def rare_event(count, seed):
    """4% of the reviews have the evidence, and three in four of those are a yes."""
    rng = np.random.default_rng(seed)
    has_evidence = rng.random(count) < 0.04
    lists = [[*rng.choice(ORDINARY, 4), *[EVIDENCE] * int(has)] for has in has_evidence]
    is_yes = has_evidence & (rng.random(count) < 0.75)
    return TextBags.from_lists(pa.array(lists)), is_yes.astype(np.float32)[:, None]


def spec_of(kind):
    model = {"kind": kind, "embedding_size": 8, "hidden_size": 16}
    train = {"max_rounds": 8 if kind == "mir" else 2, "validation_share": 0.4}
    return ModelSpec(aspects={"sick": {"label": "sick"}}, model=model, train=train)


@pytest.mark.parametrize(
    "kind", ["mir", *(pytest.param(k, marks=needs_torch) for k in ("dense", "hsan"))]
)
def test_a_rare_event_gets_its_probability_and_its_evidence(kind):
    (text, targets), spec = rare_event(5000, seed=0), spec_of(kind)
    featuriser = fit_featuriser(spec, text)
    rater = fit_rater(spec, featuriser, Block(featuriser.transform(text), targets))
    unseen, _ = rare_event(1000, seed=1)
    pooled, has_evidence = rater.rate(unseen).pooled, np.diff(unseen.offsets) == 5
    assert pooled.predicted[has_evidence].mean() == pytest.approx(0.75, abs=0.15)
    assert pooled.predicted[~has_evidence].mean() < 0.01
    assert pooled.contribution[unseen.offsets[1:][has_evidence] - 1].mean() > 0.5


@pytest.mark.parametrize("baseline", [RevLr, RevCnn])
@needs_torch
def test_a_review_level_baseline_can_be_applied_to_sentences(baseline):
    fitted = baseline(spec_of("hsan"), *rare_event(1500, seed=0))
    probe = each_sentence(TextBags.from_lists(pa.array([[ORDINARY[0], EVIDENCE]])))
    ordinary, evidence = fitted.predict(probe)[:, 0]
    assert evidence > ordinary + 0.2


def test_a_label_is_learned_from_vectors_too():
    text, targets = rare_event(3000, seed=0)
    features = FeatureSettings(space="column", source="vectors")
    vectors = np.random.default_rng(0).normal(size=(len(text.sentences), 4))
    vectors[:, 0] += 8 * (np.array(text.sentences) == EVIDENCE)
    text = replace(text, vectors={features.vector_column: vectors})
    spec = spec_of("mir").model_copy(update={"features": features})
    featuriser = fit_featuriser(spec, text)
    rater = fit_rater(spec, featuriser, Block(featuriser.transform(text), targets))
    assert rater.rate(text).pooled.predicted[np.diff(text.offsets) == 5].mean() > 0.5


def test_the_figures_of_a_worked_example():
    truth, probability = np.array([1, 0, 1, 0, 1]) == 1, np.array([0.9, 0.8, 0.6, 0.3, 0.1])
    assert event_figures(truth, probability, wanted=0.6) == pytest.approx(
        {
            "average precision": (1 + 2 / 3 + 3 / 5) / 3,
            "precision": 2 / 3,
            "recall": 2 / 3,
            "F1": 2 / 3,
            "calibration error": (0.1 + 0.8 + 0.4 + 0.3 + 0.9) / 5,
            "threshold for recall 0.6": 0.6,
            "precision at recall 0.6": 2 / 3,
        }
    )


def test_the_encoder_finds_a_paraphrase_and_the_contributions_still_add_up():
    (text, targets), spec = rare_event(1500, seed=0), spec_of("mir")
    featuriser = fit_featuriser(spec, text)
    plain = fit_rater(spec, featuriser, Block(featuriser.transform(text), targets))
    helped = plain.with_second_opinion(text, targets, 1, fetch_encoder(ENGLISH_ENCODER))
    probe = TextBags.from_lists(pa.array([["Nausea and vomiting."], ["Tulips and daisies."]]))
    assert np.ptp(plain.rate(probe).pooled.predicted) < 1e-3
    ill, well = helped.rate(probe).pooled.predicted[:, 0]
    assert ill > 1.5 * well
    pooled = helped.rate(text).pooled
    unexplained = pooled.predicted - np.add.reduceat(pooled.contribution, text.offsets[:-1])
    assert np.ptp(unexplained) < 1e-4
