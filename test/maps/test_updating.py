import numpy as np
import pytest
import torch
from helpers import joined, moved, subset

from harness.compare import agreement
from ipca_ros import Cloud, Tracker
from ipca_ros import segmenter as segmenting
from ipca_ros.maps.updating import _patched
from ipca_ros.method.results import Labels
from ipca_ros.segmenter import History


@pytest.fixture
def computed(monkeypatch):
    """How many voxels each run of the method gets."""
    sizes, method = [], segmenting.segment_voxels

    def watched(model, voxels, *args, **kwargs):
        sizes.append(len(voxels.keys))
        return method(model, voxels, *args, **kwargs)

    monkeypatch.setattr(segmenting, "segment_voxels", watched)
    return sizes


@pytest.fixture
def sofa(room):
    ids = room.instance[room.label == room.classes.index("sofa")]
    return room.instance == np.bincount(ids).argmax()


def test_a_sofa_goes_and_comes_back_for_part_of_a_rooms_work(
    segmenter, room, result, sofa, computed
):
    tracker = Tracker(segmenter)
    tracker(room.cloud)
    gone, back = tracker(subset(room.cloud, ~sofa)), tracker(room.cloud)
    whole, *updates = computed
    assert len(updates) == 2 and max(updates) < 0.6 * whole
    assert agreement(segmenter(subset(room.cloud, ~sofa)), gone) > 0.85
    assert agreement(result, back) > 0.85
    shares = np.bincount(back.instance[sofa]) / sofa.sum()
    assert shares.max() > 0.9 and tracker.objects.get(shares.argmax()).label == "sofa"


def test_new_rooms_leave_the_first_as_it_was(segmenter, room, computed):
    """The map's middle moves, and with it the origin of the voxels."""
    tracker, count = Tracker(segmenter), len(room.cloud)
    before = tracker(joined(moved(room.cloud, (-9, 0, 0)), room.cloud))
    after = tracker(joined(before.cloud, *(moved(room.cloud, (x, 0, 0)) for x in (9, 18))))
    assert len(computed) == 2 and computed[1] < 1.05 * computed[0]
    assert (after.instance[: 2 * count] == before.instance).all()
    assert (after.score[: 2 * count] == before.score).all()
    assert agreement(segmenter(after.cloud), after) > 0.9


def test_shuffled_points_and_a_far_stray_compute_nothing(segmenter, room, computed):
    tracker = Tracker(segmenter)
    before = tracker(room.cloud)
    order = np.random.default_rng(0).permutation(len(room.cloud))
    stray = moved(subset(room.cloud, [0]), (300, -200, 0))
    after = tracker(joined(subset(room.cloud, order), stray))
    assert len(computed) == 1 and (after.instance[:-1] == before.instance[order]).all()


def test_a_map_that_grows_in_slices_ends_with_the_objects_of_a_full_run(segmenter, room, result):
    tracker, x = Tracker(segmenter), room.cloud.xyz[:, 0]
    for end in np.quantile(x, np.linspace(0.5, 1, 8)):
        found = tracker(subset(room.cloud, x <= end))
    assert agreement(result, found) > 0.8


def test_a_new_proposal_takes_a_fragment_whole_but_nothing_of_an_object_that_it_grazes():
    def labels(proposal):
        proposal = torch.tensor(proposal).int()
        return Labels(proposal, proposal.short(), torch.rand(int(proposal.max()) + 1, 2))

    # Object 0 was touched, 1 is a fragment beside it, and 2 lies mostly out of sight.
    old, new = labels([0, 0, -1, 1, 1, 1, 2, 2, 2, 2, 2]), labels([0, 0, 0, 0, 0, -1, 0, 1])
    touched, rows = torch.tensor([True, False, False]), torch.arange(8)
    found = _patched(old, touched, rows, rows < 3, new)
    assert found.proposal.tolist() == [1] * 6 + [0] * 5
    assert torch.equal(found.scores, torch.stack([old.scores[2], new.scores[0]]))


def test_a_room_that_vanishes_takes_its_objects_along_and_computes_nothing(
    segmenter, room, computed
):
    history, count = History(), len(room.cloud)
    clouds = joined(room.cloud, moved(room.cloud, (9, 0, 0))), room.cloud
    both, one = (segmenter.find(each, history, None, 0.4, iter) for each in clouds)
    before, after = (each.result(each.objects) for each in (both, one))
    assert len(computed) == 1 and (after.score == before.score[:count]).all()
    assert len(after.objects) == len(set(before.instance[:count]) - {0})


def test_a_map_that_loses_its_colour_is_labelled_anew(segmenter, room, computed):
    tracker = Tracker(segmenter)
    tracker(room.cloud), tracker(Cloud(room.cloud.xyz))
    assert computed == [computed[0]] * 2
