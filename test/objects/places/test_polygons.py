import numpy as np
import pytest
from matplotlib.path import Path as Polygon
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from ipca_ros.objects.places import footprint, footprints


@pytest.mark.parametrize("seed", range(4))
def test_a_footprint_holds_every_point_and_little_more(any_house, seed):
    rng = np.random.default_rng(seed)
    points = rng.uniform(0, (2, 0.8, 0.3), (5000, 3))
    points = Rotation.from_euler("z", rng.uniform(0, 7)).apply(points)
    _, voxel = np.unique(np.floor(points / 0.05), axis=0, return_inverse=True)
    means = np.stack([np.bincount(voxel.ravel(), axis) for axis in points.T], 1)
    means /= np.bincount(voxel.ravel())[:, None]
    corners = any_house.level(footprint(any_house.placed(means), any_house.up))
    assert Polygon(corners[:, :2]).contains_points(points[:, :2]).all()
    assert ConvexHull(corners[:, :2]).volume < 2.2 * 1.0  # 10 cm more on each side
    assert corners[:, 2] == pytest.approx(means[:, 2].min(), abs=1e-4)


def test_one_voxel_gives_a_square_and_no_objects_give_nothing():
    (square,) = footprints([np.array([[1.0, 2, 3]])], (0, 0, 1), voxel=0.1)
    expected = [(1.1, 2.1, 3), (0.9, 2.1, 3), (0.9, 1.9, 3), (1.1, 1.9, 3)]
    assert np.array(square) == pytest.approx(np.array(expected))
    assert footprints([], (0, 0, 1)) == []
