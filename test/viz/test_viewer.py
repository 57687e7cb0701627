import sys

import numpy as np
import pytest
from helpers import same_partition

from ipca_ros import InputError
from ipca_ros.basics.classes import NO_LABEL
from ipca_ros.basics.palette import class_colours
from ipca_ros.io.files import write_labelled_cloud, write_objects
from ipca_ros.viz.viewer import colourings, read_result, show


def test_a_result_opens_from_either_file_with_a_colour_for_each_object(tmp_path, result):
    write_labelled_cloud(tmp_path / "map.ply", result)
    assert read_result(tmp_path / "map.ply")[1]["objects"] == []
    write_objects(tmp_path / "map.json", result)
    room, document = read_result(tmp_path / "map.json")
    assert len(document["objects"]) == len(result.objects)
    for key, groups in (("O", result.instance), ("C", result.label)):
        assert same_partition(colourings(room)[key] @ np.array([1 << 16, 1 << 8, 1]), groups)


def test_a_missing_open3d_is_named(monkeypatch, room):
    monkeypatch.setitem(sys.modules, "open3d", None)
    with pytest.raises(InputError, match="pip install open3d"):
        show(room, {})


def test_classes_have_the_colours_of_the_reports(room):
    expected = class_colours(room.classes)
    for number in set(room.label.tolist()) - {NO_LABEL}:
        assert (colourings(room)["C"][room.label == number] == expected[number]).all()
