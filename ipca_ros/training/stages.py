"""The model with which a stage starts."""

from dataclasses import replace

import torch

from ipca_ros.errors import InputError, blaming
from ipca_ros.method.architecture import PRESETS
from ipca_ros.method.model.file import check_tensors
from ipca_ros.method.model.ipca import IPCA
from ipca_ros.training.recipe import Stage
from ipca_ros.training.rooms import Census

_BY_CLASS = {"voxel_classes", "can", "scn", "iou_net"}


def starting_model(stage: Stage, before: IPCA | None, census: Census) -> IPCA:
    """`before` is the last stage's model or the one to start from. It is left as it is."""
    recipe = stage.recipe
    torch.manual_seed(recipe.seed)
    unfinished = before is not None and before.config.backbone_only
    preset = recipe.preset or ("paper" if unfinished else "" if before else "default")
    known = before.config.classes if before and (not preset or _BY_CLASS & {*recipe.take}) else ()
    if before and known:
        before = before.with_classes(census.classes)

    config = PRESETS[preset] if preset or not before else before.config
    if before and preset and "backbone" in recipe.take:
        old = before.config
        shape = {"widths": old.network.widths, "blocks": old.network.blocks}
        config = config.updated({"voxel": old.voxel, "inputs": old.inputs, "network": shape})
    stuff = [*(before.config if before and known else config).stuff]
    stuff += [name for name in census.without_instances if name not in (*known, *stuff)]
    classes = before.config.classes if before and known else census.classes
    with blaming("the recipe's model"):
        model = IPCA(replace(config, classes=classes, stuff=tuple(stuff)).updated(stage.model))

    theirs, ours = dict(before.named_children()) if before else {}, dict(model.named_children())
    taken = [] if not before else list(recipe.take) if preset else list(ours)
    for name in taken:
        with blaming(f"{name} cannot be taken from the model before"):
            if name not in theirs or name not in ours:
                raise InputError("one of the two has none")
            if unfinished and name not in ("backbone", "offsets"):
                raise InputError("only its backbone and offsets have been trained")
            check_tensors(theirs[name].state_dict(), ours[name].state_dict())
        ours[name].load_state_dict(theirs[name].state_dict())
    if before and known == classes[: len(known)] and known:
        model.class_radius, model.class_voxels = before.class_radius, before.class_voxels
    if untrained := [name for name in recipe.frozen if name in ours and name not in taken]:
        raise InputError(
            f"{untrained[0]} would be frozen at random weights: it must be taken from a model "
            "(--init, and `take` in the recipe)"
        )
    if ours.keys() <= {*recipe.frozen}:
        raise InputError("every module is frozen, so there is nothing to train")
    return model
