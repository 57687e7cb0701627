"""The figures of docs/performance.md, on the CPU.

python -m benchmarks.speed [REAL_MAP...] [--only SECTION...] [--seed N]
"""

import argparse
import os
import platform
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from benchmarks.measure import matrix_product, ms
from harness.maps import Maps
from ipca_ros.segmenter import compile_kernels

SECTIONS = (
    "pipeline",
    "building",
    "start",
    "waits",
    "costs",
    "network",
    "commands",
    "node",
    "soak",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("real", nargs="*", type=Path, help="maps to time beside the generated ones")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--seed", type=int, default=5_000_000)
    options = parser.parse_args()

    compile_kernels()
    product = matrix_product()
    cores = len(os.sched_getaffinity(0))
    print(
        f"{cores} {platform.machine()} cores, {torch.backends.cpu.get_cpu_capability()}.", end=" "
    )
    print(f"One 2048x2048x2048 float32 product takes {ms(product)} ms.")
    with TemporaryDirectory() as folder:
        maps = Maps(Path(folder), options.seed, options.real)
        for section in options.only:
            import_module(f"benchmarks.{section}").run(maps)


if __name__ == "__main__":
    main()
