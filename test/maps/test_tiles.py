import numpy as np
import pytest
import torch
from helpers import joined, moved, subset

from harness.compare import agreement
from ipca_ros import Segmenter, Tracker
from ipca_ros.maps import tiles


@pytest.fixture(autouse=True)
def _tiled(result, monkeypatch):
    """After `result`, which is of the room as a whole."""
    monkeypatch.setattr(tiles, "WHOLE", 0)


@pytest.fixture
def sofa(room):
    ids = room.instance[room.label == room.classes.index("sofa")]
    return room.instance == np.bincount(ids).argmax()


def test_tiles_give_the_objects_of_the_whole(segmenter, room, result):
    assert agreement(result, segmenter(room.cloud)) > 0.8


@pytest.mark.parametrize("place", [(0, 1.8), (1.8, 0), (0, 0), (3.6, -7.2), (0.4, 0.3)])
def test_a_sofa_on_an_edge_or_a_corner_is_one_object(segmenter, room, sofa, place):
    points = room.cloud.xyz[sofa]
    assert np.ptp(points, axis=0).max() > 1.8
    found = segmenter(moved(room.cloud, [*(place - points.mean(0)[:2]), 0]))
    shares = np.bincount(found.instance[sofa]) / sofa.sum()
    assert shares.max() > 0.9 and found.objects[shares.argmax() - 1].label == "sofa"


def test_an_update_computes_only_what_changed_and_equals_a_full_run(segmenter, room, sofa):
    others = [moved(room.cloud, (9 * number, 0, 0)) for number in (1, 2)]
    tracker, computed = Tracker(segmenter), []

    def watch(waiting):
        computed.append(len(waiting))
        return waiting

    # The map's middle moves, and with it the origin of the voxels.
    maps = [[room.cloud], [room.cloud, *others], [room.cloud, *others]]
    for rooms in [*maps, [subset(room.cloud, ~sofa), *others]]:
        updated, full = tracker(joined(*rooms), progress=watch), segmenter(joined(*rooms))
        assert (updated.label == full.label).all() and (updated.score == full.score).all()
        assert [each.center for each in updated.objects] == [each.center for each in full.objects]
    first, grown, same, changed = computed
    assert grown < 2.9 * first and same == 0 and 0 < changed <= 4


def test_shuffled_points_and_a_far_stray_change_no_tile(segmenter, room):
    tracker, computed = Tracker(segmenter), []
    before = tracker(room.cloud)
    order = np.random.default_rng(0).permutation(len(room.cloud))
    stray = moved(subset(room.cloud, [0]), (300, -200, 0))
    after = tracker(
        joined(subset(room.cloud, order), stray), progress=lambda t: computed.extend(t) or t
    )
    assert len(computed) == 1 and (after.instance[:-1] == before.instance[order]).all()


def test_the_twins_level_and_tile_alike_and_make_no_tensor_without_its_device(
    segmenter, room, monkeypatch
):
    monkeypatch.setattr(tiles, "WHOLE", 50_000)
    storeys = joined(room.cloud, moved(room.cloud, (0, 0, 3.2)))
    cloud, twins = (
        moved(storeys, axes="x", degrees=-90),
        Segmenter.load(device="cpu", engine="torch"),
    )
    with torch.device("meta"):
        found = Tracker(twins)(cloud)
    assert found.up == (0, 1, 0) and agreement(segmenter(cloud), found) > 0.97
