"""The way of a scan: follow any loop closure, check for a restart, add, and clear."""

from collections.abc import Callable, Mapping

import numpy as np

from ipca_ros.cloud import Cloud
from ipca_ros.config import Settings
from ipca_ros.errors import InputError
from ipca_ros.io.placing import Placement, Trajectory
from ipca_ros.maps.scans.corrections import Correction
from ipca_ros.maps.scans.jumps import JumpFollower
from ipca_ros.maps.scans.paths import PathFollower
from ipca_ros.maps.scans.restarts import Fit, fit_of
from ipca_ros.maps.scans.voxel_map import VoxelMap

# A mapper takes longer than this to start again, in nanoseconds. Or else its pose leaps, by more
# metres than a robot drives between two scans.
_PAUSE, _LEAP = 2 * 10**9, 1.0
_WITNESSES = 3  # scans in a row that must contradict the map. A path may still explain the first.
_TURNED = np.cos(np.radians(40))  # about half of a camera's view
_MOST_HELD = 60  # scans; someone who stood before the sensor has mostly left by then
# Scans that are watched after a break, one in so many of them. One view may fit by chance.
_WATCHED, _CHECKED = 40, 8


class Accumulator:
    """`on_restart` is called before the map is dropped, and `on_shift` with objects' [3] metres."""

    def __init__(
        self, settings: Settings, scans: VoxelMap | None = None,
        on_restart: Callable[[], None] = lambda: None,
        on_shift: Callable[[Mapping[int, np.ndarray]], None] = lambda _: None,
    ) -> None:  # fmt: skip
        self._settings, self._on_restart, self._on_shift = settings, on_restart, on_shift
        self.map = self._empty() if scans is None else scans
        self._paths, self._jumps = PathFollower(), JumpFollower()
        self._last: tuple[int, np.ndarray] | None = None  # the stamp and the sensor of a scan
        self._suspects: list[tuple[Cloud, np.ndarray]] = []
        self._watched = self._restarts = 0
        self._break = 0  # the tick before the last pause or leap
        self._is_blind = self._has_path = self._has_leapt = False
        self.closures, self.frame = 0, ""

    @property
    def notes(self) -> list[str]:
        notes = self.map.notes
        if self._is_blind:
            notes.append(
                "the sensor's position is not known, so what has moved is not cleared: give "
                "sensor_frame or odom_topic"
            )
        if self._suspects:
            notes.append(f"{len(self._suspects)} scans do not fit the map, and are held back")
        if self._restarts:
            notes.append(
                "the scans stopped fitting the map, as when a mapper starts again with a new "
                f"origin, so a new map was begun ({self._restarts} in all)"
            )
        return notes

    def add(self, scan: Cloud, placement: Placement) -> None:
        unit, odom = self._settings.metres_per_unit, placement.odom
        if placement.pose is not None:
            scan = scan.moved(placement.pose, unit)
        self.frame, eye = placement.frame, placement.sensor
        self._is_blind = eye is None
        if odom is not None and not self._has_path:
            xyz = scan.xyz[:: 1 + len(scan) // 20_000] * unit
            viewpoint = np.nan_to_num(np.nanmean(xyz, 0)) if eye is None and len(xyz) else eye
            if viewpoint is not None:
                self._correct(self._jumps.follow(xyz, viewpoint, odom, self.map.clock.tick + 1))
        if eye is None:
            self.map.add(scan)
            return

        last, self._last = self._last, (scan.stamp, eye)
        has_leapt = last is None or bool(np.linalg.norm(eye - last[1]) > _LEAP)
        if len(self.map) and (has_leapt or (last and not 0 <= scan.stamp - last[0] < _PAUSE)):
            self._watched, self._has_leapt, self._break = _WATCHED, has_leapt, self.map.clock.tick
        self._suspects.append((scan, eye))
        if self._watched and not self._judge(scan.xyz * unit, eye):
            return
        for each, its_eye in self._suspects:
            self.map.add(each, its_eye / unit)
        self._suspects = []

    def _judge(self, xyz: np.ndarray, sensor: np.ndarray) -> bool:
        """Whether it is now settled to which map the scans that are held back belong."""
        held = len(self._suspects)
        # A judgement takes longer than a scan does, so most scans go by the last one.
        if held > _WITNESSES and held % _WITNESSES:
            return False
        if held == 1 and self._watched % _CHECKED:
            self._watched -= 1
            return True
        fit = fit_of(self.map, xyz, sensor, self._break)
        if fit == Fit.DOUBTFUL and self._has_leapt and self._has_turned(xyz - sensor):
            fit = Fit.WRONG
        if (fit == Fit.WRONG and held < _WITNESSES) or (fit == Fit.DOUBTFUL and held < _MOST_HELD):
            return False
        if fit == Fit.WRONG or (fit == Fit.DOUBTFUL and self._has_leapt):
            self._restart()
        self._watched = self._watched - 1 if fit in (Fit.GOOD, Fit.UNKNOWN) else 0
        return True

    def _has_turned(self, rays: np.ndarray) -> bool:
        """Since the first scan that is held back. A door or a person would be out of view now."""
        first, eye = self._suspects[0]
        then, now = (
            np.nanmean(each, 0) for each in (first.xyz * self._settings.metres_per_unit - eye, rays)
        )
        return bool(then @ now < _TURNED * np.linalg.norm(then) * np.linalg.norm(now))

    def follow_path(self, path: Trajectory) -> None:
        """A mapper that publishes its path says exactly what a jump of odom only hints at."""
        if path.frame and self.frame and path.frame != self.frame:
            raise InputError(f"it is in the frame {path.frame!r}, and the map in {self.frame!r}")
        self._correct(self._paths.follow(path, self.map.clock))
        self._has_path = True

    def _correct(self, correction: Correction | None) -> None:
        if correction:
            self.closures += 1
            self._on_shift(self.map.correct(correction))

    def _restart(self) -> None:
        self._on_restart()
        self.map, self._restarts = self._empty(), self._restarts + 1
        self._paths, self._jumps = PathFollower(), JumpFollower()

    def _empty(self) -> VoxelMap:
        settings = self._settings
        return VoxelMap(settings.scan_cell, settings.max_cells, settings.metres_per_unit)
