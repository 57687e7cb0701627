"""The tests and figures that need a GPU: python -m benchmarks.gpu [REAL_MAP...]

`--device cpu` rehearses the measurements, with spconv in place of spconv-triton.
"""

import argparse
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from benchmarks import network
from benchmarks.measure import ms, race, table
from harness.maps import Maps
from ipca_ros import Segmenter
from ipca_ros.basics.device import choose_device
from ipca_ros.method.architecture import PRESETS
from ipca_ros.method.model.file import save_model
from ipca_ros.method.model.ipca import IPCA
from ipca_ros.segmenter import STAGES


def _paper_model(path: Path) -> Path:
    """Untrained, and made to call every part a chair, so that grouping and scoring have work."""
    torch.manual_seed(0)
    model = IPCA(PRESETS["paper"]).requires_grad_(False)
    model.can.classify[-1].bias[model.config.classes.index("chair")] = 100
    model.offsets[-1].weight.zero_()
    save_model(model, path)
    return path


def _pipeline(maps: Maps, runs: list[tuple[str, Segmenter, str]]) -> Iterator[list[object]]:
    for model, segmenter, name in runs:
        job = partial(segmenter, maps.clouds[name])
        (seconds,), found = race([job], 3), job()
        on_cpu = Segmenter(segmenter.settings.updated({"device": "cpu"}))(maps.clouds[name])
        same = f"{(found.label == on_cpu.label).mean():.2%}"
        stages = [ms(found.seconds[stage]) for stage in STAGES]
        objects = f"{len(found.objects)} / {len(on_cpu.objects)}"
        yield [f"{model}, {maps.title(name)}", ms(seconds), *stages, objects, same]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("real", nargs="*", type=Path)
    parser.add_argument("--device", default="cuda")
    options = parser.parse_args()
    device, _ = choose_device(options.device)
    on_gpu = device.type == "cuda"
    print(torch.cuda.get_device_name(device) if on_gpu else "A rehearsal on the CPU", flush=True)
    failed = subprocess.run([sys.executable, "-m", "pytest", "-q", "test/cuda_ops"]).returncode

    with TemporaryDirectory() as folder:
        maps = Maps(Path(folder), 5_000_000, options.real)
        shipped = Segmenter.load(device=options.device)
        paper = Segmenter.load(_paper_model(maps.folder / "paper.safetensors"), options.device)
        runs = [("paper", paper, "usual"), *(("shipped", shipped, name) for name in maps.clouds)]
        headings = ["Model and map", "Total", *STAGES, "Objects here / on the CPU", "Same labels"]
        table("Host memory to host memory, in ms", headings, _pipeline(maps, runs))
        peer = "spconv_triton" if on_gpu else "spconv"
        rows = (
            network.backbone_rows(f"{model}, {name}", segmenter.model, maps.clouds[name], peer)
            for model, segmenter, name in runs[:4]
        )
        table("Backbone, in ms", network.backbone_headings(peer), rows)
        steps = [network.training_row("two usual rooms", maps.usual[:2], options.device)]
        table("A training step, in ms", network.TRAINING_HEADINGS, steps)
    sys.exit(failed)


if __name__ == "__main__":
    main()
