"""A changed key retrains every warehouse on upgrade. Mark a new setting as `KeyedIfSet`."""

import pytest

from wmil.settings import KeyedIfSet, ModelSettings
from wmil_jobs import stages
from wmil_jobs.config import parse_config
from wmil_jobs.main import job_module
from wmil_jobs.sources.files import Listing, SourceFile
from wmil_jobs.stages.base import JobArguments
from wmil_jobs.stages.ingest import IngestResult
from wmil_jobs.stages.keys import digest
from wmil_jobs.store.storage import Location

TRAINING = [name for name, kind in stages.STAGES.items() if issubclass(kind, stages.TrainingStage)]
CHANGED = {
    "input": {"unit": "clause", "keep": ["a"]},
    "features": {"ngrams": 1},
    "model": {"kind": "hsan"},
    "train": {"l2": 0.1},
    "segment": {"method": "logreg"},
    "summaries": {"every_aspect": True},
}


def configured(changes):
    given = {"path": "/in/r.csv", "text": "text", **changes.get("input", {})}
    aspects = {"overall": {"rating": "stars"}, "food": {"keywords": ["soup"]}}
    return parse_config(changes | {"input": given, "aspects": aspects}, "/in", "the test")


def keys_of(config):
    ingest = stages.Ingest.of(config, "all")
    file = Location("/in/r.csv")
    vars(ingest.source).update(_listing=Listing([SourceFile(file, 1, 2)], [], file, []))
    vars(ingest).update(
        result=IngestResult.model_construct(digest="d", training_digest="t"),
    )
    segment, score = stages.Segment(config), stages.Score(config, ingest, Location("/m"))
    vars(segment).update(batches=(ingest,))
    vars(score).update(_card={"model_id": "m"})
    train = segment.training
    return [
        s.key for s in (ingest, train.features.vocabulary, train.features, train, segment, score)
    ]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        (
            {},
            [
                "a8a4736835cf7042",
                "18d5a69fc36d8f92",
                "db45e8b260c1461f",
                "ed270b9d78fed02c",
                "d7be2315a421c03a",
                "85251b874011b832",
            ],
        ),
        (
            CHANGED,
            [
                "468ad04993662b58",
                "009213407ae469b0",
                "4314a1dc027af26c",
                "a3102610273b0157",
                "eabdd7352f22540c",
                "6137e6975df05429",
            ],
        ),
    ],
)
def test_the_keys_are_those_of_the_releases(changes, expected):
    assert keys_of(configured(changes)) == expected


def test_a_new_setting_changes_a_key_only_when_it_is_changed():
    class Later(ModelSettings):
        depth: KeyedIfSet[int] = 1

    assert digest(Later()) == digest(Later(depth=1)) == digest(ModelSettings())
    assert digest(Later(depth=2)) != digest(ModelSettings())


@pytest.mark.parametrize("name", TRAINING)
def test_a_training_stage_can_be_asked_for_by_name_and_has_a_job(name):
    config = configured({})
    stage = stages.STAGES[name].from_arguments(config, JobArguments("all", None, None, None))
    assert stage == stages.STAGES[name](config)
    assert callable(job_module(type(stage)).run)
