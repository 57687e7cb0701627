"""The Implicit Part Network (Sec. III-B.1, Fig. 3a)."""

import numpy as np
import torch
from numba import prange
from torch import Tensor, nn

from ipca_ros.method.architecture import NetworkConfig
from ipca_ros.method.model.unet import NormReLU, Projection
from ipca_ros.method.scene import Scene
from ipca_ros.ops.bridge import share_threads, view
from ipca_ros.ops.compiling import compiled
from ipca_ros.ops.dispatch import Primitive
from ipca_ros.ops.pairs import MAX_SECOND
from ipca_ros.ops.segments import max_of_rows
from ipca_ros.ops.sorting import sort_keys

RADIUS = 0.4  # metres, of a neighbourhood


class ImplicitPartNetwork(nn.Module):
    """A PointNet++ of two layers: over neighbourhoods within a part, then over the part."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config, width = config, config.context_width
        self.point = Projection(6 + config.widths[0], width)
        self.centre = nn.Linear(3, width, bias=False)
        self.part = Projection(3 + width, width)
        self.point_norm, self.part_norm = NormReLU(width), NormReLU(width)

    def forward(self, features: Tensor, scene: Scene) -> Tensor:
        """[P, context_width] from the backbone's [V, C]."""
        samples = sample_parts(scene.part, scene.part_sizes, self.config.part_samples)
        means, middles, rows = neighbourhoods(scene.xyz, samples, self.config)
        # A linear map commutes with the grouping, so each voxel is mapped once, before it.
        inputs = [scene.position, scene.xyz - means.index_select(0, scene.part), features]
        pooled = max_of_rows(self.point(torch.cat(inputs, 1)), rows)
        pooled = self.point_norm(pooled - self.centre(middles))
        whole = self.part(torch.cat([middles, pooled], 1))
        return self.part_norm(whole.unflatten(0, (-1, self.config.part_centres)).amax(1))


def sample_parts(part: Tensor, sizes: Tensor, count: int) -> Tensor:
    """[P, count] voxels spread evenly over each part, from their [V] parts and those [P] sizes."""
    return sort_keys(part)[1].take(_evenly(sizes, count))


@Primitive
def neighbourhoods(
    xyz: Tensor, samples: Tensor, config: NetworkConfig
) -> tuple[Tensor, Tensor, Tensor]:
    """M neighbourhoods in each of P parts, from the [P, S] rows of its samples of [V, 3] voxels.

    The results are the [P, 3] means of the samples, the [P * M, 3] centres in metres from those,
    and the [P * M, K] voxels nearest to each centre. One that is out of reach repeats the centre.
    """
    local = xyz[samples]
    means = local.mean(1)
    local = local - means[:, None]
    middles = local[:, _evenly(samples.new_full((1,), samples.shape[1]), config.part_centres)[0]]
    distances, near = between(middles, local).topk(config.part_neighbours, largest=False)
    near = torch.where(distances < RADIUS, near, near[..., :1])
    rows = samples.gather(1, near.flatten(1)).view(-1, config.part_neighbours)
    return means, middles.flatten(0, 1), rows


@neighbourhoods.on_cpu
def _neighbourhoods(
    xyz: Tensor, samples: Tensor, config: NetworkConfig
) -> tuple[Tensor, Tensor, Tensor]:
    share_threads()
    found = _nearest(view(xyz), view(samples), config.part_centres, config.part_neighbours)
    means, middles, rows = map(torch.from_numpy, found)
    return means, middles, rows


@compiled(parallel=True, nogil=True)
def _nearest(
    xyz: np.ndarray, samples: np.ndarray, centres: int, neighbours: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    parts, count = samples.shape
    means, middles = np.empty((parts, 3), xyz.dtype), np.empty((parts * centres, 3), xyz.dtype)
    # While a centre's samples are sorted, each is its squared distance's bits and then its row.
    rows = np.empty((parts * centres, neighbours), np.int64)
    for part in prange(parts):
        for axis in range(3):
            total = 0.0
            for sample in range(count):
                total += xyz[np.uint64(samples[part, sample]), axis]
            means[part, axis] = total / count
        for centre in range(centres):
            at = np.uint64(np.int64(part) * centres + centre)
            middle = samples[part, (2 * centre + 1) * count // (2 * centres)]
            x, y, z = xyz[middle, 0], xyz[middle, 1], xyz[middle, 2]
            for axis in range(3):
                middles[at, axis] = xyz[middle, axis] - means[part, axis]
            out_of_reach = np.int64(np.float32(RADIUS**2).view(np.int32)) << 32 | middle
            for place in range(neighbours):
                rows[at, place] = out_of_reach
            for sample in range(count):
                row = samples[part, sample]
                own = np.uint64(row)
                dx, dy, dz = xyz[own, 0] - x, xyz[own, 1] - y, xyz[own, 2] - z
                rank = np.int64(np.float32(dx * dx + dy * dy + dz * dz).view(np.int32)) << 32 | row
                for place in range(neighbours):  # an insertion sort with no branch
                    rows[at, place], rank = min(rows[at, place], rank), max(rows[at, place], rank)
            for place in range(neighbours):
                rows[at, place] &= MAX_SECOND
    return means, middles, rows


def between(middles: Tensor, local: Tensor) -> Tensor:
    """[P, M, S] distances from [P, M, 3] to [P, S, 3]."""
    return torch.cdist(middles, local, compute_mode="donot_use_mm_for_euclid_dist")


def _evenly(sizes: Tensor, count: int) -> Tensor:
    """[P, count] rows spread evenly over each of [P] consecutive runs. Short runs repeat rows."""
    steps = 2 * torch.arange(count, device=sizes.device) + 1
    return (sizes.cumsum(0) - sizes)[:, None] + steps * sizes[:, None] // (2 * count)
