"""The pair net, which says whether two parts belong to one object. It is not in the papers."""

import numpy as np
import torch
from numba import prange
from torch import Tensor, nn

from ipca_ros.method.model.unet import mlp
from ipca_ros.ops.bridge import share_threads, view
from ipca_ros.ops.compiling import compiled
from ipca_ros.ops.dispatch import Primitive

_WIDTH = 48
_MEASURES = 9  # of a pair, as listed in `forward`


class PairNet(nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.embed = mlp(features, _WIDTH, _WIDTH)
        self.classify = mlp(2 * _WIDTH + _MEASURES, _WIDTH, 1)

    def forward(
        self, features: Tensor, classes: Tensor, centres: Tensor, votes: Tensor, sizes: Tensor,
        pairs: Tensor, touching: Tensor,
    ) -> Tensor:  # fmt: skip
        """[E] logits for [2, E] pairs of parts, of which the [E] `touching` are adjacent.

        The parts have mean [P, C] features, [P, classes] probabilities, [P, 3] centres and votes
        in metres, and [P] sizes in voxels. The order of a pair makes no difference.
        """

        def ends(values: Tensor) -> tuple[Tensor, Tensor]:
            return values.index_select(0, pairs[0]), values.index_select(0, pairs[1])

        def apart(places: Tensor) -> list[Tensor]:
            step = torch.sub(*ends(places))
            return [(4 * step[:, :2].norm(dim=1)).log1p(), (4 * step[:, 2].abs()).log1p()]

        log_sizes = ends(sizes.log() / 3)
        measures = [
            *apart(centres),
            *apart(votes),
            torch.minimum(*log_sizes),
            torch.maximum(*log_sizes),
            torch.add(*ends((votes - centres).norm(dim=1))),
            torch.mul(*ends(classes.sqrt())).sum(1),
            touching.float(),
        ]
        return self.classify(pair_inputs(self.embed(features), pairs, torch.stack(measures)))[:, 0]


@Primitive
def pair_inputs(embedded: Tensor, pairs: Tensor, measures: Tensor) -> Tensor:
    """[E, 2 * C + M] from [P, C] parts, [2, E] pairs of them and those pairs' [M, E] measures."""
    a, b = (embedded.index_select(0, end) for end in pairs)
    return torch.cat([(a - b).abs(), a + b, 2 * measures.T], 1)


@pair_inputs.on_cpu
def _pair_inputs(embedded: Tensor, pairs: Tensor, measures: Tensor) -> Tensor:
    if torch.is_grad_enabled():
        return pair_inputs.twin(embedded, pairs, measures)
    share_threads()
    return torch.from_numpy(_side_by_side(view(embedded), view(pairs), view(measures)))


@compiled(parallel=True, nogil=True)
def _side_by_side(embedded: np.ndarray, pairs: np.ndarray, measures: np.ndarray) -> np.ndarray:
    width = np.uint64(embedded.shape[1])
    rows = np.empty((pairs.shape[1], 2 * embedded.shape[1] + len(measures)), np.float32)
    for pair in prange(len(rows)):
        a, b = np.uint64(pairs[0, pair]), np.uint64(pairs[1, pair])
        for column in range(width):
            rows[pair, column] = abs(embedded[a, column] - embedded[b, column])
        for column in range(width):
            rows[pair, width + column] = embedded[a, column] + embedded[b, column]
        for column in range(np.uint64(len(measures))):
            rows[pair, width + width + column] = 2 * measures[column, pair]
    return rows
