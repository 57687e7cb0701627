"""How often the host would wait for a GPU."""

from functools import partial

import pytest
import torch
from helpers import joined, moved

from harness.compare import agreement
from harness.waits import as_on_a_gpu, counting
from ipca_ros import Segmenter
from ipca_ros.basics.device import download, upload
from ipca_ros.maps import tiles
from ipca_ros.method.pipeline import segment_voxels
from ipca_ros.method.voxels import voxelise_cloud
from ipca_ros.segmenter import History

MOST = 40


@pytest.fixture(scope="module")
def single():
    return Segmenter.load(device="cpu", precision="single")


@pytest.mark.parametrize(
    ("expression", "count"),
    [
        ("x.sum() + x[x.argsort()].where(x > 0, 1)", 0),
        ("upload([1, 2], x.device)", 0),
        ("download(x, x + 1), download(x)", 2),
        ("int(x[0]), bool(x[0]), x.tolist(), x.cpu()", 4),
        ("x[x > 1], x.nonzero(), x.unique(), x.repeat_interleave(x)", 4),
        ("x.new_tensor([1]), torch.tensor(1, device=x.device)", 2),
    ],
)
@torch.inference_mode()
def test_the_count_sees_each_kind_of_wait(expression, count):
    names = {"x": torch.arange(5), "torch": torch, "upload": upload, "download": download}
    with counting() as waits:
        eval(expression, names | {"__name__": "ipca_ros.example"})
    assert waits.total() == count


def test_a_room_waits_seldom_and_its_result_comes_down_once(single, room):
    with as_on_a_gpu() as waits:
        found = single.find(room.cloud, History(), None, single.settings.min_score, iter)
    assert waits.total() <= MOST, waits
    assert waits["segmenter.py _select"] == 1 and not any("description" in each for each in waits)
    assert agreement(single(room.cloud), found.result(found.objects)) > 0.95


@torch.inference_mode()
def test_a_batch_of_tiles_waits_no_more_than_a_room_may(single, room):
    voxels = voxelise_cloud(joined(room.cloud, moved(room.cloud, (9, 0, 0))), 0.05)
    with as_on_a_gpu() as waits:
        tiles.label_in_tiles(
            voxels, 4, tiles.GPU_BATCH, partial(segment_voxels, single.model), iter
        )
    assert waits["tiles.py _label_batch"] == 1 and waits.total() <= MOST, waits
