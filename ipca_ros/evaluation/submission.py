"""The files that ScanNet's instance benchmark takes."""

from pathlib import Path
from urllib.parse import quote

import numpy as np

from ipca_ros.basics.atomic import write_atomically
from ipca_ros.basics.classes import NYU40_IDS, SCANNET, STUFF
from ipca_ros.evaluation.ap import MIN_POINTS, in_classes
from ipca_ros.evaluation.predictions import RoomPrediction

IDS = {name: number for name, number in zip(SCANNET, NYU40_IDS, strict=True) if name not in STUFF}


def write_submission(folder: Path, scene: str, prediction: RoomPrediction) -> None:
    """`<scene>.txt`, and a mask for each of its lines. What the benchmark drops is left out."""
    lines: list[str] = []
    text = np.full((len(prediction.instance), 2), ord("\n"), np.uint8)
    for number, hypotheses in prediction.scores.items():
        mask = prediction.instance == number
        text[:, 0] = mask + ord("0")
        for name, score in (
            in_classes(hypotheses, SCANNET).items() if mask.sum() >= MIN_POINTS else ()
        ):
            if name in IDS:
                file = f"predicted_masks/{quote(scene)}_{len(lines):03d}.txt"  # with no spaces
                write_atomically(folder / file, text.tobytes())
                lines.append(f"{file} {IDS[name]} {score!r}\n")
    write_atomically(folder / f"{scene}.txt", "".join(lines).encode())
