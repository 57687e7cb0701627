import torch

from ipca_ros.ops.segments import plurality, renumber


def test_plurality_weighs_choices_and_gives_ties_to_the_lowest():
    index, choice, weight = torch.tensor([[0, 0, 0, 2, 2], [7, 3, 7, 9, 0], [1, 5, 2, 4, 4]])
    winner, total = plurality(index, choice, 3, weight)
    assert (winner.tolist(), total.tolist()) == ([3, -1, 0], [5, 0, 4])


def test_renumbering_closes_gaps_and_keeps_none():
    ids, count = renumber(torch.tensor([2, -1, 0, 1, 2]), torch.tensor([True, False, True]))
    assert (ids.tolist(), count) == ([1, -1, 0, -1, 1], 2)
