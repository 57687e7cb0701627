"""Reading a cloud from a file, and writing its result."""

import dataclasses
import json
from pathlib import Path

from ipca_ros.cloud import Cloud, Room, Segmentation
from ipca_ros.errors import InputError, blaming
from ipca_ros.io import fields, pcd, ply
from ipca_ros.io.atomic import write_atomically
from ipca_ros.io.rooms import write_room

RESULT_FORMAT = 1


def read_cloud(path: str | Path) -> Cloud:
    """The points of a PLY or PCD file."""
    path = Path(path)
    with blaming(path):
        if path.is_dir() or path.suffix.lower() not in (".ply", ".pcd"):
            path.stat()
            raise InputError("only .ply and .pcd files can be read")
        data = path.read_bytes()
        if not data:
            raise InputError("the file is empty")
        if path.suffix.lower() == ".pcd":
            return fields.to_cloud(pcd.decode(data))
        file = ply.decode(data)
        return dataclasses.replace(fields.to_cloud(file.vertices), faces=file.faces)


def write_labelled_cloud(path: str | Path, result: Segmentation) -> None:
    """A PLY file, which also serves as training data."""
    room = Room(result.cloud, result.label, result.instance, result.classes)
    write_room(Path(path), room, score=result.score)


def write_objects(path: str | Path, result: Segmentation) -> None:
    """A JSON file."""
    document = {
        "format": RESULT_FORMAT,
        "classes": result.classes,
        "objects": [dataclasses.asdict(each) for each in result.objects],
        "notes": result.notes,
        "seconds": result.seconds,
    }
    write_atomically(Path(path), json.dumps(document, indent=1).encode() + b"\n")
