import numpy as np
import pytest

from ipca_ros import Cloud, InputError
from ipca_ros.io.files import read_cloud
from ipca_ros.maps.mesh import fill_faces
from ipca_ros.synth.furniture.seating import chair
from ipca_ros.synth.randomness import Random
from ipca_ros.synth.shapes import box

SQUARE = np.array([[0, 0, 1], [2, 0, 1], [2, 2, 1], [0, 2, 1]], np.float32)
HALVES = np.array([[0, 1, 2], [0, 2, 3]])


def test_large_faces_are_covered_and_coloured():
    filled = fill_faces(Cloud(SQUARE, np.uint8(SQUARE * 100), HALVES), 0.05)
    assert (filled.xyz[:4] == SQUARE).all() and (filled.xyz[:, 2] == 1).all()
    assert len(np.unique(np.floor(filled.xyz[4:] / 0.05), axis=0)) == 40 * 40
    np.testing.assert_allclose(filled.rgb, filled.xyz * 100, atol=0.51)


def test_fine_faces_add_nothing():
    assert len(fill_faces(Cloud(SQUARE / 100, faces=HALVES), 0.05)) == 4


def test_a_mesh_in_millimetres_or_with_a_wrong_index_is_refused():
    with pytest.raises(InputError, match="--unit"):
        fill_faces(Cloud(SQUARE * 1000, faces=HALVES), 0.05)
    with pytest.raises(InputError, match="not among the 4"):
        Cloud(SQUARE, faces=HALVES + 1)


def test_the_vertices_of_a_coarse_mesh_get_the_labels(segmenter):
    shell, seat = box((-2, 2), (-2, 2), (0, 2.5)), chair(Random(1), swivel=True).triangles
    xyz = np.vstack([shell, seat]).reshape(-1, 3)
    found = segmenter(Cloud(xyz, faces=np.arange(len(xyz)).reshape(-1, 3)))
    assert [each.label for each in found.objects] == ["chair"]
    assert len(found.instance) == len(xyz) and found.objects[0].points == found.instance.sum()
    assert not found.instance[: 3 * len(shell)].any() and found.instance.mean() > 0.7


def test_a_real_mesh_has_objects(segmenter, scans):
    assert "chair" in [
        each.label for each in segmenter(read_cloud(scans / "quest_meeting_room.ply")).objects
    ]
