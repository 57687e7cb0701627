import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[2] / "ipca_ros"
KERNEL = """
from ipca_ros.ops.compiling import compiled
from ipca_ros.ops.simd import LANES

@compiled()
def lanes():
    return LANES

print(lanes(), "loaded" if lanes.stats.cache_hits else "compiled")
"""


@pytest.fixture
def installation(tmp_path):
    """A copy of the package's lowest layer, with one kernel that takes a constant from it."""
    no_caches = shutil.ignore_patterns("__pycache__")
    shutil.copytree(SOURCE / "ops", tmp_path / "ipca_ros/ops", ignore=no_caches)
    (tmp_path / "ipca_ros/__init__.py").touch()
    (tmp_path / "kernel.py").write_text(KERNEL)
    return tmp_path


def run(installation, **variables):
    inherited = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"}
    command = [sys.executable, "-B", installation / "kernel.py"]
    done = subprocess.run(command, env=inherited | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip(), done.stderr


def test_a_kernel_is_kept_until_a_file_that_it_takes_from_changes(installation):
    assert run(installation) == ("16 compiled", "")
    assert run(installation) == ("16 loaded", "")
    simd = installation / "ipca_ros/ops/simd.py"
    simd.write_text(simd.read_text().replace("LANES = 16", "LANES = 32"))
    assert run(installation) == ("32 compiled", "")


def test_with_nowhere_to_write_it_runs_and_the_advice_keeps_the_kernels(installation):
    # Root ignores permissions, but cannot make a folder where a file is.
    for name in ("__pycache__", "ipca_ros/__pycache__", "home"):
        (installation / name).touch()
    homeless = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(installation / "home"))
    output, log = run(installation, **homeless)
    assert output == "16 compiled" and log.count("set NUMBA_CACHE_DIR") == 1
    advised = homeless | {"NUMBA_CACHE_DIR": str(installation / "kept")}
    assert run(installation, **advised) == ("16 compiled", "")
    assert run(installation, **advised) == ("16 loaded", "")


def test_no_kernel_uses_numbas_cache_directly():
    direct = [path.name for path in SOURCE.rglob("*.py") if "cache=True" in path.read_text()]
    assert direct == ["compiling.py"]
