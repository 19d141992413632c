import shlex
import sys
import tomllib
from pathlib import Path

import pytest

from wmil.core.extras import install_command

PROJECT = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]


@pytest.mark.parametrize("extra", ["connect", "neural", "transformer"])
def test_the_advice_installs_the_packages_of_an_extra_here_and_never_wmil_by_name(extra):
    words = shlex.split(install_command(extra))
    assert sys.executable in words
    packages = words[max(words.index("install"), words.index(sys.executable)) + 1 :]
    assert sorted(packages) == sorted(PROJECT["optional-dependencies"][extra])
