"""Playing a tour to a `ScanTracker` or to the real node, and measuring what comes of it."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial import KDTree

from harness.tours import RATE, START, Scan, World, drift, passer_by, seen, tour
from ipca_ros import Cloud, ScanTracker, Segmentation
from ipca_ros.basics.classes import OBJECT
from ipca_ros.cloud import Room
from ipca_ros.evaluation.ap import Evaluator, scores_of
from ipca_ros.evaluation.over_time import Delays, Stability, Switches

REACH = 0.06  # metres from a true surface to the point that stands for it
_APART = 0.08  # metres from any still surface, beyond which a point can only be what has gone


class Local:
    """A tracker that is updated after so many scans."""

    def __init__(self, segmenter, every=5):
        self.tracker, self.stability = ScanTracker(segmenter), Stability()
        self._every, self._scans = every, 0

    def add(self, cloud, pose, odom=None):
        self.tracker.add(cloud, pose, odom=odom)
        self._scans += 1
        if self._scans % self._every == 0:
            self.tracker.update()
            self._watch()

    def follow_path(self, stamps, poses, stamp):
        self.tracker.follow_path(stamps, poses, stamp)

    def _watch(self):
        self.stability.add(self.objects(), (self.tracker.objects.stamp - START) / 1e9)

    def objects(self):
        return self.tracker.objects.query()

    def finish(self):
        while self.tracker.update(wait=False):
            self._watch()
        return self.tracker.result()


def ids_on(truth: Room, result: Segmentation) -> np.ndarray:
    """The id of the result's nearest point, for each true one."""
    nearest = KDTree(result.cloud.xyz).query(truth.cloud.xyz, distance_upper_bound=REACH)[1]
    return np.r_[result.instance, 0][nearest].astype(np.uint32)


def score(truth: Room, result: Segmentation) -> Evaluator:
    evaluator = Evaluator()
    evaluator.add(truth, ids_on(truth, result), scores_of(result))
    return evaluator


@dataclass
class Lap:
    """One lap of a still room, which the other trials start from or compare with."""

    world: World
    sensor: object
    route: np.ndarray = field(init=False)
    scans: list[Scan] = field(init=False)
    truth: Room = field(init=False)

    def __post_init__(self):
        self.route = self.world.route()
        self.scans = list(tour(self.world, self.sensor, self.route))
        self.truth = seen(self.world, self.scans[::2])

    def still(self, driver):
        """The result, and the seconds from half seen to published."""
        delays, switches = Delays(self.truth, REACH), Switches()
        for each in self.scans:
            driver.add(each.cloud, each.pose)
        result = driver.finish()
        for number in range(0, len(self.scans), 2):
            delays.add(self.scans[number].true_xyz, number / RATE)
        switches.add(self.truth, ids_on(self.truth, result))
        shown = {key: driver.stability.first_shown[id] for key, id in switches.first.items()}
        return result, delays.each(shown)

    def drifting(self, driver, by_path):
        """The result after a closure, and which ids have lasted through it, by three counts.

        The error grows evenly with time, and turns about the room's middle.
        """
        middle, count = self.world.ground.mean(0), len(self.scans)
        errors = [drift(number / (count - 1), middle) for number in range(count)]
        stamps = np.array([each.cloud.stamp for each in self.scans])
        poses = np.array([each.pose for each in self.scans])
        for each, error in zip(self.scans, errors, strict=True):
            driver.add(each.cloud, error @ each.pose, None if by_path else np.eye(4))
        before = driver.objects()
        if by_path:
            driver.follow_path(stamps[::RATE], (errors @ poses)[::RATE], stamps[-1])
            driver.follow_path(stamps[::RATE], poses[::RATE], stamps[-1] + 1)
        for each in tour(self.world, self.sensor, self.route[-1:].repeat(RATE, 0), count):
            driver.add(each.cloud, each.pose, None if by_path else np.linalg.inv(errors[-1]))
        result = driver.finish()
        earlier, later = ({each.id for each in shown} for shown in (before, result.objects))
        named = [each.id for each in before if each.label != OBJECT]
        matches = Switches()
        matches.add(self.truth, ids_on(self.truth, result))
        return result, {
            "of the true things have an id from before": np.isin(
                [*matches.first.values()], [*earlier]
            ),
            "of the named objects' ids hold": np.isin(named, [*later]),
            # Drift doubles and splits things, and those ids should end.
            "of all ids hold": np.isin([*earlier], [*later]),
        }

    def changing(self, driver, before: Segmentation):
        """After `still`: the best-found chair is moved, someone passes, and all is seen again."""
        ids, truth = ids_on(self.truth, before), self.truth
        chairs = [each.id for each in before.objects if each.label == "chair"]
        owners = [np.bincount(truth.instance[ids == id], minlength=1).argmax() for id in chairs]
        chair, id = next(((o, id) for o, id in zip(owners, chairs, strict=True) if o), (-1, 0))
        old = truth.cloud.xyz[truth.instance == chair]
        world = self.world.moved(chair, self._free_spot(old) if id else np.zeros(3))
        route, count = self.route, len(self.route)
        scans = [
            *tour(world, self.sensor, route[::-1], count, passer_by(route[::-1])),
            *tour(world, self.sensor, route, 2 * count),
        ]
        for each in scans:
            driver.add(each.cloud, each.pose)
        result = driver.finish()

        now, tree = seen(world, scans[::3]), KDTree(result.cloud.xyz)
        still = truth.cloud.xyz[truth.instance != chair]
        surfaces = KDTree(np.vstack([still, now.cloud.xyz]))
        trail = np.vstack([each.true_xyz[each.face < 0][::5] for each in scans])

        def remaining(xyz):
            xyz = xyz[np.isinf(surfaces.query(xyz, distance_upper_bound=_APART)[0])]
            return np.isfinite(tree.query(xyz, distance_upper_bound=0.03)[0])

        is_stray = np.isinf(surfaces.query(result.cloud.xyz, distance_upper_bound=_APART)[0])
        is_stray &= np.isfinite(
            KDTree(np.vstack([old, trail])).query(result.cloud.xyz, distance_upper_bound=0.05)[0]
        )
        new_ids = np.bincount(ids_on(now, result)[now.instance == chair], minlength=1)
        return {
            "of a passer-by remains": remaining(trail),
            "of a moved chair remains": remaining(old),
            "of the still surfaces is kept": np.isfinite(
                tree.query(still, distance_upper_bound=0.05)[0]
            ),
            "of the objects are left where those were": np.array(
                [
                    is_stray[result.instance == each.id].mean() > 0.5
                    for each in result.objects
                    if each.points
                ]
            ),
            "of the moved chairs keep their id": np.array([new_ids.argmax() == id] if id else []),
        }

    def _free_spot(self, xyz):
        """A shift of over 1.5 m to the widest floor that is off the robot's route."""
        clearance, corner = self.world.clearance
        places = corner + 0.1 * (np.argwhere(clearance > 0) + 0.5)
        room = np.minimum(
            clearance[clearance > 0], KDTree(self.route[:, :2]).query(places)[0] + 0.1
        )
        room *= np.linalg.norm(places - xyz[:, :2].mean(0), axis=1) > 1.5
        return np.r_[places[room.argmax()] - xyz[:, :2].mean(0), 0]


def registered(cloud: Cloud, pose: np.ndarray) -> Cloud:
    return replace(cloud, xyz=cloud.moved(pose).xyz.astype(np.float32))
