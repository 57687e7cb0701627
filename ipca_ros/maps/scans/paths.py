"""Loop closures from a mapper's path, in which every pose has the stamp of its scan."""

import numpy as np

from ipca_ros.errors import InputError
from ipca_ros.io.placing import Trajectory
from ipca_ros.maps.scans.corrections import Clock, Correction, disturbance

_NOTICEABLE = 0.02  # metres, under a cell. Smaller corrections add up until they are more.


class PathFollower:
    """Remembers each pose as it was when its scans were last placed."""

    def __init__(self) -> None:
        self._stamps, self._poses = np.zeros(0, np.int64), np.zeros((0, 4, 4))

    def follow(self, path: Trajectory, clock: Clock) -> Correction | None:
        stamps, rows = np.unique(np.asarray(path.stamps, np.int64), return_index=True)
        if len(path.stamps) > 2 * len(stamps):
            raise InputError("its poses share their stamps, so no scan can be tied to them")
        poses = np.array(path.poses, np.float64)[rows]
        shared, new, old = np.intersect1d(stamps, self._stamps, True, True)
        moves = poses[new] @ np.linalg.inv(self._poses[old])
        moved = np.flatnonzero(disturbance(moves, self._poses[old, :3, 3]) > _NOTICEABLE)
        first = moved[0] if len(moved) else len(shared)
        poses[new[:first]] = self._poses[old[:first]]  # Their scans stay where they are.
        self._stamps, self._poses = stamps, poses
        if not len(moved):
            return None

        # A scan belongs to the pose that is nearest in time. Those from before the path have been
        # tied to its first pose, or are of an earlier run that it knows nothing about.
        ticks = clock.tick_at(shared)
        steps = np.diff(ticks, prepend=ticks[0])
        starts = (ticks - steps // 2)[first:]
        # Scans from the path's own stamp on were placed with the corrected poses already.
        has_later_scans = shared[-1] <= path.stamp <= clock.stamp
        until = clock.tick_at(path.stamp) if has_later_scans else clock.tick + 1
        return Correction(
            np.append(starts, max(until, starts[-1])), np.concatenate([moves[first:], [np.eye(4)]])
        )
