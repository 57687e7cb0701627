import numpy as np
import pytest

from ipca_ros.synth.raycast import MISS, Tracer
from ipca_ros.synth.shapes import box


def test_a_ray_meets_the_near_face_and_not_what_it_hides():
    tracer = Tracer(np.vstack([box((5, 6), (-9, 9), (-9, 9)), box((3, 3.5), (-1, 1), (-1, 1))]))
    rays = np.array([[1, 0, 0], [0.8, 0.6, 0], [-1, 0, 0]])
    distances, faces = tracer.cast(np.zeros((3, 3)), rays)
    np.testing.assert_allclose(distances, [3, 6.25, MISS], rtol=1e-5)
    assert faces[0] >= 12 > faces[1]


@pytest.mark.parametrize("seed", range(3))
def test_the_tree_finds_what_trying_every_triangle_finds(seed):
    rng = np.random.default_rng(seed)
    triangles = rng.uniform(-3, 3, (150, 1, 3)) + rng.normal(0, 0.5, (150, 3, 3))
    origins, rays = rng.uniform(-2, 2, (300, 3)), rng.normal(size=(300, 3))
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    one_by_one = np.array([Tracer(each[None]).cast(origins, rays)[0] for each in triangles])
    distances, faces = Tracer(triangles).cast(origins, rays)
    met = distances < MISS
    assert met.mean() > 0.3
    np.testing.assert_allclose(distances, one_by_one.min(0), rtol=1e-5)
    assert (faces == one_by_one.argmin(0))[met].all()
