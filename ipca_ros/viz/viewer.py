"""A labelled cloud and its objects in an Open3D window."""

import json
import os
import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ipca_ros.basics.classes import NO_LABEL
from ipca_ros.basics.palette import object_colours
from ipca_ros.cloud import Room
from ipca_ros.errors import InputError, blaming, decoding
from ipca_ros.io.rooms import read_room

KEYS = "O colours by object, C by class, I shows the input's colours, T the ceiling; Q closes"


def colourings(room: Room) -> dict[str, np.ndarray]:
    """[N, 3] uint8 for each key."""
    by_class = object_colours(np.where(room.label == NO_LABEL, 0, room.label + 1))
    own = object_colours(0 * room.instance) if room.cloud.rgb is None else room.cloud.rgb
    return {"O": object_colours(room.instance), "C": by_class, "I": own}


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
    finite, colours, up = np.isfinite(xyz).all(1), colourings(room), np.array(document["up"], float)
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
        box.color = object_colours(np.array([each["id"]]))[0] / 400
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
