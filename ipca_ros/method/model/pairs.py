"""The pair net, which says whether two parts belong to one object. It is not in the papers."""

import torch
from torch import Tensor, nn

from ipca_ros.method.model.unet import mlp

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
        a, b = ends(self.embed(features))
        inputs = torch.cat([(a - b).abs(), a + b, 2 * torch.stack(measures, 1)], 1)
        return self.classify(inputs)[:, 0]
