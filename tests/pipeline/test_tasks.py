"""Luigi's tasks follow from the declared stages. Nothing here starts Spark."""

import pytest

from wmil_jobs import stages
from wmil_pipeline.tasks import Learn


@pytest.mark.parametrize("name", stages.TRAINING)
def test_a_task_requires_the_inputs_of_its_stage(project, name):
    task = Learn(config=project.config, job=name)
    assert task.stage.name == name
    assert tuple(required.stage for required in task.requires()) == task.stage.inputs


def test_a_trial_of_tune_hands_its_settings_to_the_earlier_stages(project):
    trial = Learn(config=project.config, job="train", changes={"train.l2": 0.25})
    for task in (trial, *trial.requires()):
        assert (task.stage.config.train.l2, task.stage.config.train.max_rounds) == (0.25, 3)
    assert Learn(config=project.config, job="train").stage.config.train.l2 != 0.25
