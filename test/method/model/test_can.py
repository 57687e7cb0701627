import torch

from ipca_ros.method.model.can import ContextAggregationNetwork


def test_context_reaches_two_parts_along_the_graph_and_no_further():
    can = ContextAggregationNetwork(16, 5).eval()
    chain = torch.stack([torch.arange(3), torch.arange(1, 4)])
    edges, parts = torch.cat([chain, chain.flip(0)], 1), torch.rand(5, 16)
    changed = parts.index_add(0, torch.tensor([0]), torch.full((1, 16), 5.0))
    moved = (can(parts, edges) != can(changed, edges)).any(1)
    assert moved.tolist() == [True, True, True, False, False]
