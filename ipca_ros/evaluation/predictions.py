"""What a model makes of a labelled room: as a robot would get it, or as the papers take it."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from ipca_ros.basics.classes import NO_LABEL
from ipca_ros.cloud import Room
from ipca_ros.errors import InputError
from ipca_ros.evaluation.ap import Scores, scores_of
from ipca_ros.maps.directions import rotation_to
from ipca_ros.method.model.ipca import IPCA
from ipca_ros.method.pipeline import predict
from ipca_ros.method.scene import prepare
from ipca_ros.method.selection import select, settle_names
from ipca_ros.method.voxels import voxelise_cloud
from ipca_ros.objects.description import MIN_HYPOTHESIS
from ipca_ros.ops.grid import GridMaker, SparseGrid
from ipca_ros.segmenter import Segmenter


@dataclass(frozen=True, eq=False)
class RoomPrediction:
    instance: np.ndarray  # [N] ids; 0 is none
    scores: Scores
    label: np.ndarray  # [N] index into `classes`; NO_LABEL is none
    classes: tuple[str, ...]
    part: np.ndarray  # [N] from 1; 0 is none
    levelling: np.ndarray  # [3, 3] takes the room's points to metres with z up


def _of_points(values: Tensor, of_point: np.ndarray) -> np.ndarray:
    """[N] from [V], with -1 for a point that has no voxel."""
    return np.append(values.cpu().numpy().astype(np.int64), -1)[of_point]


@torch.inference_mode()
def predict_as_deployed(segmenter: Segmenter, room: Room) -> RoomPrediction:
    result, model = segmenter(room.cloud), segmenter.model
    levelling = rotation_to(result.up) * result.metres_per_unit
    part = np.zeros(len(room.cloud), int)
    if (result.label != NO_LABEL).any():  # a result has no parts, so they are made again
        with segmenter.engine.running(segmenter.settings.threads):
            voxels = voxelise_cloud(room.cloud, model.config.voxel, model.device, levelling)
            part = _of_points(prepare(voxels, model.config).part, voxels.of_point.cpu().numpy()) + 1
    return RoomPrediction(
        result.instance, scores_of(result), result.label, result.classes, part, levelling
    )


@torch.inference_mode()
def predict_whole(
    model: IPCA, room: Room, segments: bool, make_grid: GridMaker = SparseGrid
) -> RoomPrediction:
    """In one piece, with z up and nothing screened out. With `segments` its own are the parts."""
    voxels, classes = (
        voxelise_cloud(room.cloud, model.config.voxel, model.device),
        model.config.classes,
    )
    if not len(voxels.keys):
        raise InputError("it has no finite point")
    of_point, own = voxels.of_point.cpu().numpy(), None
    if segments and model.config.network.context:
        if room.segment is None:
            raise InputError("it has no segments of its own")
        own = voxels.of_voxels(room.segment)
        # Where segments meet in a voxel, a point takes the result of its own segment.
        numbers, member = np.unique(own.cpu().numpy(), return_index=True)
        place = np.searchsorted(numbers, room.segment).clip(max=len(numbers) - 1)
        astray = (_of_points(own, of_point) != room.segment) & (numbers[place] == room.segment)
        of_point = np.where(astray & (of_point >= 0), member[place], of_point)
    scene = prepare(voxels, model.config, segment=own)
    labels = select(model, scene, predict(model, scene, make_grid=make_grid))
    labels = replace(labels, scores=settle_names(labels.scores, model.config))
    scores = {
        number: [pair for pair in zip(classes, row, strict=True) if pair[1] >= MIN_HYPOTHESIS]
        for number, row in enumerate(labels.scores.tolist(), 1)
    }
    instance, label, part = (
        _of_points(each, of_point) for each in (labels.proposal, labels.label, scene.part)
    )
    # As in a result, an object's points have its class.
    of_objects = _of_points(labels.scores.argmax(1), instance)
    label = np.where(instance >= 0, of_objects, label).astype(np.uint16)
    return RoomPrediction(instance + 1, scores, label, classes, part + 1, np.eye(3))
