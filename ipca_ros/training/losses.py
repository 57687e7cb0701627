"""The five losses of Eq. 9."""

import torch
from torch import Tensor
from torch.nn import functional

from ipca_ros.model.criterion import Cubes
from ipca_ros.model.ipca import IPCA
from ipca_ros.ops.segments import plurality, segment_max
from ipca_ros.pipeline import Prediction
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
    """[count] each proposal's greatest IoU with a true instance; both are [V], with -1 for none."""
    both = (proposal >= 0) & (instance >= 0)
    pairs, shared = torch.unique(proposal[both] << 32 | instance[both], return_counts=True)
    ours, theirs = pairs >> 32, pairs & 0xFFFFFFFF
    sizes = torch.bincount(proposal + 1)[ours + 1] + torch.bincount(instance + 1)[theirs + 1]
    return segment_max(shared / (sizes - shared), ours, count)


def criterion_losses(
    model: IPCA, prediction: Prediction, batch: Batch, scn_on_proposals: bool
) -> dict[str, Tensor]:
    """SCN's `obj_sem` and the IoU net's `obj_iou`."""

    def class_losses(logits: Tensor, mask: Tensor) -> Tensor:
        known = (mask >= 0) & (batch.label >= 0)
        label, _ = plurality(mask[known], batch.label[known], len(logits))
        return functional.cross_entropy(logits[label >= 0], label[label >= 0], reduction="none")

    semantic = prediction.iou_logits[:0]
    if batch.instances:
        cubes = Cubes.of(
            batch.instance, batch.instances, prediction.features, batch.scene, model.config.network
        )
        semantic = class_losses(model.scn(cubes), batch.instance)
    if scn_on_proposals:
        semantic = torch.cat([semantic, class_losses(prediction.class_logits, prediction.proposal)])

    ious = best_ious(prediction.proposal, len(prediction.iou_logits), batch.instance)
    ramp = (2 * ious - 0.5).clamp(0, 1)  # 0 at an IoU of 0.25, 1 at 0.75
    overlap = functional.binary_cross_entropy_with_logits(
        prediction.iou_logits, ramp, reduction="none"
    )
    return {"obj_sem": _mean(semantic), "obj_iou": _mean(overlap)}  # the second is Eq. 8
