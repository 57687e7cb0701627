"""IPN and CAN as the authors' released checkpoint has them, which is not as the paper's text."""

import torch
from torch import Tensor, nn

from ipca_ros.method.architecture import NetworkConfig
from ipca_ros.method.model.ipn import RADIUS, between, sample_parts
from ipca_ros.method.scene import Scene
from ipca_ros.ops.segments import max_of_rows, segment_max

_PARTS = 512  # at a time, since each has a square of distances


def scattered_samples(part: Tensor, count: int) -> Tensor:
    """[P, count] voxels. A neighbourhood is the first in reach, so their order must not cluster."""
    order = (torch.arange(count, device=part.device) * 0.6180339887 % 1).argsort()
    return sample_parts(part, torch.bincount(part), count)[:, order]


def describe_samples(voxels: Tensor, features: Tensor, scene: Scene) -> tuple[Tensor, Tensor]:
    """The [P, S, 3] metres of [P, S] voxels from their mean, and their [P, S, 6 + C] inputs."""
    local = scene.xyz[voxels]
    local = local - local.mean(1, keepdim=True)
    sampled = features.index_select(0, voxels.flatten()).unflatten(0, voxels.shape)
    return local, torch.cat([scene.position[voxels], local, sampled], 2)


def pool(mapped: Tensor, near: Tensor) -> Tensor:
    """[P * M, C] maxima of [P, S, C] over the [P, M, K] samples of each neighbourhood."""
    near = near + mapped.shape[1] * torch.arange(len(near), device=near.device)[:, None, None]
    return max_of_rows(mapped.flatten(0, 1), near.flatten(0, 1))


class ReleasedIPN(nn.Module):
    """Every sample is a neighbourhood's centre, and biases stand where the text has norms."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config, width = config, config.context_width
        self.point = nn.Linear(6 + config.widths[0], width)
        self.part = nn.Linear(3 + width, width)

    def forward(self, features: Tensor, scene: Scene) -> Tensor:
        """[P, context_width] from the backbone's [V, C]."""
        voxels = scattered_samples(scene.part, self.config.part_samples)
        return torch.cat([self._embed(each, features, scene) for each in voxels.split(_PARTS)])

    def _embed(self, voxels: Tensor, features: Tensor, scene: Scene) -> Tensor:
        local, inputs = describe_samples(voxels, features, scene)
        samples = voxels.shape[1]
        places = torch.arange(samples, device=voxels.device, dtype=torch.int16)
        places = torch.where(between(local, local) < RADIUS, places, samples)
        near = places.topk(self.config.part_neighbours, largest=False).values.long()
        pooled = pool(self.point(inputs), torch.where(near < samples, near, near[..., :1]))
        # The layer takes a neighbour's place relative to the centre.
        pooled = pooled.unflatten(0, voxels.shape) - local @ self.point.weight[:, 3:6].T
        return self.part(torch.cat([local, pooled.relu()], 2)).amax(1).relu()


class _SageLayer(nn.Module):
    """GraphSAGE's `pool`, on a graph with self-loops."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.pool, self.mix = nn.Linear(width, width), nn.Linear(2 * width, width)

    def forward(self, parts: Tensor, edges: Tensor) -> Tensor:
        sent = self.pool(parts).relu()
        heard = segment_max(sent.index_select(0, edges[1]), edges[0], len(parts)).maximum(sent)
        return self.mix(torch.cat([parts, heard], 1))


class ReleasedCAN(nn.Module):
    def __init__(self, config: NetworkConfig, classes: int) -> None:
        super().__init__()
        self.first, self.second = (_SageLayer(config.context_width) for _ in range(2))
        self.activation = nn.LeakyReLU(config.leak)
        self.classify = nn.Linear(config.context_width, classes)

    def forward(self, parts: Tensor, edges: Tensor) -> Tensor:
        """[P, classes] logits from [P, width] embeddings and the [2, E] graph."""
        return self.classify(self.second(self.activation(self.first(parts, edges)), edges))
