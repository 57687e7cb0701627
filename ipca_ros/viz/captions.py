"""Boxes and captions over a picture, only where their objects are in sight."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from scipy import ndimage

from ipca_ros.basics.classes import OBJECT
from ipca_ros.basics.palette import object_colours
from ipca_ros.cloud import Instance
from ipca_ros.viz.boxes import box_edges
from ipca_ros.viz.render import View

DPI = 100

_FONT = FontProperties(size=8)
_LINE = 14  # pixels; the height of a caption's plate
_PIECES = 24  # of each edge, which are drawn or hidden one by one
_SUNK = 0.15  # metres; an edge that is no deeper in a surface lies on it
_SHADE = 0.6  # darker than its object, so that a box shows against it
_MOST = 80  # captions; more would bury the picture of a building
_TRIED = 40  # places for a caption


def caption(each: Instance) -> str:
    """A thing with no class has only its id and score, which saves room for the others."""
    name = each.name or ("" if each.label == OBJECT else each.label)
    return " ".join(f"#{each.id} {name} {each.score:.2f}".split())


def draw_boxes(axes: Axes, objects: Sequence[Instance], view: View, depths: np.ndarray) -> None:
    """`depths`, [rows, columns] in pixels, are those of what the picture shows."""
    along = np.linspace(0, 1, _PIECES + 1)[:, None]
    for each in objects:
        ends = view.project(box_edges(each.center, each.size, each.orientation))
        knots = ends[:, :1] + along * (ends[:, 1:] - ends[:, :1])
        pieces = np.stack([knots[:, :-1], knots[:, 1:]], 2).reshape(-1, 2, 3)
        column, row, depth = pieces.mean(1).T
        surface = ndimage.map_coordinates(depths, [row, column], order=0, mode="nearest")
        in_sight = pieces[depth < surface + _SUNK * view.scale, :, :2]
        colour = _SHADE * object_colours(np.array([each.id])) / 255
        axes.add_collection(
            LineCollection(list(in_sight), colors=colour, linewidths=0.8), autolim=False
        )


def place_captions(objects: Sequence[Instance], ids: np.ndarray) -> dict[int, tuple[int, int, str]]:
    """By id, the column, row and text of a caption that is centred on its own object.

    `ids`, [rows, columns], has the object that each pixel shows. Captions never overlap: where the
    whole finds no room the id stands alone, and where that finds none it is left out.
    """
    pixels = ndimage.value_indices(ids)
    taken: np.ndarray = np.zeros(ids.shape, bool)
    placed: dict[int, tuple[int, int, str]] = {}
    for each in sorted(objects, key=lambda each: each.label == OBJECT and not each.name):
        if each.id not in pixels or len(placed) == _MOST:
            continue
        own = np.transpose(pixels[each.id])
        from_middle = own[np.linalg.norm(own - own.mean(0), axis=1).argsort()]
        places = from_middle[:: 1 + len(own) // _TRIED].tolist()
        for text in (caption(each), f"#{each.id}"):
            points, _, _ = text_to_path.get_text_width_height_descent(text, _FONT, ismath=False)
            half = round(points * DPI / 72 / 2) + 3
            free = (place for place in places if not taken[_plate(place, half)].any())
            if place := next(free, None):
                taken[_plate(place, half)] = True
                placed[each.id] = place[1], place[0], text
                break
    return placed


def _plate(place: Sequence[int], half_width: int) -> tuple[slice, slice]:
    row, column = place
    rows = slice(max(row - _LINE // 2, 0), row + _LINE // 2 + 1)
    return rows, slice(max(column - half_width, 0), column + half_width + 1)


def draw_captions(axes: Axes, placed: dict[int, tuple[int, int, str]]) -> None:
    plate = {"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 1}
    for column, row, text in placed.values():
        # Names come from users, so neither mathtext nor TeX may read them.
        axes.text(
            column, row, text, ha="center", va="center", fontproperties=_FONT, bbox=plate,
            parse_math=False, usetex=False,
        )  # fmt: skip
