"""The five losses of Eq. 9, and those of the pair net and the joint criterion."""

import torch
from torch import Tensor
from torch.nn import functional

from ipca_ros.method.grouping import overlaps
from ipca_ros.method.linking import Links
from ipca_ros.method.model.criterion import Cubes
from ipca_ros.method.model.ipca import IPCA
from ipca_ros.method.results import Prediction
from ipca_ros.ops.segments import plurality, segment_max, segment_mean
from ipca_ros.training.data import Batch

_LINK_WEIGHT = 2.0  # Most pairs are easy, which leaves this loss small beside the others.
_FOUND = 0.25  # IoU from which a proposal counts as an object, as in AP25


def _mean(values: Tensor) -> Tensor:
    """Zero, where a batch has nothing of the kind."""
    return values.sum() / max(len(values), 1)


def _link_loss(links: Links, batch: Batch) -> Tensor:
    """Each part stands for the instance that has most of it."""
    parts = batch.scene.parts
    instance = plurality(batch.scene.part, batch.instance + 1, parts)[0][links.pairs]
    label = plurality(batch.scene.part, batch.label + 1, parts)[0][links.pairs]
    # Two parts of a wall are neither one object nor two.
    weights = links.weights * ((instance > 0).any(0) & (label > 0).all(0))
    same = (instance[0] == instance[1]).float()
    losses = functional.binary_cross_entropy_with_logits(links.logits, same, reduction="none")
    return _LINK_WEIGHT * (weights * losses).sum() / weights.sum().clamp(min=1)


def branch_losses(prediction: Prediction, batch: Batch, class_weights: Tensor) -> dict[str, Tensor]:
    """The parts' `seg`, the offsets' `reg` and `dir`, and the pair net's `link`."""
    weights = class_weights[batch.label] * (batch.label >= 0)
    label, total = batch.label.clamp(min=0), weights.sum().clamp(min=1e-6)
    # Each voxel counts, so large parts weigh more.
    logs = prediction.part_logits.log_softmax(1)
    right = logs.flatten().index_select(0, batch.scene.part * logs.shape[1] + label)
    if prediction.voxel_logits is not None:
        right = right - functional.cross_entropy(prediction.voxel_logits, label, reduction="none")

    rows = torch.nonzero(batch.instance >= 0)[:, 0]
    offsets, wanted = prediction.offsets.index_select(0, rows), batch.to_centres()[rows]
    losses = {
        "seg": -(weights * right).sum() / total,
        "reg": _mean((offsets - wanted).abs().sum(1)),  # Eq. 5
        # Eq. 6 prints the cosine without the minus that makes it a loss.
        "dir": _mean(-functional.cosine_similarity(offsets, wanted, eps=1e-3)),
    }
    if prediction.links:
        losses["link"] = _link_loss(prediction.links, batch)
    return losses


def best_ious(proposal: Tensor, count: int, instance: Tensor) -> Tensor:
    """[count] the greatest IoU of each of [S, V] proposals with a true [V] instance."""
    pairs = [overlaps(each, instance) for each in proposal]
    ours, _, ious = map(torch.cat, zip(*pairs, strict=True))
    return segment_max(ious, ours, count)


def criterion_losses(
    model: IPCA, prediction: Prediction, batch: Batch, scn_on_proposals: bool
) -> dict[str, Tensor]:
    """SCN's `obj_sem`, the IoU net's `obj_iou`, and a joint criterion's `obj_any`."""

    def class_losses(logits: Tensor, mask: Tensor) -> Tensor:
        known = (mask >= 0) & (batch.label >= 0)
        label, _ = plurality(mask[known], batch.label.expand_as(mask)[known], len(logits))
        return functional.cross_entropy(logits[label >= 0], label[label >= 0], reduction="none")

    semantic, truth = prediction.iou_logits[:0], batch.instance[None]
    if model.scn and batch.instances:
        cubes = Cubes.of(
            truth, batch.instances, prediction.features, batch.scene, model.config.network
        )
        semantic = class_losses(model.scn(cubes), truth)
    if len(prediction.class_logits) and (scn_on_proposals or not model.scn):
        semantic = torch.cat([semantic, class_losses(prediction.class_logits, prediction.proposal)])

    ious = best_ious(prediction.proposal, len(prediction.iou_logits), batch.instance)
    ramp = (2 * ious - 0.5).clamp(0, 1)  # 0 at an IoU of 0.25, 1 at 0.75
    overlap = functional.binary_cross_entropy_with_logits(
        prediction.iou_logits, ramp, reduction="none"
    )
    losses = {"obj_sem": _mean(semantic)} if model.config.network.scn else {}
    losses["obj_iou"] = _mean(overlap)  # Eq. 8
    if model.config.network.joint_criterion:
        found = functional.binary_cross_entropy_with_logits(
            prediction.object_logits, (ious > _FOUND).float(), reduction="none"
        )
        # A user labels the things that matter to them. The rest may well be objects too.
        sets, rows = torch.nonzero(prediction.proposal >= 0).T
        known = (batch.label[rows, None] >= 0).float()
        labelled = segment_mean(known, prediction.proposal[sets, rows], len(ious))[:, 0] > 0.5
        losses["obj_iou"], losses["obj_any"] = _mean(overlap[labelled]), _mean(found[labelled])
    return losses
