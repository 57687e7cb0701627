"""A result as a PNG: the input beside its objects."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from ipca_ros.basics.atomic import write_atomically
from ipca_ros.basics.classes import NO_LABEL, OBJECT
from ipca_ros.basics.palette import object_colours
from ipca_ros.cloud import Cloud, Segmentation
from ipca_ros.maps.directions import rotation_to
from ipca_ros.viz.render import View, render

_PIXELS, _POINTS = 800, 2_000_000
_HEADROOM = 1.9  # metres above the floor; what is higher would hide the room
_PARAPET = 0.5  # metres left standing of the walls nearest the camera
_NAMED = 60  # objects


def _yaw(result: Segmentation) -> float:
    """A little askew to the way in which the furniture stands."""
    square = sum(
        each.points * complex(each.orientation[3], each.orientation[2]) ** 8
        for each in result.objects
    )
    return 0.45 - float(np.angle(square)) / 4


def cut_away(
    xyz: np.ndarray, label: np.ndarray, classes: tuple[str, ...], kept: np.ndarray, yaw: float
) -> tuple[np.ndarray, float]:
    """[N] which of the level points to draw, the [N] `kept` among them; and the floor's height."""
    wall, floor, ceiling = (
        label == (classes.index(name) if name in classes else np.int32(-1))
        for name in ("wall", "floor", "ceiling")
    )
    if not floor.any():
        finite = np.isfinite(xyz).all(1)
        return finite, float(np.quantile(xyz[finite, 2], 0.01)) if finite.any() else 0
    level = float(np.median(xyz[floor, 2]))
    away = xyz[:, 0] * np.sin(yaw) + xyz[:, 1] * np.cos(yaw)
    top = level + np.where(wall & (away < np.median(away[floor])), _PARAPET, _HEADROOM)
    return kept | ((label != NO_LABEL) & ~ceiling & (xyz[:, 2] < top)), level


def dot_size(xyz: np.ndarray) -> float:
    """Metres; wide enough that most surfaces look closed."""
    if len(xyz) < 10:
        return 0.05
    distances, _ = KDTree(xyz, balanced_tree=False).query(xyz[:: 1 + len(xyz) // 1000], [6])
    return float(np.clip(np.quantile(distances, 0.8), 0.03, 0.08))


def own_colours(rgb: np.ndarray | None, heights: np.ndarray) -> np.ndarray:
    """[N, 3] uint8. A cloud with no colour is coloured by its [N] metres above the floor."""
    if rgb is not None:
        return rgb
    return colormaps["viridis"](0.25 + 0.75 * heights / _HEADROOM, bytes=True)[:, :3]


def _level(result: Segmentation) -> Segmentation:
    """With z up, in metres, and with no more points than a picture can show."""
    turn, some = (
        Rotation.from_matrix(rotation_to(result.up)),
        slice(None, None, 1 + len(result.cloud) // _POINTS),
    )
    xyz = result.cloud.xyz[some] @ (turn.as_matrix().T * result.metres_per_unit)
    cloud = Cloud(xyz, None if result.cloud.rgb is None else result.cloud.rgb[some])
    objects = tuple(
        replace(
            each,
            center=tuple(turn.apply(each.center)),
            orientation=tuple((turn * Rotation.from_quat(each.orientation)).as_quat()),
        )
        for each in result.objects
    )
    instance, label = result.instance[some], result.label[some]
    return replace(result, cloud=cloud, objects=objects, instance=instance, label=label)


def write_picture(path: str | Path, result: Segmentation) -> None:
    result = _level(result)
    yaw = _yaw(result)
    # A nameless object may be a duct or a beam, so those too are cut away where they hide the room.
    named = [each for each in result.objects if each.label != OBJECT]
    shown, level = cut_away(
        result.cloud.xyz,
        result.label,
        result.classes,
        np.isin(result.instance, [o.id for o in named]),
        yaw,
    )
    xyz = result.cloud.xyz[shown].astype(np.float64)
    view, dot = View.framing(xyz, yaw, _PIXELS), dot_size(xyz)
    rgb = None if result.cloud.rgb is None else result.cloud.rgb[shown]

    inches = 2 * max(view.shape[1], 300) / 100, view.shape[0] / 100 + 0.5
    figure = Figure(inches, dpi=100, layout="constrained")
    panels = {
        "input": own_colours(rgb, xyz[:, 2] - level),
        f"{len(result.objects)} objects; those with no name are only coloured": object_colours(
            result.instance[shown]
        ),
    }
    images = render(xyz, panels.values(), view, dot)
    for axes, title, image in zip(figure.subplots(1, 2), panels, images, strict=True):
        axes.imshow(image)
        axes.set_title(title)
        axes.set_axis_off()
    plate = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 1}
    style = {"ha": "center", "fontsize": 9, "bbox": plate, "parse_math": False, "clip_on": True}
    for each in named[:_NAMED]:
        column, row, _ = view.project(np.add(each.center, (0, 0, each.size[2] / 2)))
        axes.text(column, row, each.label, **style)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", metadata={"Software": None})
    write_atomically(Path(path), buffer.getvalue())
