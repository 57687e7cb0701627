import numpy as np
import pytest
import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ipca_ros.ops.graph import components


@pytest.mark.parametrize("find", [components, components.twin])
@pytest.mark.parametrize("edges", [0, 100, 260, 2000])
def test_components_equal_scipys(find, edges):
    first, second = torch.randint(500, (2, edges))
    graph = coo_array((np.ones(edges), (first.numpy(), second.numpy())), shape=(500, 500))
    expected_count, expected = connected_components(graph, directed=False)
    labels, count = find(500, first, second)
    assert (count, labels.tolist()) == (expected_count, expected.tolist())
