"""Files that version 0.1.0 wrote open whole. The points of result.ply are also the input."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch

from ipca_ros import ObjectMap, Segmenter, Tracker
from ipca_ros.io.files import read_cloud
from ipca_ros.io.rooms import read_room
from ipca_ros.viz.viewer import read_result

FOLDER = Path(__file__).parent / "format_1"
DOCUMENT = json.loads((FOLDER / "result.json").read_text())


@pytest.fixture(scope="module")
def old_segmenter():
    return Segmenter.load(FOLDER / "model.safetensors", device="cpu", up="z")


def test_the_model_has_all_of_its_weights_and_classes(old_segmenter):
    loaded = old_segmenter.model.state_dict()
    for name, tensor in safetensors.torch.load_file(FOLDER / "model.safetensors").items():
        assert (loaded[name] == tensor).all()
    assert list(old_segmenter.model.config.classes) == DOCUMENT["classes"]


def test_the_model_gives_the_labels_that_it_gave(old_segmenter):
    then = read_room(FOLDER / "result.ply")
    now = old_segmenter(read_cloud(FOLDER / "result.ply"))
    assert [each.label for each in now.objects] == [each["label"] for each in DOCUMENT["objects"]]
    # Another processor rounds differently, which may tip a few voxels.
    assert np.mean(now.label == then.label) > 0.995
    assert np.mean(now.instance == then.instance) > 0.995


def test_the_result_opens_with_its_points_and_objects():
    room, document = read_result(FOLDER / "result.json")
    assert list(room.classes) == document["classes"] and room.cloud.rgb is not None
    assert len(document["objects"]) >= 3
    for each in document["objects"]:
        labels = room.label[room.instance == each["id"]]
        assert [room.classes[label] for label in labels] == [each["label"]] * each["points"]


def test_the_object_map_has_every_field_and_point():
    objects = ObjectMap.load(FOLDER / "objects.npz")
    assert objects.frame == "map" and len(objects.query()) == len(DOCUMENT["objects"])
    for then in DOCUMENT["objects"]:
        now = json.loads(json.dumps(dataclasses.asdict(objects.get(then["id"]))))
        assert {field: now[field] for field in then} == then
    points = np.vstack([objects.points(each["id"]) for each in DOCUMENT["objects"]])
    with np.load(FOLDER / "objects.npz") as archive:
        assert (points == archive["voxels"]).all()


def test_the_object_map_gives_its_ids_to_the_same_room(old_segmenter):
    tracker = Tracker(old_segmenter, ObjectMap.load(FOLDER / "objects.npz"))
    found = tracker(read_cloud(FOLDER / "result.ply")).objects
    assert [each.id for each in found] == [each["id"] for each in DOCUMENT["objects"]]
