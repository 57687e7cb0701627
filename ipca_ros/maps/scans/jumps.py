"""Loop closures from jumps of the transform from odom to map.

A jump says how far the newest scans were off, and nothing of the older ones. They may all have
been off by as much, as after a relocalisation, or the error may have grown along part of the way.
So samples of past scans are moved in each of those ways, and the way that lays them over each
other most closely is taken.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.spatial.transform import Rotation

from ipca_ros.maps.scans.corrections import TICKS_A_SECOND, Correction, disturbance

_NOTICEABLE = 0.04  # metres. Less is a localiser that follows the odometry's drift as it comes.
_SAMPLE, _NEWEST_SAMPLE = 1000, 6000  # points of a scan; the newest must outweigh chance
_STRIDE = 0.25  # metres that the sensor or its view moves between samples
_KEPT = 240  # samples, which bounds the memory; older ones are thinned
_COMPARED, _NEARBY = 48, 12.0  # the most samples that are compared, and metres to the furthest
_CELL = 0.08  # metres; scans that agree to within their noise fill few cells of this size
_GAIN = 0.005  # the share of those cells that a move must save, or it is not worth making
_SUBMAPS = 64  # into which a growing error is cut; 0.3 m then moves in steps of 5 mm
_STARTS = 0, 0.25, 0.5, 0.75  # shares of the way at which the error may have begun
_LARGE = 0.12  # metres of a jump, from which an uneven growth would show in the cells
_KNOTS, _NUDGES = 7, (0.16, 0.08, 0.04)  # stretches of the way, and shares by which each is tried
# Walls that lie along a grid fill fewer cells, which would favour whatever turns them that way.
_SKEWED = Rotation.from_rotvec([0.4, 0.5, 0.6]).as_matrix() / _CELL


@dataclass(frozen=True, eq=False)
class _Sample:
    tick: int
    sensor: np.ndarray  # [3] metres
    rays: np.ndarray  # [S, 3] float32 metres from it
    way: float  # metres that the sensor and its view had moved by then


@dataclass(frozen=True, eq=False)
class _Guess:
    shares: np.ndarray  # [K] of the jump by which each submap was off
    by_pose: bool  # Each pose was off by its share; otherwise the whole map slid and turned.

    def correction(
        self, jump: np.ndarray, sensor: np.ndarray, ticks: np.ndarray, places: np.ndarray
    ) -> Correction:
        shares, turn = self.shares[:, None], Rotation.from_matrix(jump[:3, :3]).as_rotvec()
        turns = Rotation.from_rotvec(shares * turn).as_matrix()
        shift = jump[:3, :3] @ sensor + jump[:3, 3] - sensor
        pivots = places if self.by_pose else np.broadcast_to(sensor, places.shape)
        moves = np.tile(np.eye(4), (len(shares), 1, 1))
        moves[:, :3, :3] = turns
        moves[:, :3, 3] = pivots + shares * shift - np.einsum("kab,kb->ka", turns, pivots)
        first = max(int(np.argmax(self.shares != 0)) - 1, 0)  # Those before it need not be touched.
        return Correction(np.r_[0, ticks[1:]][first:], moves[first:])


def _sample(xyz: np.ndarray, sensor: np.ndarray, count: int) -> np.ndarray:
    some = xyz[np.random.default_rng(0).integers(len(xyz), size=count)] - sensor
    return some[np.isfinite(some).all(1)].astype(np.float32)


class JumpFollower:
    def __init__(self) -> None:
        self._samples: list[_Sample] = []
        self._odom: np.ndarray | None = None
        self._last_jump = 0.0  # the way by then

    def follow(
        self, xyz: np.ndarray, sensor: np.ndarray, odom: np.ndarray, tick: int
    ) -> Correction | None:
        """For a scan that is still to be added, at about this tick: what must move before it is.

        It has [N, 3] points in metres, and `odom` is [4, 4] from that frame to the map's.
        """
        before, self._odom, correction = self._odom, odom, None
        if not len(xyz):
            self._odom = before
            return None
        if before is not None and self._samples:
            jump = odom @ np.linalg.inv(before)
            was = np.linalg.solve(jump, np.r_[sensor, 1])[:3]
            if disturbance(jump[None], was[None])[0] > _NOTICEABLE:
                newest = _sample(xyz, sensor, _NEWEST_SAMPLE) + sensor
                correction = self._best(jump, was, newest, tick)
                self._last_jump = self._samples[-1].way
        if correction:
            self._samples = [_moved(each, correction) for each in self._samples]
        self._remember(xyz, sensor, tick)
        return correction

    def _remember(self, xyz: np.ndarray, sensor: np.ndarray, tick: int) -> None:
        last = self._samples[-1] if self._samples else None
        if last and tick - last.tick < TICKS_A_SECOND // 2:
            return
        if not len(rays := _sample(xyz, sensor, _SAMPLE)):
            return
        way = 0.0
        if last:
            turned = np.linalg.norm(rays.mean(0) - last.rays.mean(0))
            step = float(max(np.linalg.norm(sensor - last.sensor), turned / 4))
            if step < _STRIDE and tick - last.tick < 5 * TICKS_A_SECOND:
                return
            way = last.way + max(step, _STRIDE)
        self._samples.append(_Sample(tick, sensor, rays, way))
        if len(self._samples) > _KEPT:
            del self._samples[1 : _KEPT // 2 : 2]

    def _best(
        self, jump: np.ndarray, sensor: np.ndarray, newest: np.ndarray, tick: int
    ) -> Correction | None:
        """`sensor` is where it would have been without the jump."""
        near = [each for each in self._samples if np.linalg.norm(each.sensor - sensor) < _NEARBY]
        near = near[:: 1 + len(near) // _COMPARED] or self._samples[-1:]
        xyz = np.vstack([each.rays + each.sensor for each in near])
        ticks = np.repeat([each.tick for each in near], [len(each.rays) for each in near])

        def cells(points: np.ndarray) -> int:
            places = np.floor((np.vstack([points, newest]) - sensor) @ _SKEWED).astype(np.int64)
            keys = np.sort(places @ [1 << 42, 1 << 21, 1])
            return int(np.count_nonzero(np.diff(keys)))

        ways = np.linspace(0, self._samples[-1].way + _STRIDE / 2, _SUBMAPS)
        submaps = self._submaps(ways, sensor, tick)

        def crowding(guess: _Guess) -> int:
            return cells(guess.correction(jump, sensor, *submaps).apply(xyz, ticks))

        begins = {self._last_jump, *(share * ways[-1] for share in _STARTS)}
        ramps = [((ways - start) / (ways[-1] - start)).clip(0) for start in begins]
        guesses = [_Guess(np.ones(_SUBMAPS), False)]
        guesses += [_Guess(ramp, by_pose) for ramp in ramps for by_pose in (True, False)]
        fewest, best = min(((crowding(each), each) for each in guesses), key=lambda each: each[0])

        # Drift does not grow evenly, so each stretch of the way is then nudged on its own.
        is_large = disturbance(jump[None], sensor[None])[0] > _LARGE
        for step, knot in product(_NUDGES if is_large else (), np.linspace(0, 1, _KNOTS)[-2::-1]):
            bump = (1 - np.abs(ways / ways[-1] - knot) * (_KNOTS - 1)).clip(0)
            for guess in [replace(best, shares=best.shares + s * bump) for s in (step, -step)]:
                if (count := crowding(guess)) < (1 - _GAIN / 2) * fewest:
                    fewest, best = count, guess
                    break
        is_better = fewest < (1 - _GAIN) * cells(xyz)
        return best.correction(jump, sensor, *submaps) if is_better else None

    def _submaps(
        self, ways: np.ndarray, sensor: np.ndarray, tick: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The [K] ticks at which the sensor had come so far, and its [K, 3] places then."""
        known = [*(each.way for each in self._samples), ways[-1]]
        ticks = np.interp(ways, known, [*(each.tick for each in self._samples), tick])
        track = np.vstack([*(each.sensor for each in self._samples), sensor])
        return ticks.astype(int), np.stack([np.interp(ways, known, axis) for axis in track.T], 1)


def _moved(sample: _Sample, correction: Correction) -> _Sample:
    xyz = np.vstack([sample.sensor, sample.rays + sample.sensor])
    xyz = correction.apply(xyz, np.full(len(xyz), sample.tick))
    return replace(sample, sensor=xyz[0], rays=(xyz[1:] - xyz[0]).astype(np.float32))
