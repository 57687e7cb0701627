"""The figures of docs/model.md: accuracy by kind of input, precision by score, and the ablation.

python -m benchmarks.accuracy ROOMS [MODEL]
"""

import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from harness.compare import agreement
from ipca_ros import Cloud, Segmenter
from ipca_ros.basics.classes import STUFF
from ipca_ros.cloud import Room
from ipca_ros.datasets.catalogue import find_rooms
from ipca_ros.evaluation.ap import MIN_POINTS, Evaluator
from ipca_ros.method.model.criterion import Cubes
from ipca_ros.method.model.ipca import IPCA
from ipca_ros.method.pipeline import predict, propose
from ipca_ros.method.scene import prepare
from ipca_ros.method.voxels import voxelise_cloud
from ipca_ros.objects.description import MIN_HYPOTHESIS
from ipca_ros.ops.segments import segment_mean

# Each point stands at its cell's centre, so it takes its cell's label.
INPUTS: dict[str, Callable[[Cloud], Cloud]] = {
    "as given": lambda cloud: cloud,
    "no colour": lambda cloud: Cloud(cloud.xyz),
    "5 cm cell centres, no colour": lambda cloud: Cloud((np.floor(cloud.xyz / 0.05) + 0.5) * 0.05),
}

TURNS = {
    "y up": Rotation.from_euler("x", -90, degrees=True),
    "upside down": Rotation.from_euler("x", 180, degrees=True),
    "pitched 37°": Rotation.from_euler("y", 37, degrees=True),
    "about all three axes": Rotation.from_euler("zyx", [40, 110, 20], degrees=True),
}


def row(name: str, evaluator: Evaluator) -> None:
    print(f"| {name} | " + " | ".join(f"{x:.1f}" for x in evaluator.means().values()) + " |")


def by_input(segmenter: Segmenter, rooms: list[Room]) -> None:
    for name, change in INPUTS.items():
        evaluator = Evaluator()
        for room in rooms:
            evaluator.add_result(room, segmenter(change(room.cloud)))
        row(name, evaluator)


def by_score(segmenter: Segmenter, rooms: list[Room]) -> None:
    """An object is right if it is the first of its class with IoU above 0.25 on a true instance.

    Every other object is wrong, even one on points that have no label.
    """
    outcomes, wanted = [], 0  # score, right, and right on an instance large enough to be wanted
    for room in rooms:
        found = segmenter(room.cloud)
        ids, first, truth, sizes = np.unique(room.instance, True, True, True)
        names = np.array([*room.classes, STUFF[0]])[room.label[first].clip(max=len(room.classes))]
        names[ids == 0] = STUFF[0]
        wanted += (~np.isin(names, STUFF) & (sizes >= MIN_POINTS)).sum()
        for each in found.objects:
            shared = np.bincount(truth[found.instance == each.id], minlength=len(ids))
            ious = shared / (sizes + each.points - shared) * (names == each.label)
            best, right = ious.argmax(), ious.max() > 0.25
            outcomes.append((each.score, right, right and sizes[best] >= MIN_POINTS))
            if right:
                names[best] = STUFF[0]
    scores, right, recalled = np.array(outcomes).T
    for least in (0.2, 0.3, 0.4, 0.5, 0.6, 0.7):
        kept = scores >= least
        precision, recall = right[kept].sum() / max(kept.sum(), 1), recalled[kept].sum() / wanted
        print(f"| {least} | {kept.sum()} | {precision:.0%} | {recall:.0%} |")


@torch.inference_mode()
def ablated(model: IPCA, rooms: list[Room], parts: bool, scn: bool, voting: bool) -> Evaluator:
    """Modules are switched off in the one trained model. The IoU net always ranks."""
    config, evaluator = model.config, Evaluator()
    model.config = replace(config, grouping=replace(config.grouping, voting=voting))
    for room in rooms:
        voxels = voxelise_cloud(room.cloud, config.voxel)
        scene = prepare(voxels, config)
        seen = predict(model, scene, proposing=False)
        logits = seen.part_logits[scene.part]
        if not parts:
            logits, scene = seen.voxel_logits, replace(scene, part=torch.arange(len(logits)))
        proposal, count = propose(model, scene, logits.argmax(1), seen.offsets)
        cubes = Cubes.of(proposal, count, seen.features, scene, config.network)
        classes = segment_mean(logits.softmax(1), proposal[0] + 1, count + 1)[1:]
        if scn:
            classes = model.scn(cubes).softmax(1).lerp(classes, config.network.part_class_weight)
        scores = {
            number: [
                pair for pair in zip(config.classes, each, strict=True) if pair[1] >= MIN_HYPOTHESIS
            ]
            for number, each in enumerate((classes * model.iou_net(cubes).sigmoid()).tolist(), 1)
        }
        evaluator.add(room, proposal[0, voxels.of_point].numpy() + 1, scores)
    model.config = config
    return evaluator


def by_turn(segmenter: Segmenter, rooms: list[Room]) -> None:
    level = [segmenter(room.cloud) for room in rooms]
    for name, turn in TURNS.items():
        turned = (Cloud(turn.apply(each.cloud.xyz), each.cloud.rgb) for each in level)
        scores = [agreement(a, segmenter(b)) for a, b in zip(level, turned, strict=True)]
        mean = np.average(scores, weights=[len(each.objects) for each in level])
        print(f"| {name} | {mean:.2f} | {sum(score >= 0.75 for score in scores)} of {len(rooms)} |")


def main(data: str, model: str | None = None) -> None:
    segmenter = Segmenter.load(model, "cpu", min_score=0)
    rooms = [source.read() for source in find_rooms(Path(data))]
    print("| Input | AP | AP50 | AP25 |")
    by_input(segmenter, rooms)
    print("\n| min_score | Objects | Right | Recall |")
    by_score(segmenter, rooms)
    print("\n| Turn | F1 to the level room's objects | Rooms with 0.75 or more |")
    by_turn(Segmenter.load(model, "cpu"), rooms)
    print("\n| Modules | AP | AP50 | AP25 |")
    row("per-voxel baseline", ablated(segmenter.model, rooms, False, False, False))
    row("baseline with voting alone", ablated(segmenter.model, rooms, False, False, True))
    row("+ parts and context", ablated(segmenter.model, rooms, True, False, False))
    row("+ SCN", ablated(segmenter.model, rooms, True, True, False))
    row("+ PBNet's voting", ablated(segmenter.model, rooms, True, True, True))


if __name__ == "__main__":
    main(*sys.argv[1:])
