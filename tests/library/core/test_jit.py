import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import wmil

MODULE = "from wmil.core.jit import compiled\n@compiled(inline='always')\ndef twice(x): return 2*x"


@pytest.mark.parametrize("place", ["writable", "read-only", "zip"])
def test_a_function_compiles_whether_or_not_a_cache_can_be_written(tmp_path, place):
    (tmp_path / "doubling.py").write_text(MODULE)
    with zipfile.ZipFile(tmp_path / "code.zip", "w") as archive:
        archive.writestr("doubling.py", MODULE)
    if place == "read-only":  # a file in the folder's place stops root too
        (tmp_path / "__pycache__").touch()
    folder = tmp_path / "code.zip" if place == "zip" else tmp_path
    code = f"import sys; sys.path.append({str(folder)!r}); import doubling as d; print(d.twice(4))"
    nowhere = dict.fromkeys(["XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], os.devnull)
    assert subprocess.check_output([sys.executable, "-c", code], env=os.environ | nowhere) == b"8\n"
    assert any(tmp_path.rglob("*.nbi")) == (place == "writable")


def test_no_module_asks_numba_for_a_cache_itself():
    modules = Path(wmil.__file__).parent.rglob("*.py")
    assert [file.name for file in modules if "cache=True" in file.read_text()] == ["jit.py"]
