"""A slow check: the `paper` preset, narrowed, learns two generated rooms by heart.

python -m benchmarks.overfit [STEPS]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from ipca_ros.datasets.catalogue import find_rooms
from ipca_ros.io.rooms import write_room
from ipca_ros.synth.rooms import generate_room
from ipca_ros.training.recipe import Recipe, Stage
from ipca_ros.training.run import Run

NARROW = {"widths": [16, 32, 48, 64, 80, 96, 112], "criterion_widths": [16, 32]}


def main(steps: str = "400") -> None:
    # SCN also sees proposals. From two rooms' true masks alone it learns their exact outlines, and
    # misnames proposals that differ by a few voxels.
    recipe = Recipe(
        preset="paper", steps=int(steps), batch=2, augmentation="none", optimiser="adam",
        schedule="one_cycle", learning_rate=0.01, weight_decay=0, class_balance=0,
        scoring_from=0.25, save_every=int(steps) // 16, validate_every=int(steps) // 4,
    )  # fmt: skip
    with TemporaryDirectory() as name:
        folder, history = Path(name), {}
        for seed, kind in enumerate(("bathroom", "office")):
            room = generate_room(seed, kind=kind, sensor="handheld", spacing=0.02)
            write_room(folder / f"{kind}.ply", room)
        rooms = find_rooms(folder)
        for line in Run([Stage(recipe, {"network": NARROW})], rooms, rooms, folder / "model")():
            print(line.split("  (")[0], flush=True)
            for pair in line.split("  (")[0].split("  ")[1:]:
                key, value = pair.split()
                history.setdefault(key, []).append(float(value))
    losses = [history[key] for key in ("seg", "reg", "dir", "obj_sem", "obj_iou")]
    if history["ap50"][-1] <= 90 or any(each[-1] >= each[0] for each in losses):
        sys.exit("failed: AP50 must end above 90, and every loss must fall")


if __name__ == "__main__":
    main(*sys.argv[1:])
