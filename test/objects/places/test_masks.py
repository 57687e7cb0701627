import numpy as np
import pytest
from scipy import ndimage

from ipca_ros.objects.places.masks import grown


@pytest.mark.parametrize("shape", [(40, 50), (3, 60), (60, 3)])
@pytest.mark.parametrize("radius", [0.5, 1, 1.5, 5, 7.2])
def test_growing_is_a_threshold_on_the_distance(shape, radius):
    mask = np.random.default_rng(0).random(shape) < 0.02
    assert np.array_equal(grown(mask, radius), ndimage.distance_transform_edt(~mask) <= radius)
