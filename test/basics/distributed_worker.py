"""Run under torchrun by test_team.py. The second worker's room is a bare floor."""

import sys
from pathlib import Path

import numpy as np
import torch
from helpers import patch

from ipca_ros.basics.classes import CLASSES
from ipca_ros.basics.distributed import ProcessGroup
from ipca_ros.cloud import Cloud, Room
from ipca_ros.method.model.file import load_model
from ipca_ros.method.pipeline import predict
from ipca_ros.synth.rooms import generate_room
from ipca_ros.training.data import make_batch
from ipca_ros.training.recipe import Recipe
from ipca_ros.training.trainer import Trainer


def update(pieces, processes, frozen):
    model = load_model()
    # Its own statistics would make a floor look like furniture, so the backbone's norms are fixed.
    for module in (model.backbone, model.ipn, model.can):
        module.train = lambda mode, module=module: module
    proposals = len(predict(model, pieces[0].scene).iou_logits) > 0
    before = torch.nn.utils.parameters_to_vector(model.parameters()).detach()
    trainer = Trainer(model, Recipe(frozen=frozen, learning_rate=1e-4, steps=10), processes)
    for _ in range(2):
        trainer.step(pieces, scoring=True)
    gradients = torch.cat([p.grad.flatten() for p in model.parameters() if p.grad is not None])
    changes = torch.nn.utils.parameters_to_vector(model.parameters()).detach() - before
    return {"proposals": proposals, "gradients": gradients, "changes": changes}


if __name__ == "__main__":
    floor = patch((0, 2), (0, 2), 0)
    rooms = [
        generate_room(0, kind="bathroom", spacing=0.04),
        Room(Cloud(floor), np.ones(len(floor), "u2"), np.zeros(len(floor), "u4"), CLASSES),
    ]
    batches = [make_batch([room], load_model().config) for room in rooms]
    cases = {"all": (), "criterion nets": ("backbone", "voxel_classes", "ipn", "can", "offsets")}
    with ProcessGroup.joined(torch.device("cpu")) as processes:
        for case, frozen in cases.items():
            found = {processes.rank: update(processes.share(batches), processes, frozen)}
            if processes.leads:
                found["alone"] = update(batches, ProcessGroup(), frozen)
            for who, values in found.items():
                torch.save(values, Path(sys.argv[1], f"{case} {who}"))
