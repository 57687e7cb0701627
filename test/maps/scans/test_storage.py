import numpy as np
from halls import LAP, hall

from harness.tours import SENSORS, tour
from ipca_ros import InputError, Settings, VoxelMap
from ipca_ros.maps.scans import storage


def saved_in_steps(path):
    scans = VoxelMap(max_cells=30_000)
    for number, each in enumerate(tour(hall(True), SENSORS["camera"], LAP)):
        scans.add(each.cloud.moved(each.pose), each.pose[:3, 3])
        if number % 20 == 19:
            storage.Snapshot.of(scans, scans.grid.unsaved).write(path)
            scans.grid.unsaved = set()
    return scans


def test_saving_only_what_changed_gives_the_whole_map(tmp_path):
    scans = saved_in_steps(tmp_path / "it's?.scans")
    loaded = storage.read(tmp_path / "it's?.scans", Settings())
    assert len(loaded) == len(scans) == 30_000 and loaded.clock == scans.clock
    for key, chunk in scans.grid.chunks.items():
        assert (loaded.grid.chunks[key].cells["key"] == chunk.cells["key"][chunk.alive()]).all()
    assert len(loaded.free.cubes()) == len(scans.free.cubes()) and loaded.cloud().rgb.max() == 150


def test_a_damaged_file_is_refused_or_read_but_never_crashes(tmp_path):
    path, rng, refused = tmp_path / "a.scans", np.random.default_rng(0), 0
    saved_in_steps(path)
    good = path.read_bytes()
    for _ in range(40):
        data = bytearray(good[: rng.choice([len(good), rng.integers(1, len(good))])])
        data[rng.integers(len(data))] ^= 0x55
        path.write_bytes(data)
        try:
            storage.read(path, Settings()).cloud()
        except InputError:
            refused += 1
    assert refused > 20
