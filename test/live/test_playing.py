"""Bags of registered scans with odometry and a path, as LIO-SAM's are."""

import json

import numpy as np
import pytest
from bag_writer import BagWriter
from halls import LAP, hall, living_room
from rosbags.highlevel import AnyReader

from harness.drivers import registered
from harness.tours import SENSORS, drift, tour
from ipca_ros import InputError
from ipca_ros.cli import main
from ipca_ros.config import NodeSettings
from ipca_ros.io.bags import Bag
from ipca_ros.io.rooms import write_room
from ipca_ros.live.playing import last_map


def record(path, scans, errors, kind="mcap"):
    """The last path has the true poses."""
    times, poses = 100 + np.arange(len(scans)) / 10, np.array([each.pose for each in scans])
    with BagWriter(path, kind) as bag:
        for count, (time, each, pose) in enumerate(
            zip(times, scans, errors @ poses, strict=True), 1
        ):
            bag.odometry("/odom", time, pose)
            bag.cloud("/scans", time, registered(each.cloud, pose))
            bag.path("/path", time, times[:count:3], (errors @ poses)[:count:3])
        bag.path("/path", times[-1] + 0.05, times[::3], poses[::3])
    return path


@pytest.mark.parametrize("kind", ["mcap", "ros1"])
def test_odometry_clears_and_a_path_closes(tmp_path, kind):
    scans = [
        *tour(hall(True), SENSORS["dome"], LAP[:20]),
        *tour(hall(), SENSORS["dome"], LAP[20:], 20),
    ]
    errors = np.array([drift(share, np.zeros(2)) for share in np.linspace(0, 1, len(scans))])
    path = record(tmp_path / ("run.bag" if kind == "ros1" else "run"), scans, errors, kind)

    def faults(**topics):
        cloud = last_map(Bag(path), NodeSettings(accumulate=True, **topics))
        in_the_crate = (np.abs(cloud.xyz - [1.05, 1.5, 0.5]) < 0.4).all(1).sum()
        return (
            in_the_crate > 150,
            (cloud.xyz[:, 0] > 6.12).sum() > 20,
            "not cleared" in str(cloud.notes),
        )

    assert faults() == (True, True, True)
    assert faults(odom_topic="/odom", path_topic="path") == (False, False, False)
    with pytest.raises(InputError, match=r"no nav_msgs/msg/Odometry on /wheels.*/odom"):
        faults(odom_topic="/wheels")


@pytest.mark.parametrize("with_reference", [False, True])
def test_a_run_is_judged_with_or_without_a_reference(tmp_path, with_reference):
    lap = living_room()
    bag = record(tmp_path / "run", lap.scans[:70], np.eye(4))
    write_room(tmp_path / "truth.ply", lap.truth)
    words = ["evaluate", bag, "--accumulate", "--odom-topic", "/odom", "--up", "z"]
    words += ["--json", tmp_path / "f.json", "--report", tmp_path / "f.html"]
    words += (
        ["--reference", tmp_path / "truth.ply"]
        if with_reference
        else ["--out-bag", tmp_path / "out"]
    )
    with pytest.raises(SystemExit) as ending:
        main(list(map(str, words)))
    figures = json.loads((tmp_path / "f.json").read_text())
    assert ending.value.code == 0 and figures["objects"] > 5 and figures["blinks"] <= 1
    assert "Blinks" in (tmp_path / "f.html").read_text()
    if with_reference:
        assert figures["ap25"] > 30 and 0 <= figures["first_detection"]["median"] < 3
        return
    with AnyReader([tmp_path / "out"]) as reader:
        heard = [(c.topic, reader.deserialize(data, c.msgtype)) for c, _, data in reader.messages()]
    kinds = [message.kind for topic, message in heard if topic == "/ipca/changes"]
    assert kinds.count("appeared") - kinds.count("went") == figures["objects"]
