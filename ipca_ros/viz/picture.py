"""A result as a PNG: the input beside its objects."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from scipy.ndimage import map_coordinates
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from ipca_ros.basics.atomic import write_atomically
from ipca_ros.basics.classes import NO_LABEL, OBJECT
from ipca_ros.basics.palette import object_colours
from ipca_ros.cloud import Cloud, Segmentation
from ipca_ros.maps.directions import rotation_to
from ipca_ros.viz.captions import DPI, draw_boxes, draw_captions, place_captions
from ipca_ros.viz.faces import sample_faces
from ipca_ros.viz.render import View, nearest_points, render

_PIXELS, _POINTS = 900, 2_000_000
_HEADROOM = 1.9  # metres above the floor; what is higher would hide the room
_PARAPET = 0.5  # metres left standing of the walls nearest the camera
_CLEARANCE = 0.4  # metres; what is less far before an object is the wall that it is set in
_TALL = 1.5  # metres; a nameless thing of this height is cut down as a wall is
_COLUMN = 0.25  # metres across the columns in which walls are cut down
_LEAST_PANEL, _TITLE = 450, 50  # pixels that the titles need, across and down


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


def _in_the_way(xyz: np.ndarray, is_object: np.ndarray, view: View, dot: float) -> np.ndarray:
    """[N] which of the level points are not objects' own, and in a column that hides those."""
    _, depths = nearest_points(xyz[is_object], view, dot)
    column, row, depth = view.project(xyz).T
    behind = map_coordinates(depths, [row, column], order=0, cval=np.inf)
    hides = ~is_object & np.isfinite(behind) & (behind - depth > _CLEARANCE * view.scale)
    # Whole columns go, which leaves a low wall and not one with holes.
    square_x, square_y = np.floor(xyz[:, :2] / _COLUMN).T
    squares = square_x + 1j * square_y
    return ~is_object & np.isin(squares, np.unique(squares[hides]))


def draw_picture(result: Segmentation) -> Figure:
    """The input on the left, and on the right the objects with their boxes, ids and scores."""
    result = _level(sample_faces(result, _POINTS // 2))
    yaw = _yaw(result)
    # A nameless object may be a duct or a beam, so those too are cut away where they hide the room.
    named = np.isin(result.instance, [each.id for each in result.objects if each.label != OBJECT])
    kept, level = cut_away(result.cloud.xyz, result.label, result.classes, named, yaw)
    shown = np.flatnonzero(kept)
    xyz = result.cloud.xyz[shown].astype(np.float64)
    view, dot = View.framing(xyz, yaw, _PIXELS), dot_size(xyz)
    is_low = xyz[:, 2] < level + _PARAPET
    spared = [each.id for each in result.objects if each.label != OBJECT or each.size[2] < _TALL]
    clear = is_low | ~_in_the_way(xyz, np.isin(result.instance[shown], spared), view, dot)
    shown, xyz = shown[clear], xyz[clear]

    rgb = None if result.cloud.rgb is None else result.cloud.rgb[shown]
    colourings = own_colours(rgb, xyz[:, 2] - level), object_colours(result.instance[shown])
    points, depths = nearest_points(xyz, view, dot)
    captions = place_captions(result.objects, np.append(result.instance[shown], 0)[points])
    summary = f"{len(result.objects)} objects: id, class if it is known, and score"
    if missing := len(result.objects) - len(captions):
        summary += f"\n{missing} out of sight, or with no room for a caption"

    # One pixel of the figure for each of the images, so that the captions fit as they were placed.
    rows, columns = view.shape
    width, height = 2 * max(columns, _LEAST_PANEL), rows + _TITLE
    figure = Figure((width / DPI, height / DPI), dpi=DPI)
    panels = zip((0.25, 0.75), ("input", summary), render(xyz, colourings, view, dot), strict=True)
    for middle, title, image in panels:
        axes = figure.add_axes((middle - columns / width / 2, 0, columns / width, rows / height))
        axes.imshow(image)
        axes.set_title(title)
        axes.set_axis_off()
    draw_boxes(axes, [each for each in result.objects if each.id in captions], view, depths)
    draw_captions(axes, captions)
    return figure


def write_picture(path: str | Path, result: Segmentation) -> None:
    buffer = io.BytesIO()
    draw_picture(result).savefig(buffer, format="png", metadata={"Software": None})
    write_atomically(Path(path), buffer.getvalue())
