"""What the viewer's page draws, from a result, a labelled room or a saved object map."""

import dataclasses
import json
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ipca_ros.basics.classes import NO_LABEL
from ipca_ros.basics.palette import class_colours, label_colours, object_colours
from ipca_ros.cloud import Cloud, Room
from ipca_ros.errors import blaming, decoding
from ipca_ros.io.rooms import read_room
from ipca_ros.maps.directions import rotation_to
from ipca_ros.objects.object_map import ObjectMap
from ipca_ros.viz.boxes import box_edges
from ipca_ros.viz.picture import dot_size, own_colours

Document = dict[str, Any]  # as in a result's JSON file

_MOST_POINTS = 2_000_000  # They take 44 MB to send, and a laptop's graphics still turn them freely.
_STRAYS = 0.002  # the share of points on each side that the first view may leave out
_BOX_SHADE = 0.65  # darker than its object, so that a box shows against it
_SHELL = {"wall": 1, "ceiling": 2}  # These hide the room, so the page treats them apart.
_BARE: Document = {"objects": [], "rooms": [], "up": [0, 0, 1], "metres_per_unit": 1.0, "frame": ""}


def files_of(path: Path) -> tuple[Path, ...]:
    """A saved object map is one file. A result is its points and its JSON, named by either."""
    if path.name.lower().endswith((".npz", ".npz.previous")):
        return (path,)
    points = path.with_suffix(".ply") if path.suffix.lower() == ".json" else path
    return points, path.parent / f"{path.stem}.json"


def read_result(path: Path) -> tuple[Room, Document]:
    """From either of a result's two files. A labelled room has no JSON, and so no boxes."""
    points, listed = files_of(path)
    room, document = read_room(points), dict(_BARE)
    if listed.is_file():
        with blaming(listed), decoding("a result's JSON file"):
            document |= json.loads(listed.read_bytes())
    return room, document


def read_object_map(path: Path) -> tuple[Room, Document]:
    """As if it were a result whose only points are the objects' voxels."""
    saved = ObjectMap.load(path)
    objects = saved.query()
    voxels = [saved.points(each.id) for each in objects]
    owner = np.repeat(np.arange(len(objects)), [len(each) for each in voxels])
    classes = tuple(dict.fromkeys(each.label for each in objects))
    labels = np.array([classes.index(each.label) for each in objects], np.uint16)
    ids = np.array([each.id for each in objects], np.uint32)
    room = Room(Cloud(np.vstack([np.empty((0, 3)), *voxels])), labels[owner], ids[owner], classes)
    return room, _BARE | {
        "objects": [vars(each) for each in objects],
        "rooms": [dataclasses.asdict(each) for each in saved.rooms],
        "up": saved.up,
        "frame": saved.frame,
    }


def read_scene(path: Path) -> bytes:
    """What the page fetches: see `encode_scene`."""
    room, document = read_object_map(path) if len(files_of(path)) == 1 else read_result(path)
    with blaming(files_of(path)[-1]), decoding("a list of objects"):
        return encode_scene(room, document, path.name)


def encode_scene(room: Room, document: Document, title: str) -> bytes:
    """The length of a JSON header as a uint32, the header, and the arrays of N points.

    Those are [N, 3] float32 positions, [N, 3] uint8 colours by object, by class and as in the
    input, and [N] uint8 from `_SHELL`, or 0. Positions are level metres from the header's
    `origin`, because WebGL's float32 cannot hold georeferenced coordinates.
    """
    finite = np.flatnonzero(np.isfinite(room.cloud.xyz).all(1))
    rows = finite
    if len(rows) > _MOST_POINTS:
        rows = np.random.default_rng(0).choice(finite, _MOST_POINTS, replace=False)
    shown = room.subset(rows)

    turn = rotation_to(np.divide(document["up"], np.linalg.norm(document["up"])))
    level = shown.cloud.xyz @ (turn.T * document["metres_per_unit"])
    outlines = [np.reshape(each["outline"], (-1, 3)) @ turn.T for each in document["rooms"]]
    low, high = _extent(level, outlines)
    origin = (low + high) / 2

    header = {
        "title": title,
        "frame": document["frame"],
        "points": len(rows),
        "left_out": len(room.cloud) - len(rows),
        "origin": origin.tolist(),
        "size": (high - low).tolist(),
        "dot": dot_size(level),
        "objects": [_object(each, turn, origin) for each in document["objects"]],
        "rooms": [
            {key: each[key] for key in ("id", "kind", "opens_into")}
            | {"outline": _millimetres(outline - origin)}
            for each, outline in zip(document["rooms"], outlines, strict=True)
        ],
    }
    text = json.dumps(header, allow_nan=False).encode()
    text += b" " * (-len(text) % 4)  # A Float32Array must start at a multiple of four bytes.
    shell = np.zeros(NO_LABEL + 1, np.uint8)
    shell[: len(shown.classes)] = [_SHELL.get(name, 0) for name in shown.classes]
    arrays = (
        (level - origin).astype("<f4"),
        object_colours(shown.instance),
        label_colours(shown.label, shown.classes),
        own_colours(shown.cloud.rgb, level[:, 2] - low[2]),
        shell[shown.label],
    )
    return b"".join([struct.pack("<I", len(text)), text, *(each.tobytes() for each in arrays)])


def _extent(xyz: np.ndarray, outlines: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """[3] least and [3] greatest coordinates of all [K, 3] outlines and most [N, 3] points."""
    most = [np.quantile(xyz, [_STRAYS, 1 - _STRAYS], axis=0)] if len(xyz) else []
    corners = np.vstack([*most, *outlines] or [np.zeros((1, 3))])
    return corners.min(0), corners.max(0)


def _object(each: Document, turn: np.ndarray, origin: np.ndarray) -> Document:
    """Files of older versions lack some fields."""
    label = each.get("label", "")
    edges = box_edges(each["center"], each["size"], each["orientation"]) @ turn.T - origin
    colours = np.vstack([object_colours(np.array([each["id"]])), class_colours([label])])
    by_object, by_class = (_BOX_SHADE * colours).astype(int).tolist()
    return {
        **{key: each.get(key) for key in ("id", "name", "score", "room", "on")},
        "label": label,
        "center": each["center"],  # in the map's own frame, for the user to read
        "size": each["size"],
        "edges": _millimetres(edges.reshape(-1, 3)),
        "colours": {"object": by_object, "class": by_class, "input": by_object},
    }


def _millimetres(xyz: np.ndarray) -> list[list[float]]:
    """Metres, rounded so that their text is short."""
    return xyz.round(3).tolist()
