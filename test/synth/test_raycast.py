import numpy as np

from ipca_ros.synth.raycast import Fusion
from ipca_ros.synth.shapes import box


def test_a_camera_sees_near_faces_and_not_what_they_hide():
    # The room surrounds the camera, so its floor and walls cross the near plane.
    triangles = np.vstack([box((1, 5), (1, 5), (1, 3)), box((3, 3.5), (2.75, 3.25), (1, 3))])
    fusion = Fusion(triangles, np.full(3, 6.0), 0.03)
    pose = np.array([[0, -1, 0], [0, 0, -1], [1, 0, 0], [2, 3, 2]], float)
    fusion.add(pose, pose, 0.8, np.array([0.1, 9, 0, 1e9]), np.zeros((90, 120)))
    xyz, normals, faces = fusion.points()

    pillar, far_wall = faces >= 12, np.abs(xyz[:, 0] - 5) < 1e-3
    np.testing.assert_allclose(xyz[pillar, 0], 3, atol=1e-4)
    np.testing.assert_allclose(normals[pillar, 0], -1, atol=1e-4)
    assert 0.74 < np.abs(xyz[far_wall, 1] - 3).min() < 0.8  # its shadow is three times as wide
    assert (np.abs(xyz[:, 2] - 1) < 1e-3).sum() > 100
