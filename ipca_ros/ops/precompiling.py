"""Compiling the CPU kernels in another process, while this one gives results on their twins.

That process outlives a short command, so that the next one finds the kernels ready. A kernel that
it does not call is compiled where it is first needed, as it would be without it.
"""

import hashlib
import os
import subprocess
import sys
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache, partial
from pathlib import Path

import numba

from ipca_ros.ops.compiling import cache_folder
from ipca_ros.ops.simd import FEATURES
from ipca_ros.ops.threads import follow_load

_COMPILING_HERE = ContextVar("compiling_here", default=False)


def _mark() -> Path | None:
    """A file that says that the kernels are ready. Its name has all that makes Numba start anew."""
    source = Path(__file__).resolve()
    facts = sys.version, numba.__version__, FEATURES, source, source.stat().st_mtime
    folder = cache_folder()
    return folder and folder / f"ready-{hashlib.sha256(repr(facts).encode()).hexdigest()[:16]}"


def compile_here(call_kernels: Callable[[], None]) -> None:
    """Returns once the kernels are ready. Of several processes only one does the work."""
    mark = _mark()
    if mark is None or mark.exists():
        return
    from filelock import FileLock  # which a usual start need not import

    token = _COMPILING_HERE.set(True)
    try:
        with FileLock(mark.with_suffix(".lock")):
            if not mark.exists():
                call_kernels()
                mark.touch()
    finally:
        _COMPILING_HERE.reset(token)


@cache
def _start(module: str, function: str) -> "subprocess.Popen[bytes]":
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-c", f"from {module} import {function}; {function}()"]
    # It holds none of this process's pipes, so nobody who reads those has to wait for it.
    quiet = subprocess.DEVNULL
    return subprocess.Popen(command, env=variables, stdin=quiet, stdout=quiet, stderr=quiet)


def compile_elsewhere(function: Callable[[], None]) -> Callable[[], bool] | None:
    """Runs a module's function that calls `compile_here`, unless the kernels are ready.

    The result says whether it still runs. If it fails, the kernels are compiled at their first call
    in this process, where the error shows.
    """
    mark = _mark()
    if mark is None or mark.exists() or _COMPILING_HERE.get():
        return None
    _start(function.__module__, function.__name__)
    return partial(_is_running, function.__module__, function.__name__)


def _is_running(module: str, function: str) -> bool:
    follow_load()  # as a kernel would, since that process takes a core
    return _start(module, function).poll() is None
