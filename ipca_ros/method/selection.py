"""From proposals to scored objects that share no voxel."""

import math

import torch
from torch import Tensor

from ipca_ros.basics.classes import OBJECT
from ipca_ros.method.architecture import ModelConfig
from ipca_ros.method.grouping import cluster_of_parts, overlaps
from ipca_ros.method.model.ipca import IPCA
from ipca_ros.method.results import Labels, Prediction
from ipca_ros.method.scene import Scene
from ipca_ros.ops.segments import renumber, segment_mean

_DUPLICATE = 0.3  # PointGroup's IoU for non-maximum suppression
# On real maps the network doubts large things too much, and specks too little. So the log odds of
# being an object move with the logarithm of its voxels over this usual number.
_SIZE_WEIGHT, _USUAL_SIZE = 0.8, 80
# It is also too sure, since it has seen no real clutter. The log odds are drawn by this factor
# towards those of the default `min_score`, so that a score of 0.8 is right four times in five.
_TRUST, _PIVOT = 0.4, math.log(0.4 / 0.6)


def proposal_scores(model: IPCA, scene: Scene, prediction: Prediction) -> Tensor:
    """[L, classes]: class score times IoU score, and zero for classes that form no objects."""
    sets, rows = torch.nonzero(prediction.proposal >= 0).T
    of_parts = prediction.part_logits.softmax(1).index_select(0, scene.part.take(rows))
    of_parts = segment_mean(of_parts, prediction.proposal[sets, rows], len(prediction.iou_logits))
    wanted = of_parts.new_tensor(model.config.forms_objects)
    if len(prediction.class_logits):
        weight = model.config.network.part_class_weight
        classes = prediction.class_logits.softmax(1).lerp(of_parts, weight)
    else:
        classes = torch.nn.functional.one_hot((of_parts * wanted).argmax(1), len(wanted))
    return classes * prediction.iou_logits.sigmoid()[:, None] * wanted


def suppress_duplicates(sets: Tensor, score: Tensor) -> Tensor:
    """[V] proposals from [2, V], by their [L] scores. What survivors share goes to the better."""
    rank = score.argsort(descending=True, stable=True).argsort()
    first, second, ious = overlaps(sets[0], sets[1])
    rivals = torch.stack([rank[first], rank[second]], 1)[ious > _DUPLICATE].sort(1).values
    kept = [True] * len(score)  # by rank
    for better, worse in sorted(rivals.tolist()):
        kept[worse] = kept[worse] and not kept[better]
    last = len(score)
    rank = torch.where(rank.new_tensor(kept).bool()[rank], rank, last)
    best, which = torch.cat([rank, rank.new_tensor([last])])[sets].min(0)
    return torch.where(best < last, sets.gather(0, which[None])[0], -1)


def select(model: IPCA, scene: Scene, prediction: Prediction) -> Labels:
    """Where a model has the class `object`, that column is the score of being any object at all."""
    config, scores = model.config.grouping, proposal_scores(model, scene, prediction)
    proposal = prediction.proposal[0]
    if config.dual_set:
        proposal = suppress_duplicates(prediction.proposal, scores.amax(1))
    if config.parts_join == "after":
        joined = cluster_of_parts(proposal, scene.part, scene.parts, config.part_share)
        proposal = torch.where(joined >= 0, joined, proposal)
    sizes = torch.bincount(proposal + 1, minlength=len(scores) + 1)[1:]
    if len(prediction.object_logits) and OBJECT in model.config.classes:
        logits = prediction.object_logits + _SIZE_WEIGHT * (sizes / _USUAL_SIZE).log()
        logits = _PIVOT + _TRUST * (logits - _PIVOT)
        scores[:, model.config.classes.index(OBJECT)] = logits.sigmoid().maximum(scores.sum(1))
    kept = (sizes >= config.min_voxels) & (scores.amax(1) >= config.min_score)
    label = prediction.part_logits.argmax(1).short().index_select(0, scene.part)
    return Labels(renumber(proposal, kept)[0].int(), label, scores[kept])


def settle_names(scores: Tensor, config: ModelConfig) -> Tensor:
    """[L, classes] scores whose best is the label: a name if one is sure enough, else `object`."""
    if OBJECT not in config.classes or not config.network.joint_criterion:
        return scores
    column = config.classes.index(OBJECT)
    named = scores.index_fill(1, torch.tensor(column, device=scores.device), 0)
    sure = named.amax(1, keepdim=True) >= config.grouping.min_name_score
    return torch.where(sure, named, scores)
