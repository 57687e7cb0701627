import numpy as np
import pytest
from scipy.spatial import KDTree

from ipca_ros.synth.mappers import cut_like_a_mapper, is_of, thinned
from ipca_ros.synth.randomness import Random


@pytest.mark.parametrize("seed", range(5))
def test_thinning_keeps_each_label_at_its_place(room, seed):
    sparse = thinned(Random(seed), room, 0.1)
    distances, nearest = KDTree(room.cloud.xyz).query(sparse.cloud.xyz)
    assert len(sparse.cloud) < len(room.cloud) / 12 and distances.max() < 0.1
    assert (room.label[nearest] == sparse.label).mean() > 0.85


def test_some_maps_lose_their_floor_and_some_their_top(room):
    cuts = [cut_like_a_mapper(Random(seed), room) for seed in range(30)]
    floorless = np.mean([is_of(each, "floor").mean() < 0.01 for each in cuts])
    low = np.mean([each.cloud.xyz[:, 2].max() < 1.7 for each in cuts])
    assert 0 < floorless < 0.5 and 0 < low < 0.5
