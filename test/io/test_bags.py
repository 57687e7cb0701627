import json

import numpy as np
import pytest
from bag_writer import BagWriter
from helpers import moved, subset

from harness.compare import named
from ipca_ros import Cloud, InputError
from ipca_ros.cli import main
from ipca_ros.config import NodeSettings
from ipca_ros.io.bags import Bag
from ipca_ros.io.files import read_cloud

RNG = np.random.default_rng(0)
CLOUD = Cloud(RNG.normal(size=(40, 3)).astype("f4"), RNG.integers(256, size=(40, 3), dtype="u1"))


@pytest.fixture(params=["ros1", "sqlite3", "mcap"])
def kind(request):
    return request.param


@pytest.fixture
def path(tmp_path, kind):
    return tmp_path / ("mein Büro.BAG" if kind == "ros1" else "mein Büro 2.1")


def storage(path):
    return next(f for f in path.iterdir() if f.suffix != ".yaml") if path.is_dir() else path


def test_the_last_map_is_read_from_the_folder_or_its_files(path, kind):
    with BagWriter(path, kind) as bag:
        for time, rows in enumerate([slice(5), slice(None), slice(0)], 1):
            bag.cloud("/map", time, subset(CLOUD, rows))
    for each in (path, *(path.iterdir() if path.is_dir() else ())):
        found = read_cloud(each)
        assert (found.xyz == CLOUD.xyz).all() and (found.rgb == CLOUD.rgb).all()
    if path.is_dir():  # as a recorder that was killed leaves it
        (path / "metadata.yaml").unlink()
        assert len(read_cloud(path)) == len(CLOUD)


def test_an_unclear_topic_lists_the_choices(path, kind):
    with BagWriter(path, kind) as bag:
        bag.cloud("/map", 1, CLOUD)
        bag.cloud("/scan", 1, subset(CLOUD, slice(3)))
    for topic in ("", "/mop"):
        with pytest.raises(InputError, match="--topic: /map, /scan"):
            read_cloud(path, topic)
    assert len(read_cloud(path, "scan")) == 3


def test_a_bag_with_no_cloud_lists_its_topics(path, kind):
    with BagWriter(path, kind) as bag:
        bag.transform("/tf", 1, "map", "odom", (0, 0, 0))
    with pytest.raises(InputError, match=r"no PointCloud2. Its topics: /tf \(1 tf2_msgs"):
        read_cloud(path)


def test_a_real_bag_with_no_cloud_does_too(scans):
    with pytest.raises(InputError, match="/velodyne_packets"):
        read_cloud(scans / "nebula_vlp16_bag")


def test_scans_are_placed_by_interpolated_and_static_transforms(path, kind):
    with BagWriter(path, kind) as bag:
        bag.transform("/tf_static", 0.5, "base", "lidar", (0, 0, 1))
        bag.transform("/tf", 1, "/map", "base", (0, 0, 0), 0)
        bag.cloud("/scan", 1.5, CLOUD, "lidar")
        bag.transform("/tf", 2, "/map", "base", (4, 0, 0), np.pi / 2)
        bag.cloud("/scan", 9, CLOUD, "lidar")
    bag = Bag(path)
    (scan,) = bag.scans(NodeSettings(map_frame=""))
    np.testing.assert_allclose(
        scan.cloud.moved(scan.placement.pose).xyz, moved(CLOUD, (2, 0, 1), "z", 45).xyz, atol=1e-5
    )
    assert "1 scans were left out" in bag.notes[0] and "frame 'map'" in bag.notes[1]
    assert [
        scan.placement.sensor.round(5).tolist()
        for scan in bag.scans(NodeSettings(map_frame="base"))
    ] == [[0, 0, 1]] * 2
    with pytest.raises(InputError, match="no transform in the bag links lidar to mars"):
        list(bag.scans(NodeSettings(map_frame="mars")))


def test_random_damage_is_read_or_refused_but_never_crashes(path, kind):
    with BagWriter(path, kind) as bag:
        bag.cloud("/map", 1, CLOUD)
    file, rng, refused = storage(path), np.random.default_rng(1), 0
    good = file.read_bytes()
    for _ in range(40):
        data = np.frombuffer(
            good[: rng.choice([len(good), rng.integers(1, len(good))])], "u1"
        ).copy()
        data[rng.choice(np.flatnonzero(data), 2)] = rng.integers(256)
        file.write_bytes(data.tobytes())
        try:
            assert read_cloud(path).xyz.shape[1] == 3
        except InputError:
            refused += 1
    assert refused > 10


def test_the_command_accumulates_a_bag_of_a_moving_sensor(tmp_path, room, result):
    with BagWriter(tmp_path / "run.1", "mcap") as bag:
        for time in range(1, 21):
            scan = moved(subset(room.cloud, slice(time - 1, None, 20)), (-0.1 * time, 0, 0))
            bag.transform("/tf", time, "odom", "camera", (0.1 * time, 0, 0), 0.3 * time)
            bag.cloud("/scan", time, moved(scan, degrees=np.degrees(-0.3 * time)), "camera")
    with pytest.raises(SystemExit, match="0"):
        main(["segment", str(tmp_path / "run.1"), "--accumulate", "-o", str(tmp_path)])
    document = json.loads((tmp_path / "run.1.json").read_text())
    assert document["notes"] == ["20 scans were accumulated in the frame 'odom'"]
    centres = np.array([each["center"] for each in document["objects"]])
    misses = [np.linalg.norm(centres - each.center, axis=1).min() for each in named(result)]
    assert np.mean(np.less(misses, 0.2)) > 0.8  # Other voxels join or part a few doubtful things.
