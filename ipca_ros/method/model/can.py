"""The Context Aggregation Network (Sec. III-B.2, Fig. 3b)."""

import torch
from torch import Tensor, nn

from ipca_ros.method.model.unet import NormReLU, Projection, mlp
from ipca_ros.ops.segments import segment_max


class _GraphLayer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.mix = Projection(2 * width, width)  # W1 and W2, side by side
        self.norm = NormReLU(width)

    def forward(self, parts: Tensor, edges: Tensor) -> Tensor:
        messages = segment_max(parts.index_select(0, edges[1]), edges[0], len(parts))  # Eq. 1
        return self.norm(self.mix(torch.cat([parts, messages], 1)))  # Eq. 2


class ContextAggregationNetwork(nn.Module):
    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList([_GraphLayer(width), _GraphLayer(width)])
        self.classify = mlp(width, width, classes)  # Eq. 3

    def forward(self, parts: Tensor, edges: Tensor) -> Tensor:
        """[P, classes] logits from [P, width] embeddings and the [2, E] graph."""
        for layer in self.layers:
            parts = layer(parts, edges)
        return self.classify(parts)
