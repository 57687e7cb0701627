import numpy as np
import pytest

from ipca_ros import InputError
from ipca_ros.basics.classes import NO_LABEL
from ipca_ros.cloud import Cloud, Room
from ipca_ros.io import ply
from ipca_ros.io.rooms import read_room, write_room

XYZ = np.arange(9.0).reshape(3, 3) + 4_000_000.001


def test_a_room_keeps_its_labels_class_names_and_precision(tmp_path):
    classes = ("shower curtain", "Tür\nend_header", "<b>x</b>")
    room = Room(Cloud(XYZ), np.uint16([2, NO_LABEL, 0]), np.uint32([70_000, 0, 1]), classes)
    write_room(tmp_path / "room.ply", room)
    read = read_room(tmp_path / "room.ply")
    assert (read.cloud.xyz == XYZ).all() and read.cloud.rgb is None
    assert (read.label.tolist(), read.instance.tolist(), read.classes) == (
        [2, NO_LABEL, 0],
        [70_000, 0, 1],
        classes,
    )


def test_cloudcompares_float_fields_are_labels(tmp_path):
    def saved(label):
        table = np.rec.fromarrays(
            [*XYZ.T, label, [1.0, 0, np.nan]], names="x,y,z,scalar_label,scalar_instance"
        )
        (tmp_path / "room.ply").write_bytes(ply.encode(table))
        return read_room(tmp_path / "room.ply")

    room = saved([4.0, -1, np.nan])
    assert (room.label.tolist(), room.instance.tolist()) == ([4, NO_LABEL, NO_LABEL], [1, 0, 0])
    with pytest.raises(InputError, match=r"room\.ply: label 99 is out of range"):
        saved([4.0, 99, 0])
    with pytest.raises(InputError, match=r"label 2\.5 is not a whole number"):
        saved([4.0, 2.5, 0])
