"""`ipca segment` on a usual room, as a whole process: with an empty kernel cache, and later."""

import os
import sys
import time
from statistics import median
from unittest.mock import patch

from benchmarks.measure import command, matrix_product, table
from harness.maps import Maps

_WAIT = "from ipca_ros.segmenter import compile_kernels; compile_kernels()"


def run(maps: Maps) -> None:
    segment = sys.executable, "-m", "ipca_ros", "segment", maps.files["usual"]
    options = "-o", maps.folder / "out", "--device", "cpu"
    with patch.dict(os.environ, NUMBA_CACHE_DIR=str(maps.folder / "kernels")):
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Users' Python keeps its bytecode.
        start = time.perf_counter()
        seconds = {"The first run, with an empty cache": command(*segment, *options)[0]}
        command(sys.executable, "-c", _WAIT)
        seconds["Until the kernels are ready"] = time.perf_counter() - start
        seconds["A later run"] = median(command(*segment, *options)[0] for _ in range(3))
    product = matrix_product()
    rows = ([name, f"{each:.1f}", f"{each / product:.0f}"] for name, each in seconds.items())
    table("The start", ["", "Seconds", "In matrix products"], rows)
