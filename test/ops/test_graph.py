import numpy as np
import pytest
import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ipca_ros.ops.dispatch import twins_only
from ipca_ros.ops.graph import components, distinct_edges


@pytest.mark.parametrize("twins", [False, True])
@pytest.mark.parametrize("edges", [0, 100, 260, 2000])
def test_components_equal_scipys(twins, edges):
    first, second = torch.randint(500, (2, edges))
    graph = coo_array((np.ones(edges), (first.numpy(), second.numpy())), shape=(500, 500))
    expected_count, expected = connected_components(graph, directed=False)
    with twins_only(twins):
        labels, count = components(500, first, second)
    assert (count, labels.tolist()) == (expected_count, expected.tolist())


def test_distinct_edges_have_no_direction_and_no_loops():
    edges, place = distinct_edges(
        torch.tensor([3, 1, 2, -1, 0, 4]), torch.tensor([1, 3, 2, 5, 7, -1])
    )
    assert edges.T.tolist() == [[0, 7], [1, 3]] and place.tolist() == [1, 1, -1, -1, 0, -1]
