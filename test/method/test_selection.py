import pytest
import torch
from helpers import TINY

from ipca_ros.method.grouping import overlaps
from ipca_ros.method.selection import settle_names, suppress_duplicates


def test_a_duplicate_goes_and_a_small_overlap_falls_to_the_better():
    sets = torch.tensor([[0, 0, 0, 0, 1, 1, 1, 1, -1, -1], [2, 2, 2, -1, -1, -1, -1, 3, 3, 3]])
    kept = suppress_duplicates(sets, torch.tensor([0.5, 0.6, 0.9, 0.7]))
    assert kept.tolist() == [2, 2, 2, -1, 1, 1, 1, 3, 3, 3]


@pytest.mark.parametrize("seed", range(10))
def test_it_keeps_what_greedy_suppression_keeps(seed):
    torch.manual_seed(seed)
    sets = torch.randint(8, (2, 200)).sort(1).values + torch.tensor([[0], [8]])
    sets[1], score = sets[1].roll(12), torch.rand(16)
    pairs = zip(*(each.tolist() for each in overlaps(*sets)), strict=True)
    rivals, kept = [{a, b} for a, b, iou in pairs if iou > 0.3], []
    for each in score.argsort(descending=True).tolist():
        kept += [each] * (not any({each, other} in rivals for other in kept))
    expected = [next((each for each in kept if each in voxel), -1) for voxel in sets.T.tolist()]
    assert suppress_duplicates(sets, score).tolist() == expected


def test_a_doubtful_name_gives_way_to_object_and_stays_a_hypothesis():
    chair, sofa, any_object = (TINY.classes.index(name) for name in ("chair", "sofa", "object"))
    scores = torch.zeros(2, len(TINY.classes))
    scores[:, [chair, sofa, any_object]] = torch.tensor([[0.65, 0.1, 0.95], [0.25, 0.2, 0.9]])
    settled = settle_names(scores, TINY)
    assert settled.argmax(1).tolist() == [chair, any_object] and settled[1, chair] == 0.25
