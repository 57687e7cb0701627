import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import same_partition

from ipca_ros import Cloud, InputError, ObjectMap
from ipca_ros.basics.palette import label_colours
from ipca_ros.io.rooms import write_room
from ipca_ros.viz.viewer import read_scene

STORED = Path(__file__).parents[1] / "stored" / "format_1"


def decoded(path):
    """The header, with the arrays as the page reads them."""
    data = read_scene(path)
    start = 4 + int.from_bytes(data[:4], "little")
    scene = json.loads(data[4:start])
    count = scene["points"]
    assert start % 4 == 0 and len(data) == start + 22 * count
    scene["xyz"] = np.frombuffer(data, "<f4", 3 * count, start).reshape(-1, 3)
    colours = np.frombuffer(data, np.uint8, 9 * count, start + 12 * count).reshape(3, -1, 3)
    scene["shell"] = np.frombuffer(data, np.uint8, offset=start + 21 * count)
    return scene | dict(zip(("object", "class", "input"), colours, strict=True))


def test_a_result_opens_from_either_file_with_its_three_colourings(saved, result):
    assert read_scene(saved)[-1000:] == read_scene(saved.with_suffix(".ply"))[-1000:]
    scene = decoded(saved)
    assert [each["id"] for each in scene["objects"]] == [each.id for each in result.objects]
    assert same_partition(scene["object"] @ np.array([1 << 16, 1 << 8, 1]), result.instance)
    assert (scene["class"] == label_colours(result.label, result.classes)).all()
    assert (scene["input"] == result.cloud.rgb).all()
    assert ((scene["shell"] == 1) == (result.label == result.classes.index("wall"))).all()


def test_a_labelled_room_has_no_boxes(saved):
    saved.unlink()
    assert decoded(saved.with_suffix(".ply"))["objects"] == []


@pytest.mark.parametrize("name", ["result.json", "objects.npz"])
def test_the_points_of_a_stored_file_lie_in_their_boxes(name):
    scene = decoded(STORED / name)
    assert len(scene["objects"]) >= 3
    for each in scene["objects"]:
        own = scene["xyz"][
            ((0.65 * scene["object"]).astype(int) == each["colours"]["object"]).all(1)
        ]
        assert len(own) > 10
        assert (own > np.min(each["edges"], 0) - 0.03).all()
        assert (own < np.max(each["edges"], 0) + 0.03).all()


def test_points_boxes_and_rooms_are_levelled_alike_far_from_the_origin(saved, rewrite, room):
    # With y up and in millimetres, a point, a box and a room's corner are 1 m above another point.
    low, high = [5e5 + 0.001, 0, 4e6], [5e5 + 0.001, 1, 4e6]
    two = replace(room.subset(np.arange(2)), cloud=Cloud(1000 * np.array([low, high])))
    write_room(saved.with_suffix(".ply"), two)
    box = {"id": 1, "center": high, "size": [0, 0, 0], "orientation": [0, 0, 0, 1]}
    kitchen = {"id": 1, "kind": "kitchen", "outline": [high], "opens_into": []}
    rewrite(up=[0, 1, 0], metres_per_unit=0.001, objects=[box], rooms=[kitchen])
    scene = decoded(saved)
    assert np.allclose(scene["xyz"], [[0, 0, -0.5], [0, 0, 0.5]], atol=0.002)
    assert np.allclose(scene["objects"][0]["edges"], scene["xyz"][1], atol=0.001)
    assert np.allclose(scene["rooms"][0]["outline"], scene["xyz"][1], atol=0.001)


def test_points_that_are_not_drawn_are_counted(saved, room, monkeypatch):
    assert decoded(saved)["left_out"] == 0
    monkeypatch.setattr("ipca_ros.viz.viewer._MOST_POINTS", 100)
    assert decoded(saved)["left_out"] == len(room.cloud) - 100
    write_room(saved.with_suffix(".ply"), replace(room, cloud=Cloud(room.cloud.xyz * np.nan)))
    assert decoded(saved)["left_out"] == len(room.cloud)


def test_an_empty_object_map_opens(tmp_path):
    ObjectMap("map").save(tmp_path / "objects.npz")
    scene = decoded(tmp_path / "objects.npz")
    assert (scene["points"], scene["objects"], scene["frame"]) == (0, [], "map")


def test_a_damaged_list_of_objects_is_named(saved, rewrite):
    rewrite(objects=[{"id": 1}])
    with pytest.raises(InputError, match=r"map\.json: not a list of objects"):
        read_scene(saved)
