"""A labelled cloud and its objects in an Open3D window."""

import json
import os
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ipca_ros.basics.palette import label_colours, object_colours
from ipca_ros.cloud import Room
from ipca_ros.errors import InputError, blaming, decoding
from ipca_ros.io.rooms import read_room
from ipca_ros.viz.picture import own_colours

KEYS = "O colours by object, C by class, I shows the input's colours, T the ceiling; Q closes"
_BOX_SHADE = 0.65  # darker than its object, so that a box shows against it


def colourings(
    room: Room, up: Sequence[float] = (0, 0, 1), metres_per_unit: float = 1
) -> dict[str, np.ndarray]:
    """[N, 3] uint8 for each key, as in pictures and reports."""
    heights = room.cloud.xyz @ np.multiply(up, metres_per_unit)
    finite = heights[np.isfinite(heights)]
    floor = np.quantile(finite, 0.01) if len(finite) else 0  # a few strays may lie under it
    return {
        "O": object_colours(room.instance),
        "C": label_colours(room.label, room.classes),
        "I": own_colours(room.cloud.rgb, heights - floor),
    }


def read_result(path: Path) -> tuple[Room, dict[str, Any]]:
    """From either of a result's two files. A labelled room has no JSON, and so no boxes."""
    room = read_room(path.with_suffix(".ply") if path.suffix.lower() == ".json" else path)
    document = {"objects": [], "up": [0, 0, 1], "metres_per_unit": 1.0}
    if (listed := path.with_suffix(".json")).is_file():
        with blaming(listed), decoding("a result's JSON file"):
            document |= json.loads(listed.read_bytes())
    return room, document


def show(room: Room, document: dict[str, Any]) -> None:
    try:
        import open3d
    except ImportError as error:
        raise InputError(f"the viewer needs Open3D: pip install open3d ({error})") from error
    window = open3d.visualization.VisualizerWithKeyCallback()
    # With no display Open3D draws to nothing, for ever.
    headless = sys.platform == "linux" and not os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}
    if headless or not window.create_window("ipca", 1280, 800):
        raise InputError("no window can be opened here; `ipca segment --picture` needs none")

    xyz = room.cloud.xyz.astype(np.float64) * document["metres_per_unit"]
    finite, up = np.isfinite(xyz).all(1), np.array(document["up"], float)
    colours = colourings(room, document["up"], document["metres_per_unit"])
    # OpenGL works in float32, which georeferenced coordinates would defeat.
    middle = np.median(xyz[finite], 0) if finite.any() else np.zeros(3)
    ceiling = np.isin(room.label, [n for n, name in enumerate(room.classes) if name == "ceiling"])
    cloud = open3d.geometry.PointCloud()
    state: dict[str, Any] = {"key": "O", "ceiling": False}

    def draw(*_: object, **changes: Any) -> bool:
        state.update(changes)
        shown = finite & (state["ceiling"] | ~ceiling)
        cloud.points = open3d.utility.Vector3dVector(xyz[shown] - middle)
        cloud.colors = open3d.utility.Vector3dVector(colours[state["key"]][shown] / 255)
        return True

    draw()
    window.add_geometry(cloud)
    for each in document["objects"]:
        turn = Rotation.from_quat(each["orientation"]).as_matrix()
        box = open3d.geometry.OrientedBoundingBox(each["center"] - middle, turn, each["size"])
        box.color = _BOX_SHADE * object_colours(np.array([each["id"]]))[0] / 255
        window.add_geometry(box, reset_bounding_box=False)
    for key in colours:
        window.register_key_callback(ord(key), partial(draw, key=key))
    window.register_key_callback(ord("T"), lambda _: draw(ceiling=not state["ceiling"]))
    camera, side = window.get_view_control(), np.roll(up, 1) - np.roll(up, 2) / 2
    camera.set_front(1.5 * up + side)
    camera.set_up(up)
    window.get_render_option().point_size = 4
    window.run()
    window.destroy_window()
