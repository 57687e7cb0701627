import pytest
import torch

from ipca_ros.ops import neighbours


@pytest.mark.parametrize("search", [neighbours.sorted_pairs, neighbours.sorted_pairs.twin])
@pytest.mark.parametrize(("queries", "points"), [(300, 400), (1, 50), (2, 9000), (0, 5), (5, 0)])
def test_pairs_are_those_of_an_all_pairs_search(monkeypatch, threads, search, queries, points):
    monkeypatch.setattr(neighbours, "sorted_pairs", search)
    a, b = torch.randn(queries, 3), torch.randn(points, 3)
    group_a, group_b = torch.randint(2, (queries,)), torch.randint(2, (points,))
    expected = ((a[:, None] - b).norm(dim=2) < 0.7) & (group_a[:, None] == group_b)
    found = torch.stack(neighbours.pairs_within(0.7, a, group_a, b, group_b), 1)
    assert sorted(found.tolist()) == expected.nonzero().tolist()


def test_points_pair_with_each_other_and_themselves():
    xyz = torch.tensor([[5.0, 0, 0], [0, 0, 0], [0.05, 0, 0]])
    found = torch.stack(neighbours.pairs_within(0.1, xyz), 1)
    assert sorted(found.tolist()) == [[0, 0], [1, 1], [1, 2], [2, 1], [2, 2]]


def test_a_crowded_cell_outgrows_the_first_buffer():
    first, _ = neighbours.pairs_within(1, torch.rand(3, 3) / 2, points=torch.rand(5000, 3) / 2)
    assert torch.bincount(first).tolist() == [5000] * 3
