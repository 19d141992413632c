import os

from tests.helpers import reviews

SITE_CONFIG = """
[core]
parallel_scheduling = true
[worker]
keep_alive = true
force_multiprocessing = true
task_limit = 1
[scheduler]
retry_delay = 0
"""


def test_a_sites_luigi_settings_cannot_hang_a_failed_run(project):
    project.write("reviews.csv", reviews(30))
    project.configure(input={"text": "txt"})
    (project.folder / "luigi.cfg").write_text(SITE_CONFIG)
    with project.start(
        env=os.environ | {"LUIGI_CONFIG_PATH": f"{project.folder}/luigi.cfg"}
    ) as run:
        try:
            printed = run.communicate(timeout=120)[0]
        finally:
            run.kill()
    assert run.returncode == 1
    assert "did you mean 'text'" in printed
