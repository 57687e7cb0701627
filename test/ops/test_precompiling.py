import os
import subprocess
import sys

import pytest

PROGRAM = """
import sys, time
from pathlib import Path
from ipca_ros.ops.precompiling import compile_elsewhere, compile_here

def work():
    assert compile_elsewhere(prepare) is None  # which would otherwise start processes for ever
    with Path("calls").open("a") as file:
        file.write("x")
    assert not Path("broken").exists()

def prepare():
    compile_here(work)

def main():
    running = compile_elsewhere(prepare)
    print(bool(running and running()))
    while running and running():
        time.sleep(0.05)
"""


@pytest.fixture
def start(tmp_path):
    """Starts a program whose cache was empty, and says whether it found compiling under way."""
    (tmp_path / "program.py").write_text(PROGRAM)
    variables = {"NUMBA_CACHE_DIR": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", "import program; program.main()"]

    def run():
        printed = subprocess.check_output(command, cwd=tmp_path, env=os.environ | variables)
        return printed.strip() == b"True"

    return run


def test_the_work_is_done_elsewhere_until_it_has_once_succeeded(start, tmp_path):
    (tmp_path / "broken").touch()
    assert start()
    (tmp_path / "broken").unlink()
    assert start() and not start()
    assert (tmp_path / "calls").read_text() == "xx"
