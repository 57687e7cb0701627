"""The five losses of Eq. 9."""

import torch
from torch import Tensor
from torch.nn import functional

from ipca_ros.method.grouping import overlaps
from ipca_ros.method.model.criterion import Cubes
from ipca_ros.method.model.ipca import IPCA
from ipca_ros.method.pipeline import Prediction
from ipca_ros.ops.segments import plurality, segment_max
from ipca_ros.training.data import Batch


def _mean(values: Tensor) -> Tensor:
    """Zero, where a batch has nothing of the kind."""
    return values.sum() / max(len(values), 1)


def branch_losses(prediction: Prediction, batch: Batch, class_weights: Tensor) -> dict[str, Tensor]:
    """The semantic branch's `seg`, and the offset branch's `reg` and `dir`."""
    weights = class_weights[batch.label] * (batch.label >= 0)
    label, total = batch.label.clamp(min=0), weights.sum().clamp(min=1e-6)
    # Each voxel counts, so large parts weigh more.
    logs = prediction.part_logits.log_softmax(1)
    right = logs.flatten().index_select(0, batch.scene.part * logs.shape[1] + label)
    if prediction.voxel_logits is not None:
        right = right - functional.cross_entropy(prediction.voxel_logits, label, reduction="none")

    rows = torch.nonzero(batch.instance >= 0)[:, 0]
    offsets, wanted = prediction.offsets.index_select(0, rows), batch.to_centres()[rows]
    return {
        "seg": -(weights * right).sum() / total,
        "reg": _mean((offsets - wanted).abs().sum(1)),  # Eq. 5
        # Eq. 6 prints the cosine without the minus that makes it a loss.
        "dir": _mean(-functional.cosine_similarity(offsets, wanted, eps=1e-3)),
    }


def best_ious(proposal: Tensor, count: int, instance: Tensor) -> Tensor:
    """[count] the greatest IoU of each of [S, V] proposals with a true [V] instance."""
    pairs = [overlaps(each, instance) for each in proposal]
    ours, _, ious = map(torch.cat, zip(*pairs, strict=True))
    return segment_max(ious, ours, count)


def criterion_losses(
    model: IPCA, prediction: Prediction, batch: Batch, scn_on_proposals: bool
) -> dict[str, Tensor]:
    """SCN's `obj_sem` and the IoU net's `obj_iou`."""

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
    if model.scn and scn_on_proposals:
        semantic = torch.cat([semantic, class_losses(prediction.class_logits, prediction.proposal)])

    ious = best_ious(prediction.proposal, len(prediction.iou_logits), batch.instance)
    ramp = (2 * ious - 0.5).clamp(0, 1)  # 0 at an IoU of 0.25, 1 at 0.75
    overlap = functional.binary_cross_entropy_with_logits(
        prediction.iou_logits, ramp, reduction="none"
    )
    of_scn = {"obj_sem": _mean(semantic)} if model.scn else {}
    return of_scn | {"obj_iou": _mean(overlap)}  # Eq. 8
