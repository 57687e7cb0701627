"""The Implicit Part Network (Sec. III-B.1, Fig. 3a)."""

import torch
from torch import Tensor, nn

from ipca_ros.method.architecture import NetworkConfig
from ipca_ros.method.model.unet import NormReLU
from ipca_ros.method.scene import Scene
from ipca_ros.ops.segments import max_of_rows
from ipca_ros.ops.sorting import sort_keys

RADIUS = 0.4  # metres, of a neighbourhood


class ImplicitPartNetwork(nn.Module):
    """A PointNet++ of two layers: over neighbourhoods within a part, then over the part."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config, width = config, config.context_width
        self.point = nn.Linear(6 + config.widths[0], width, bias=False)
        self.centre = nn.Linear(3, width, bias=False)
        self.part = nn.Linear(3 + width, width, bias=False)
        self.point_norm, self.part_norm = NormReLU(width), NormReLU(width)

    def forward(self, features: Tensor, scene: Scene) -> Tensor:
        """[P, context_width] from the backbone's [V, C]."""
        samples, centres = self.config.part_samples, self.config.part_centres
        local, inputs = describe_samples(sample_parts(scene.part, samples), features, scene)
        middles = local[:, _evenly(scene.part.new_tensor([samples]), centres)[0]]  # [P, M, 3]
        distances, near = between(middles, local).topk(self.config.part_neighbours, largest=False)
        # A linear map commutes with the grouping, so each sample is mapped once, before it.
        pooled = pool(self.point(inputs), torch.where(distances < RADIUS, near, near[..., :1]))
        middles = middles.flatten(0, 1)
        pooled = self.point_norm(pooled - self.centre(middles))
        whole = self.part(torch.cat([middles, pooled], 1)).unflatten(0, (-1, centres))
        return self.part_norm(whole.amax(1))


def sample_parts(part: Tensor, count: int) -> Tensor:
    """[P, count] voxels spread evenly over each part."""
    return sort_keys(part)[1][_evenly(torch.bincount(part), count)]


def describe_samples(voxels: Tensor, features: Tensor, scene: Scene) -> tuple[Tensor, Tensor]:
    """The [P, S, 3] metres of [P, S] voxels from their mean, and their [P, S, 6 + C] inputs."""
    local = scene.xyz[voxels]
    local = local - local.mean(1, keepdim=True)
    sampled = features.index_select(0, voxels.flatten()).unflatten(0, voxels.shape)
    return local, torch.cat([scene.position[voxels], local, sampled], 2)


def between(middles: Tensor, local: Tensor) -> Tensor:
    """[P, M, S] distances from [P, M, 3] to [P, S, 3]."""
    return torch.cdist(middles, local, compute_mode="donot_use_mm_for_euclid_dist")


def pool(mapped: Tensor, near: Tensor) -> Tensor:
    """[P * M, C] maxima of [P, S, C] over the [P, M, K] samples of each neighbourhood."""
    near = near + mapped.shape[1] * torch.arange(len(near), device=near.device)[:, None, None]
    return max_of_rows(mapped.flatten(0, 1), near.flatten(0, 1))


def _evenly(sizes: Tensor, count: int) -> Tensor:
    """[P, count] rows spread evenly over each of [P] consecutive runs. Short runs repeat rows."""
    steps = 2 * torch.arange(count, device=sizes.device) + 1
    return (sizes.cumsum(0) - sizes)[:, None] + steps * sizes[:, None] // (2 * count)
