import numpy as np
import pytest
import torch
from helpers import same_partition

from ipca_ros.method.architecture import GroupingConfig
from ipca_ros.method.grouping import assign_parts, cluster_votes, vote_for_leftovers


def cluster(votes, group=None, least=10, **changes):
    group = torch.zeros(len(votes), dtype=torch.int64) if group is None else group
    config = GroupingConfig(radius=0.05, core_votes=15, **changes)
    return cluster_votes(votes, group, torch.full((len(votes),), least), config)


def blob(x, count):
    return torch.tensor([x, 0, 0]) + 0.008 * torch.randn(count, 3)


@pytest.mark.parametrize("voting", [False, True])
def test_clusters_keep_to_a_place_and_a_class_and_small_ones_dissolve(voting):
    votes = torch.cat([blob(0, 50), blob(0, 50), blob(0.3, 50), blob(1, 5)])
    group = torch.tensor([0] * 50 + [1] * 50 + [0] * 55)
    found = cluster(votes, group, voting=voting)
    assert same_partition(found, [0] * 50 + [1] * 50 + [2] * 50 + [3] * 5)
    assert (found < 0).tolist() == [False] * 150 + [True] * 5


def test_a_thin_bridge_joins_two_clusters_unless_only_core_points_spread():
    bridge = torch.arange(0, 0.5, 0.02)[:, None] * torch.tensor([1.0, 0, 0])
    votes = torch.cat([blob(0, 100), blob(0.5, 100), bridge])
    assert len(cluster(votes, voting=False).unique()) == 1
    assert cluster(votes, voting=True).unique().tolist() == [-1, 0, 1]


def test_a_hundred_thousand_votes_for_one_spot_make_one_cluster():
    assert cluster(blob(0, 100_000)).unique().tolist() == [0]


def algorithm_1(xyz, group, cluster, reach, cap):
    """As PBNet's supplement prints it, with the cap on the fallback."""
    result, core = cluster.copy(), cluster >= 0
    for point in np.flatnonzero(~core):
        distances = np.linalg.norm(xyz[core] - xyz[point], axis=1)
        votes = cluster[core][(group[core] == group[point]) & (distances < reach[point])]
        if len(votes):
            result[point] = np.bincount(votes).argmax()
        elif distances.min() < cap:
            result[point] = cluster[core][distances.argmin()]
    return result


@pytest.mark.parametrize("seed", range(3))
def test_voting_agrees_with_the_all_pairs_algorithm(seed):
    torch.manual_seed(seed)
    owner = torch.randint(8, (4000,))
    xyz = 2.5 * torch.rand(8, 3)[owner] + 0.2 * torch.randn(4000, 3)
    group, start = owner % 2, owner.clone()
    start[:600], xyz[:300], group[:100] = -1, 3 * torch.rand(300, 3), 2
    reach = torch.tensor([0.3, 0.5, 0.2])[group]
    found = vote_for_leftovers(xyz, 0 * group, group, start, reach, 0.25).numpy()
    expected = algorithm_1(xyz.numpy(), group.numpy(), start.numpy(), reach.numpy(), 0.25)
    assert (found[600:] == expected[600:]).all()
    assert (found[:100] == expected[:100]).all()  # no core point has their class: the fallback
    assert 0 < (found[:100] < 0).sum() < 100
    assert (found[:600] == expected[:600]).mean() > 0.98  # core points count by their cells


def test_a_part_goes_whole_to_the_cluster_that_holds_most_of_it():
    part = torch.tensor([0] * 4 + [1] * 4 + [2] * 4 + [3])
    clusters = torch.tensor([5, 5, 5, 2, 2, -1, -1, -1, 5, 5, 5, -1, 7])
    config = GroupingConfig(part_share=0.5, min_voxels=2)
    assert assign_parts(clusters, part, part.bincount(), config).tolist() == [0, -1, 0, -1]
