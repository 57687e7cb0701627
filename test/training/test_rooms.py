from dataclasses import replace

import numpy as np
import pytest
from helpers import moved

from ipca_ros import Cloud, InputError
from ipca_ros.datasets.source import Source
from ipca_ros.training.rooms import prepared


def through(room, cloud):
    return prepared(Source("", "a.ply", (), lambda _: replace(room, cloud=cloud), cached=False))


@pytest.mark.parametrize("degrees", [0, 30, -90, 180])
def test_a_turned_room_is_levelled_by_its_floor(room, degrees):
    heights = through(room, moved(room.cloud, axes="x", degrees=degrees)).cloud.xyz[:, 2]
    assert np.ptp(heights - room.cloud.xyz[:, 2]) < 0.1


def test_a_room_in_centimetres_is_refused(room):
    with pytest.raises(InputError, match=r"a\.ply: .* must be in metres"):
        through(room, Cloud(100 * room.cloud.xyz))


def test_a_dense_room_is_thinned_with_its_labels(room):
    dense = room.subset(np.arange(len(room.cloud)).repeat(4))
    thinned = through(dense, dense.cloud)
    assert 0.6 * len(room.cloud) < len(thinned.cloud) <= len(room.cloud)
    rows = {tuple(each) for each in np.c_[room.cloud.xyz, room.instance].tolist()}
    assert all(tuple(each) in rows for each in np.c_[thinned.cloud.xyz, thinned.instance].tolist())
