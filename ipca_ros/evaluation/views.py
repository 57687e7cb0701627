"""A room's pictures for the report: the five of PBNet's supplement, and the parts."""

import io

import numpy as np
from PIL import Image

from ipca_ros.basics.classes import STUFF
from ipca_ros.basics.palette import label_colours, object_colours
from ipca_ros.cloud import Room
from ipca_ros.evaluation.ap import cooccurrence, true_instances
from ipca_ros.evaluation.predictions import RoomPrediction
from ipca_ros.ops.pairs import second_of
from ipca_ros.viz.picture import cut_away, dot_size, own_colours
from ipca_ros.viz.render import View, render

_PIXELS, _POINTS, _YAW = 420, 500_000, 0.45


def _instances(
    room: Room, prediction: RoomPrediction, min_score: float
) -> tuple[np.ndarray, np.ndarray]:
    """[N] true and [N] predicted ids. An object that matches a true one has that one's id."""
    keys, truth = true_instances(room)
    truth = np.where((keys >= 0) & (second_of(keys) > 0), np.arange(len(keys)) + 1, 0)[truth]
    ids = np.zeros(max(prediction.scores, default=0) + 1, int)
    for number, hypotheses in prediction.scores.items():
        if any(score >= min_score and name not in STUFF for name, score in hypotheses):
            ids[number] = len(keys) + number
    ours, theirs, shared = cooccurrence(prediction.instance, truth)
    union = np.bincount(prediction.instance)[ours] + np.bincount(truth)[theirs] - shared
    same = (2 * shared > union) & (theirs > 0) & (ids[ours] > 0)
    ids[ours[same]] = theirs[same]
    return truth, ids[prediction.instance]


def room_views(room: Room, prediction: RoomPrediction, min_score: float) -> dict[str, bytes]:
    """WebP images by their titles. Objects under `min_score` are not drawn."""
    true, predicted = _instances(room, prediction, min_score)
    rows = np.flatnonzero(np.isfinite(room.cloud.xyz).all(1))[:: 1 + len(room.cloud) // _POINTS]
    xyz = room.cloud.xyz[rows] @ prediction.levelling.T
    # The model's labels say what is wall and ceiling, since a data set may leave those out.
    kept = (true[rows] > 0) | (predicted[rows] > 0)
    shown, floor = cut_away(xyz, prediction.label[rows], prediction.classes, kept, _YAW)
    rows, xyz = rows[shown], xyz[shown]
    view, dot = View.framing(xyz, _YAW, _PIXELS), dot_size(xyz)

    rgb = None if room.cloud.rgb is None else room.cloud.rgb[rows]
    panels = {
        "Input": own_colours(rgb, xyz[:, 2] - floor),
        "True classes": label_colours(room.label[rows], room.classes),
        "Predicted classes": label_colours(prediction.label[rows], prediction.classes),
        "Parts": object_colours(prediction.part[rows]),
        "True instances": object_colours(true[rows]),
        "Predicted instances": object_colours(predicted[rows]),
    }
    images = {}
    for title, pixels in zip(panels, render(xyz, panels.values(), view, dot), strict=True):
        Image.fromarray(pixels).save(buffer := io.BytesIO(), "webp", quality=60, method=2)
        images[title] = buffer.getvalue()
    return images
