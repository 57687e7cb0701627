"""From proposals to scored objects that share no voxel."""

import torch
from torch import Tensor

from ipca_ros.method.grouping import cluster_of_parts, overlaps
from ipca_ros.method.model.ipca import IPCA
from ipca_ros.method.pipeline import Prediction
from ipca_ros.method.scene import Scene
from ipca_ros.ops.segments import renumber, segment_mean

_DUPLICATE = 0.3  # PointGroup's IoU for non-maximum suppression


def proposal_scores(model: IPCA, scene: Scene, prediction: Prediction) -> Tensor:
    """[L, classes]: class score times IoU score, and zero for classes that form no objects."""
    sets, rows = torch.nonzero(prediction.proposal >= 0).T
    of_parts = prediction.part_logits.softmax(1)[scene.part[rows]]
    of_parts = segment_mean(of_parts, prediction.proposal[sets, rows], len(prediction.iou_logits))
    wanted = of_parts.new_tensor(model.config.forms_objects)
    if model.scn:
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


def select(model: IPCA, scene: Scene, prediction: Prediction) -> tuple[Tensor, Tensor]:
    """[V] objects, with -1 for none, and their [L, classes] scores."""
    config, scores = model.config.grouping, proposal_scores(model, scene, prediction)
    proposal, best = prediction.proposal[0], scores.amax(1)
    if config.dual_set:
        proposal = suppress_duplicates(prediction.proposal, best)
    if config.parts_join == "after":
        joined = cluster_of_parts(proposal, scene.part, scene.parts, config.part_share)
        proposal = torch.where(joined >= 0, joined, proposal)
    sizes = torch.bincount(proposal + 1, minlength=len(scores) + 1)[1:]
    kept = (sizes >= config.min_voxels) & (best >= config.min_score)
    return renumber(proposal, kept)[0], scores[kept]
