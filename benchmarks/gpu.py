"""The tests and figures that need a GPU: python -m benchmarks.gpu [REAL_MAP...]

`--device cpu` rehearses the measurements, with spconv in place of spconv-triton.
"""

import argparse
import subprocess
import sys
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from benchmarks import network
from benchmarks.measure import ms, race, table
from harness.compare import agreement
from harness.maps import Maps
from ipca_ros import Cloud, Segmenter
from ipca_ros.basics.device import choose_device
from ipca_ros.method.architecture import PRESETS
from ipca_ros.method.model.ipca import IPCA
from ipca_ros.segmenter import STAGES, compile_kernels

_LEAST_AGREEMENT = 0.9  # Half precision tips only the objects that were in the balance.


def _waits(segmenter: Segmenter, cloud: Cloud) -> int | str:
    """As CUDA itself reports them, with a warning for each."""
    if segmenter.engine.device.type != "cuda":
        return ""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        torch.cuda.set_sync_debug_mode("warn")
        segmenter(cloud)
        torch.cuda.set_sync_debug_mode("default")
    return sum("called a synchronizing" in str(each.message) for each in caught)


def _pipeline(maps: Maps, device: str, agreements: list[float]) -> Iterator[list[object]]:
    """The shipped model in each precision, beside single precision on the CPU."""
    on_cpu = Segmenter.load(device="cpu", precision="single")
    segmenters = [Segmenter.load(device=device, precision=each) for each in ("half", "single")]
    for name, cloud in maps.clouds.items():
        wanted = on_cpu(cloud)
        for segmenter in segmenters:
            (seconds,), found = race([partial(segmenter, cloud)], 3), segmenter(cloud)
            agreements.append(agreement(wanted, found))
            yield [
                f"{maps.title(name)}, {segmenter.settings.precision}",
                ms(seconds),
                *(ms(found.seconds[stage]) for stage in STAGES),
                _waits(segmenter, cloud),
                f"{len(found.objects)} / {len(wanted.objects)}",
                f"{agreements[-1]:.2f}",
                f"{(found.label == wanted.label).mean():.2%}",
            ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("real", nargs="*", type=Path)
    parser.add_argument("--device", default="cuda")
    options = parser.parse_args()
    device, _ = choose_device(options.device)
    on_gpu = device.type == "cuda"
    print(torch.cuda.get_device_name(device) if on_gpu else "A rehearsal on the CPU", flush=True)
    compile_kernels()
    failed = subprocess.run([sys.executable, "-m", "pytest", "-q", "test/cuda_ops"]).returncode

    with TemporaryDirectory() as folder:
        maps, agreements = Maps(Path(folder), 5_000_000, options.real), []
        compared = ["Waits", "Objects here / on the CPU", "F1 of named objects", "Same labels"]
        rows = _pipeline(maps, options.device, agreements)
        table("Host memory to host memory, in ms", ["Map", "Total", *STAGES, *compared], rows)

        # A backbone's time does not depend on its weights, so the paper's needs no training.
        shipped, paper = Segmenter.load(device=options.device).model, IPCA(PRESETS["paper"])
        runs = [(f"shipped, {name}", shipped, name) for name in maps.rooms]
        runs.append(("paper, usual", paper.eval().to(device), "usual"))
        if on_gpu:
            paper.halve_precision()
        peer = "spconv_triton" if on_gpu else "spconv"
        rows = (
            network.backbone_rows(title, model, maps.clouds[n], peer) for title, model, n in runs
        )
        table("Backbone, in ms", network.backbone_headings(peer), rows)
        steps = [network.training_row("two usual rooms", maps.usual[:2], options.device)]
        table("A training step, in ms", network.TRAINING_HEADINGS, steps)
    sys.exit(failed or int(min(agreements) < _LEAST_AGREEMENT))


if __name__ == "__main__":
    main()
