"""Loop closures and restarts."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from halls import LAP, hall
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from harness.tours import SENSORS, drift, seen, tour
from ipca_ros import InputError, Settings
from ipca_ros.io.placing import Placement, Trajectory
from ipca_ros.maps.scans.accumulator import Accumulator

MIDDLE = np.array([3.0, 2.0])
GROWTHS = {
    "evenly": np.linspace(0, 1, len(LAP)),
    "in the second half": np.linspace(-1, 1, len(LAP)).clip(0),
    "from the start": np.ones(len(LAP)),
}


@cache
def scans(sensor="dome", crate=True):
    return list(tour(hall(crate), SENSORS[sensor], LAP))


def add(accumulator, scan, error, odom=None, later=0):
    pose = error @ scan.pose
    cloud = replace(scan.cloud, stamp=scan.cloud.stamp + later * 10**9)
    accumulator.add(cloud, Placement("map", pose, pose[:3, 3], odom))


def share_off(accumulator, sensor="dome"):
    truth = KDTree(seen(hall(True), scans(sensor)[::2]).cloud.xyz)
    return (truth.query(accumulator.map.cloud().xyz[::5])[0] > 0.07).mean()


@pytest.mark.parametrize("growth", GROWTHS)
@pytest.mark.parametrize("by", ["path", "jump"])
def test_a_closure_brings_the_scans_back_onto_the_surfaces(growth, by):
    accumulator, errors = Accumulator(Settings()), [drift(s, MIDDLE) for s in GROWTHS[growth]]
    for each, error in zip(scans(), errors, strict=True):
        add(accumulator, each, error, np.eye(4))
    assert share_off(accumulator) > 0.1
    if by == "path":
        stamps = np.array([each.cloud.stamp for each in scans()])[::3]
        poses = np.array([each.pose for each in scans()])[::3]
        accumulator.follow_path(Trajectory(stamps, errors[::3] @ poses))
        accumulator.follow_path(Trajectory(stamps, poses))
    else:
        add(accumulator, scans()[-1], np.eye(4), np.linalg.inv(errors[-1]), later=1)
    assert share_off(accumulator) < (0.02 if by == "path" else 0.05) and not accumulator.notes


def test_a_localiser_that_follows_the_odometrys_drift_moves_nothing():
    accumulator = Accumulator(Settings())
    for number, each in enumerate(scans()):
        add(accumulator, each, np.eye(4), drift(number // 20 * 0.4, MIDDLE))
    assert accumulator.closures == 0


def test_small_corrections_of_a_path_add_up():
    accumulator, first = Accumulator(Settings()), scans()[0]
    add(accumulator, first, np.eye(4))
    before = accumulator.map.cloud().xyz.mean(0)
    for step in range(31):
        pose = first.pose.copy()
        pose[0, 3] += 0.01 * step
        accumulator.follow_path(Trajectory(np.array([first.cloud.stamp]), pose[None]))
    assert accumulator.map.cloud().xyz.mean(0) - before == pytest.approx([0.3, 0, 0], abs=0.04)


def test_a_plan_is_no_path():
    with pytest.raises(InputError, match="share their stamps"):
        Accumulator(Settings()).follow_path(
            Trajectory(np.zeros(9, int), np.tile(np.eye(4), (9, 1, 1)))
        )


@pytest.mark.parametrize("sensor", SENSORS)
@pytest.mark.parametrize(("metres", "degrees", "restarts"), [(0, 0, 0), (0.1, 1, 0), (1.5, 40, 1)])
def test_a_new_origin_begins_a_new_map_and_a_pause_does_not(sensor, metres, degrees, restarts):
    told, origin = [], np.eye(4)
    origin[:3, :3], origin[0, 3] = (
        Rotation.from_euler("z", degrees, degrees=True).as_matrix(),
        metres,
    )
    accumulator = Accumulator(Settings(), on_restart=lambda: told.append(len(accumulator.map)))
    for each in scans(sensor):
        add(accumulator, each, np.eye(4))
    for each in scans(sensor, crate=False)[30:]:
        add(accumulator, each, origin, later=60)
    assert len(told) == restarts == len(accumulator.notes)
    if restarts:
        back = (accumulator.map.cloud().xyz - origin[:3, 3]) @ origin[:3, :3]
        assert ((back > -0.2) & (back < [6.2, 4.2, 2.7])).all() and told[0] > 10_000


def test_someone_before_the_camera_after_a_pause_is_no_restart():
    accumulator, camera = Accumulator(Settings()), SENSORS["camera"]
    for each in scans("camera"):
        add(accumulator, each, np.eye(4))
    size, (x, y, heading) = len(accumulator.map), LAP[-1]
    walker = np.array([x + 0.9 * np.cos(heading), y + 0.9 * np.sin(heading)])
    for each in tour(hall(True), camera, LAP[[-1] * 70], 1000, lambda _: walker):
        add(accumulator, each, np.eye(4))
    assert len(accumulator.map) > size and not accumulator.notes
