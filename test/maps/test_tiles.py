from functools import partial

import numpy as np
import pytest
import torch
from helpers import joined, moved

from harness.compare import agreement
from ipca_ros import Segmenter, Tracker
from ipca_ros.maps import tiles
from ipca_ros.method.pipeline import segment_voxels
from ipca_ros.method.results import Labels
from ipca_ros.method.voxels import voxelise_cloud


@pytest.fixture(autouse=True)
def _tiled(result, monkeypatch):
    """After `result`, which is of the room as a whole."""
    monkeypatch.setattr(tiles, "WHOLE", 0)


@pytest.fixture(scope="module")
def tiler():
    return Segmenter.load(device="cpu", tile=3.6)


@pytest.fixture
def sofa(room):
    ids = room.instance[room.label == room.classes.index("sofa")]
    return room.instance == np.bincount(ids).argmax()


def test_tiles_give_the_objects_of_the_whole(tiler, room, result):
    assert agreement(result, tiler(room.cloud)) > 0.8


@pytest.mark.parametrize("side", [1.6, 2.2, 3.0])
def test_a_sofa_in_several_tiles_is_one_object(room, sofa, side):
    found = Segmenter.load(device="cpu", tile=side)(room.cloud)
    shares = np.bincount(found.instance[sofa]) / sofa.sum()
    assert np.ptp(room.cloud.xyz[sofa], axis=0).max() > 1.8
    assert shares.max() > 0.9 and found.objects[shares.argmax() - 1].label == "sofa"


def test_tiles_give_the_same_in_a_batch_as_one_by_one(tiler, room):
    voxels, counts = voxelise_cloud(room.cloud, 0.05), []

    def run(batch):
        method = partial(segment_voxels, tiler.model)
        with torch.inference_mode():
            return tiles.label_in_tiles(
                voxels, 3, batch, method, lambda b: counts.append(len(b)) or b
            )

    alone, together = run(0), run(np.inf)
    assert counts[0] >= 4 and counts[1] == 1
    assert (alone.label == together.label).float().mean() > 0.999
    assert (alone.proposal == together.proposal).float().mean() > 0.999


def test_tiles_keep_within_their_limits_and_their_margins_are_a_small_share(room, monkeypatch):
    monkeypatch.setattr(tiles, "TILE", 100_000)
    width, depth, _ = np.ptp(room.cloud.xyz, axis=0)
    rooms = (moved(room.cloud, (x * width, y * depth, 0)) for x in range(4) for y in range(3))
    voxels, sizes = voxelise_cloud(joined(*rooms), 0.05), []

    def label(tile):
        sizes.append(len(tile.keys))
        return Labels(0 * tile.keys.int() - 1, 0 * tile.keys.short(), torch.zeros(0, 1))

    labels = tiles.label_in_tiles(voxels, 100, 0, label, iter)
    assert (labels.label == 0).all() and len(sizes) > 2
    assert max(sizes) < 1.25 * tiles.TILE and sum(sizes) < 1.2 * len(voxels.keys)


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
    assert found.up == (0, 1, 0) and agreement(segmenter(cloud), found) > 0.9
