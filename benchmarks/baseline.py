"""The same model and weights, run with the usual tools.

numpy's voxels, Open3D's normals, scipy's k-d tree and components, a compiled sequential
Felzenszwalb, spconv, and plain torch for the rest. Each works on the model's voxels, as our stages
do, and not on the far more numerous points. For average linkage and boxes, whose twins are shaped
for a GPU, it borrows our kernels.
"""

from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
import open3d
import torch
from numba import njit
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from torch import Tensor

from ipca_ros import Cloud, Segmentation, Segmenter
from ipca_ros.method.architecture import GroupingConfig, PartsConfig
from ipca_ros.method.linking import average_linkage
from ipca_ros.method.scene import _COMPANY
from ipca_ros.ops.dispatch import twins_only
from ipca_ros.ops.extents import bounds, outlines
from ipca_ros.ops.graph import distinct_edges


class Baseline(Segmenter):
    """Load it with `engine="spconv"`."""

    def __call__(self, cloud: Cloud) -> Segmentation:
        parts = self.model.config.parts
        tools = {
            "method.voxels.distinct_valid": _distinct_valid,
            "method.voxels.cell_sums": _cell_sums,
            "method.scene._neighbours": _graph,
            "method.scene.estimate_normals": lambda xyz, *_: _normals(xyz, parts),
            "method.parts.felzenszwalb": _felzenszwalb,
            "method.linking.average_linkage": average_linkage.kernels["cpu"],
            "objects.description.outlines": outlines.kernels["cpu"],
            "objects.description.bounds": bounds.kernels["cpu"],
            "maps.tiles.WHOLE": np.inf,  # tiles would add their margins to its work
            "method.proposing.cluster_votes": _cluster_votes,
            "method.proposing.vote_for_leftovers": _vote_for_leftovers,
        }
        with ExitStack() as stack, twins_only():
            for name, tool in tools.items():
                stack.enter_context(patch(f"ipca_ros.{name}", tool))
            return super().__call__(cloud)


def _distinct_valid(keys: Tensor) -> tuple[Tensor, Tensor]:
    found, place = map(torch.from_numpy, np.unique(keys.numpy(), return_inverse=True))
    return (found[1:], place - 1) if found[0] < 0 else (found, place)


def _cell_sums(xyz: Tensor, rgb: Tensor | None, cell: Tensor, count: int) -> Tensor:
    sums, bins = np.zeros((count + 1, 7)), cell.numpy() + 1
    for column, values in enumerate([*xyz.T, *([] if rgb is None else rgb.T)]):
        sums[:, column] = np.bincount(bins, values.numpy())
    sums[:, 6] = np.bincount(bins)
    return torch.from_numpy(sums[1:])


def _tree(xyz: np.ndarray) -> KDTree:
    return KDTree(xyz, balanced_tree=False, compact_nodes=False)  # the quickest to build


def _graph(xyz: Tensor, _: Tensor, config: PartsConfig) -> tuple[Tensor, Tensor, Tensor]:
    """Pairs as the product lists them, but one way only where that is all that is read."""
    tree = _tree(xyz.numpy())
    pairs = tree.query_pairs(config.radius, output_type="ndarray")
    company = 1 + np.bincount(pairs.ravel(), minlength=len(xyz))
    lonely = np.flatnonzero(company < _COMPANY)
    near = _tree(xyz.numpy()[lonely]).sparse_distance_matrix(
        tree, config.sparse_radius, output_type="ndarray"
    )
    far = np.c_[lonely[near["i"]], near["j"]]
    first, second = torch.from_numpy(np.vstack([pairs[company[pairs[:, 0]] >= _COMPANY], far]).T)
    return first, second, torch.from_numpy(company)


def _normals(xyz: Tensor, config: PartsConfig) -> tuple[Tensor, Tensor]:
    """Open3D takes one radius for all points, so the few lonely voxels get the usual one."""
    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(xyz.double().numpy()))
    cloud.estimate_covariances(open3d.geometry.KDTreeSearchParamRadius(config.radius))
    cloud.estimate_normals()  # from those covariances
    normals, spread = np.asarray(cloud.normals), np.asarray(cloud.covariances)
    least = np.einsum("ni,nij,nj->n", normals, spread, normals)
    roughness = (3 * least / np.einsum("nii->n", spread)).clip(0, 1)
    return torch.from_numpy(normals).float(), torch.from_numpy(roughness).float()


def _felzenszwalb(
    nodes: int, first: Tensor, second: Tensor, weights: Tensor, config: PartsConfig
) -> tuple[Tensor, int, Tensor]:
    order = weights.numpy().argsort()
    edges = (each.numpy()[order] for each in (first, second, weights))
    roots = _merge_in_order(nodes, *edges, config.merging, config.min_voxels)
    found, part = map(torch.from_numpy, np.unique(roots, return_inverse=True))
    first, second = part[first], part[second]
    return part, len(found), distinct_edges(first[first != second], second[first != second])[0]


@njit(cache=True)
def _merge_in_order(nodes, first, second, weights, merging, least):
    parent, size, limit = np.arange(nodes), np.ones(nodes), np.full(nodes, merging)

    def root(node):
        while parent[node] != node:
            parent[node] = parent[parent[node]]
            node = parent[node]
        return node

    for absorbing in (False, True):
        for edge, weight in enumerate(weights):
            a, b = root(first[edge]), root(second[edge])
            small = min(size[a], size[b]) < least
            if a != b and (small if absorbing else weight <= min(limit[a], limit[b])):
                a, b = (a, b) if size[a] > size[b] else (b, a)
                parent[b], size[a] = a, size[a] + size[b]
                limit[a] = weight + merging / size[a]
    return np.array([root(node) for node in range(nodes)])


def _apart(xyz: Tensor, group: Tensor) -> np.ndarray:
    """[N, 3] with each group lifted far from the others."""
    return xyz.double().numpy() + group.numpy()[:, None] * [0, 0, 1000]


def _cluster_votes(
    votes: Tensor, group: Tensor, min_size: Tensor, config: GroupingConfig
) -> Tensor:
    count = len(votes)
    pairs = _tree(_apart(votes, group)).query_pairs(config.radius, output_type="ndarray")
    core = np.bincount(pairs.ravel(), minlength=count) >= config.voting * config.core_votes
    first, second = pairs.T
    linked = core[first] & core[second]
    graph = coo_array((np.ones(linked.sum(), bool), (first[linked], second[linked])), (count,) * 2)
    _, cluster = connected_components(graph, directed=False)
    kept = core & (np.bincount(cluster)[cluster] >= min_size.numpy())
    numbers = np.full(count, -1)
    numbers[kept] = np.unique(cluster[kept], return_inverse=True)[1]
    return torch.from_numpy(numbers)


def _vote_for_leftovers(
    xyz: Tensor, room: Tensor, group: Tensor, cluster: Tensor, reach: Tensor, nearest_within: float
) -> Tensor:
    result = cluster.numpy().copy()
    core, left = np.flatnonzero(result >= 0), np.flatnonzero(result < 0)
    if not len(core) or not len(left):
        return cluster
    scaled = _apart(xyz / reach[:, None], group)
    near = _tree(scaled[left]).sparse_distance_matrix(_tree(scaled[core]), 1, output_type="ndarray")
    shape = len(left), result.max() + 1
    ballots = coo_array((np.ones(len(near)), (near["i"], result[core[near["j"]]])), shape).toarray()
    distances, nearest = _tree(xyz.numpy()[core]).query(xyz.numpy()[left], workers=-1)
    fallback = np.where(distances < nearest_within, result[core[nearest]], -1)
    result[left] = np.where(ballots.any(1), ballots.argmax(1), fallback)
    return torch.from_numpy(result)
