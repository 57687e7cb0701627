"""A result as a PNG: the input beside its objects."""

import io
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from ipca_ros.classes import NO_LABEL
from ipca_ros.cloud import Segmentation
from ipca_ros.io.atomic import write_atomically
from ipca_ros.io.palette import object_colours
from ipca_ros.io.render import View, render

_PIXELS = 800
_HEADROOM = 1.9  # metres above the floor; what is higher would hide the room
_NAMED = 60  # objects


def _shown(result: Segmentation) -> np.ndarray:
    """[N] which points to draw."""
    xyz, label = result.cloud.xyz, result.label
    if (label == NO_LABEL).all():
        return np.isfinite(xyz).all(1)
    floor, ceiling = (
        label == result.classes.index(name)
        if name in result.classes
        else np.zeros(len(label), bool)
        for name in ("floor", "ceiling")
    )
    top = np.median(xyz[floor, 2]) + _HEADROOM if floor.any() else np.inf
    return (result.instance > 0) | ((label != NO_LABEL) & ~ceiling & (xyz[:, 2] < top))


def write_picture(path: str | Path, result: Segmentation) -> None:
    shown = _shown(result)
    xyz = result.cloud.xyz[shown].astype(np.float64)
    view = View.framing(xyz if len(xyz) else np.zeros((1, 3)), 0.5, _PIXELS)
    if result.cloud.rgb is not None:
        own = result.cloud.rgb[shown]
    else:
        own = colormaps["cividis"](
            (xyz[:, 2] - xyz[:, 2].min(initial=np.inf)) / _HEADROOM, bytes=True
        )[:, :3]

    figure = Figure(
        (2 * max(view.shape[1], 300) / 100, view.shape[0] / 100 + 0.5), 100, layout="constrained"
    )
    panels = {
        "input": own,
        f"{len(result.objects)} objects": object_colours(result.instance[shown]),
    }
    for axes, (title, colours) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        axes.imshow(render(xyz, colours, view))
        axes.set_title(title)
        axes.set_axis_off()
    for each in result.objects[:_NAMED]:
        column, row, _ = view.project(np.add(each.center, (0, 0, each.size[2] / 2)))
        plate = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 1}
        axes.text(
            column,
            row,
            each.label,
            ha="center",
            fontsize=9,
            bbox=plate,
            parse_math=False,
            clip_on=True,
        )
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", metadata={"Software": None})
    write_atomically(Path(path), buffer.getvalue())
