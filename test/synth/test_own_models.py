import numpy as np
import pytest
import trimesh

from ipca_ros import InputError
from ipca_ros.basics.classes import CLASSES
from ipca_ros.synth.library import Library
from ipca_ros.synth.own_models import read_models
from ipca_ros.synth.rooms import generate_room


def save_box(path, size):
    path.parent.mkdir(exist_ok=True)
    trimesh.creation.box(size).export(path)


def test_each_folder_becomes_a_class_that_stands_in_the_rooms(tmp_path):
    save_box(tmp_path / "charging dock/a.STL", (0.5, 0.3, 0.4))
    save_box(tmp_path / "charging dock/b.glb", (0.5, 0.4, 0.3))  # glTF has y up
    save_box(tmp_path / "chair/c.obj", (0.5, 0.5, 0.9))
    (tmp_path / "charging dock/._a.STL").write_text("a Mac's leftovers")
    library = Library(own=read_models(tmp_path))
    assert library.classes == (*CLASSES, "charging dock")
    for shape in library.own["charging dock"]:
        np.testing.assert_allclose(shape.reshape(-1, 3).max(0), (0.5, 0.3, 0.4), atol=1e-6)
    rooms = [generate_room(seed, library, "lobby", "thorough", 0.05) for seed in range(4)]
    docks = np.vstack([room.cloud.xyz[room.label == len(CLASSES)] for room in rooms])
    assert len(docks) > 100 and 0.35 < docks[:, 2].max() < 0.5


def test_mistakes_are_named(tmp_path):
    with pytest.raises(InputError, match="a folder for each class"):
        read_models(tmp_path)
    save_box(tmp_path / "cart/cart.stl", (900, 600, 1000))
    with pytest.raises(InputError, match=r"cart\.stl: .*export it in metres"):
        read_models(tmp_path)
    (tmp_path / "cart/cart.stl").write_text("nonsense")
    with pytest.raises(InputError, match=r"cart\.stl: the mesh"):
        read_models(tmp_path)
