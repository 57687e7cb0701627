import numpy as np
import pytest
import torch
from helpers import patch
from scipy.spatial.transform import Rotation

from ipca_ros.method.voxels import voxelise
from ipca_ros.objects.description import describe
from ipca_ros.objects.occupancy import Occupancy


@pytest.mark.parametrize("degrees", [0, 17, 60, 89, 135])
def test_a_box_is_turned_to_fit_an_l_shape_far_from_the_origin(degrees):
    shape = np.vstack([patch((-1, 1.001), -0.4, (0, 0.501)), patch(-1, (-0.4, 0.401), (0, 0.501))])
    turn = Rotation.from_euler("z", degrees, degrees=True)
    xyz = turn.apply(shape) + np.array([500_000, 4_000_000, 3])
    voxels = voxelise(torch.from_numpy(xyz), None, 0.05)
    ones = np.ones(len(voxels.keys), np.int32)
    occupancy = Occupancy.of(voxels, ones, ones.astype(np.int16), np.eye(3))
    scores = np.array([[0.2, 0, 0.7]])
    (found,) = describe(
        xyz,
        1,
        voxels.of_point.numpy(),
        len(xyz),
        occupancy,
        scores,
        ("a", "b", "c"),
    )
    np.testing.assert_allclose(found.size, (2, 0.8, 0.5), atol=0.01)
    np.testing.assert_allclose(found.center, (500_000, 4_000_000, 3.25), atol=0.01, rtol=0)
    assert (
        abs(Rotation.from_quat(found.orientation).apply([1, 0, 0]) @ turn.apply([1, 0, 0])) > 0.9999
    )
    assert [(h.label, h.score) for h in found.hypotheses] == [("c", 0.7), ("a", 0.2)]
    assert (found.id, found.label, found.points) == (1, "c", len(xyz))
