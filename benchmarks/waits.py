"""How often the host would wait for a GPU, counted on the CPU."""

from collections.abc import Iterator
from unittest.mock import patch

from benchmarks.measure import table
from harness.maps import Maps
from harness.waits import as_on_a_gpu
from ipca_ros import Segmenter
from ipca_ros.maps import tiles
from ipca_ros.segmenter import History


def _rows(maps: Maps) -> Iterator[list[object]]:
    segmenter, label_in_tiles = (
        Segmenter.load(device="cpu", precision="single"),
        tiles.label_in_tiles,
    )
    in_tiles = []

    def in_batches(voxels, side, _, *rest):
        before = waits.total()
        labels = label_in_tiles(voxels, side, tiles.GPU_BATCH, *rest)
        in_tiles.append(waits.total() - before)
        return labels

    for name in maps.rooms:
        with patch.object(tiles, "label_in_tiles", in_batches), as_on_a_gpu() as waits:
            segmenter.find(maps.clouds[name], History(), None, segmenter.settings.min_score, iter)
        yield [maps.title(name), waits.total(), in_tiles.pop() if in_tiles else ""]


def run(maps: Maps) -> None:
    table("Waits for a GPU", ["Map", "In all", "To cut, label and join its tiles"], _rows(maps))
