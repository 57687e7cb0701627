"""Wrote format_1/, with commit 7049c05 on the path. Those files must never be written again."""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import yaml

from ipca_ros import Segmenter, Tracker
from ipca_ros.cli import main
from ipca_ros.io.files import write_labelled_cloud, write_objects
from ipca_ros.io.rooms import write_room
from ipca_ros.synth.rooms import generate_room

NETWORK = {"widths": [8, 8], "blocks": [0, 1], "context_width": 8, "criterion_widths": [8]}
RECIPE = {
    "steps": 400,
    "batch": 1,
    "augmentation": "none",
    "learning_rate": 0.02,
    "scoring_from": 0.5,
}

folder, model = Path(sys.argv[1]), Path(sys.argv[1], "model.safetensors")
room = generate_room(0, kind="bathroom", sensor="handheld", spacing=0.05)
with tempfile.TemporaryDirectory() as scratch:
    write_room(Path(scratch, "room.ply"), room)
    Path(scratch, "recipe.yaml").write_text(
        yaml.safe_dump(RECIPE | {"model": {"network": NETWORK}})
    )
    with suppress(SystemExit):
        main(
            f"train {scratch} --recipe {scratch}/recipe.yaml --workers 0 -o {scratch}/model".split()
        )
    model.write_bytes(Path(scratch, "model").read_bytes())

tracker = Tracker(Segmenter.load(model, device="cpu", up="z"))
tracker.objects.frame = "map"
result = tracker(room.cloud)
write_labelled_cloud(folder / "result.ply", result)
write_objects(folder / "result.json", result)
tracker.objects.save(folder / "objects.npz")
