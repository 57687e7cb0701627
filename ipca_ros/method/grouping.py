"""From votes to proposals: IPCA's clustering (Sec. III-D) and PBNet's voting (Algorithm 1).

A cluster is a number for each voxel; -1 is none.
"""

import torch
from torch import Tensor

from ipca_ros.method.architecture import GroupingConfig
from ipca_ros.ops.cells import cell_sums, pack_points
from ipca_ros.ops.graph import components, keep_edges
from ipca_ros.ops.neighbours import pairs_within
from ipca_ros.ops.pairs import first_of, pack_pair, second_of
from ipca_ros.ops.segments import plurality, renumber, segment_count, segment_max, segment_sum
from ipca_ros.ops.sorting import distinct, number_keys


def _pool(xyz: Tensor, group: Tensor, cell: float) -> tuple[Tensor, Tensor, Tensor]:
    """The [C, 3] mean and [C] count of each group's points in each cell, and [N] each point's cell.

    Thousands of points can fall within one radius. Their cells are few, which bounds the pairs.
    """
    keys, index = distinct(pack_points(xyz, cell, group))
    sums = cell_sums(xyz, None, index, len(keys))
    return (sums[:, :3] / sums[:, 6:]).float(), sums[:, 6].long(), index


def cluster_votes(votes: Tensor, group: Tensor, min_size: Tensor, config: GroupingConfig) -> Tensor:
    """[N] clusters of [N, 3] votes. Each stays in one [N] group and has its [N] least size.

    With PBNet's voting only the core points get a cluster.
    """
    cells, counts, cell = _pool(votes, group, config.radius / 2)
    first, second = pairs_within(config.radius, cells, segment_max(group, cell, len(cells)))
    core = torch.ones_like(counts, dtype=torch.bool)
    if config.voting:
        core = segment_sum(counts[second], first, len(cells)) > config.core_votes
        linked = core[first] & core[second]
        first, second = keep_edges(linked, first, second)
    component, count = components(len(cells), first, second)
    sizes = segment_sum(counts * core, component, count)
    cluster = component[cell]
    return renumber(cluster, sizes >= segment_max(min_size, cluster, count).clamp(min=1))[0]


def vote_for_leftovers(
    xyz: Tensor, room: Tensor, group: Tensor, cluster: Tensor, reach: Tensor, nearest_within: float
) -> Tensor:
    """PBNet's Algorithm 1: [N] clusters, with the points that had none given one where possible.

    Such a point joins the cluster with most core points of its [N] group within its [N] reach, in
    metres, which is the same throughout a group. Failing that, it joins the nearest core point of
    its [N] room, if that is closer than `nearest_within`.
    """
    core, left = cluster >= 0, torch.nonzero(cluster < 0)[:, 0]
    if not len(left):
        return cluster
    scaled = xyz / reach[:, None]
    cells, counts, cell = _pool(scaled, cluster, 1 / 4)
    cell_cluster = segment_max(cluster, cell, len(cells))
    cell_group = segment_max(group.where(core, -1), cell, len(cells))
    voter, near = pairs_within(1, scaled[left], group[left], cells, cell_group)
    winner, _ = plurality(voter, cell_cluster[near], len(left), counts[near])

    # Those who have a cluster now ask in a group that has no points.
    asking = room[left].where(winner < 0, -2)
    voter, near = pairs_within(nearest_within, xyz[left], asking, xyz, room.where(core, -1))
    distances = (xyz[left[voter]] - xyz[near]).norm(dim=1)
    nearest = distances == -segment_max(-distances, voter, len(left))[voter]
    neighbour, _ = plurality(voter, cluster[near].where(nearest, -1), len(left))
    return cluster.index_copy(0, left, torch.maximum(winner, neighbour))


def assign_parts(cluster: Tensor, part: Tensor, sizes: Tensor, config: GroupingConfig) -> Tensor:
    """[P] proposals of parts with these [P] sizes, from the [N] clusters and parts of voxels.

    Each part goes whole to the cluster that holds most of it.
    """
    winner = _holder(cluster, part, sizes, config.part_share)
    number = number_keys(winner)
    totals = segment_sum(sizes * (winner >= 0), number, len(sizes))
    return renumber(number, totals >= config.min_voxels)[0]


def cluster_of_parts(cluster: Tensor, part: Tensor, parts: int, least_share: float) -> Tensor:
    """[V] the cluster that holds most of each voxel's part, if it holds over that share."""
    return _holder(cluster, part, segment_count(part, parts), least_share)[part]


def _holder(cluster: Tensor, part: Tensor, sizes: Tensor, least_share: float) -> Tensor:
    winner, share = plurality(part, cluster, len(sizes))
    return torch.where(share > least_share * sizes, winner, -1)


def overlaps(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The [E] pairs of two [V] clusterings that share a voxel, and each pair's IoU."""
    both = (a >= 0) & (b >= 0)
    pairs, pair = distinct(pack_pair(a[both], b[both]))
    shared = torch.bincount(pair)
    first, second = first_of(pairs), second_of(pairs)
    sizes = torch.bincount(a + 1)[first + 1] + torch.bincount(b + 1)[second + 1]
    return first, second, shared / (sizes - shared)
