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
        voxels = sample_parts(scene.part, samples)
        local = scene.xyz[voxels]
        means = local.mean(1)
        local = local - means[:, None]
        middles = local[:, _evenly(scene.part.new_tensor([samples]), centres)[0]]  # [P, M, 3]
        distances, near = between(middles, local).topk(self.config.part_neighbours, largest=False)
        near = torch.where(distances < RADIUS, near, near[..., :1])
        # A linear map commutes with the grouping, so each voxel is mapped once, before it.
        inputs = [scene.position, scene.xyz - means.index_select(0, scene.part), features]
        rows = voxels.gather(1, near.flatten(1)).view(-1, near.shape[2])
        pooled = max_of_rows(self.point(torch.cat(inputs, 1)), rows)
        middles = middles.flatten(0, 1)
        pooled = self.point_norm(pooled - self.centre(middles))
        whole = self.part(torch.cat([middles, pooled], 1)).unflatten(0, (-1, centres))
        return self.part_norm(whole.amax(1))


def sample_parts(part: Tensor, count: int) -> Tensor:
    """[P, count] voxels spread evenly over each part."""
    return sort_keys(part)[1][_evenly(torch.bincount(part), count)]


def between(middles: Tensor, local: Tensor) -> Tensor:
    """[P, M, S] distances from [P, M, 3] to [P, S, 3]."""
    return torch.cdist(middles, local, compute_mode="donot_use_mm_for_euclid_dist")


def _evenly(sizes: Tensor, count: int) -> Tensor:
    """[P, count] rows spread evenly over each of [P] consecutive runs. Short runs repeat rows."""
    steps = 2 * torch.arange(count, device=sizes.device) + 1
    return (sizes.cumsum(0) - sizes)[:, None] + steps * sizes[:, None] // (2 * count)
