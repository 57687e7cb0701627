"""Which scans are tested against all of the map around them, which costs more than adding them."""

import numpy as np

from ipca_ros.maps.scans.corrections import TICKS_A_SECOND

# Two scans of every seven are, which gives each of several sensors that take turns its share. While
# all is calm it is no more than one a second.
_CYCLE, _TURNS = 7, (1, 5)
_CALM = 2 * TICKS_A_SECOND  # ticks for which nothing must have happened
_NOISE = 0.02  # cells for each ray. Noise soon opens and empties fewer, and a person nearby more.
_STILL = 0.03  # metres by which a standing robot's pose trembles
_SAME_VIEW = 0.2  # metres by which the mean ray does; a camera that turns by 5° moves it further
_RAYS = 500  # which give that mean to within a few centimetres


class Pace:
    """`is_calm` says that the sensor has stood still for a while, and saw nothing come or go."""

    def __init__(self) -> None:
        self.is_calm, self._scans = False, 0
        self.stirred = self._swept = 0  # the ticks of the last unrest, and of the last sweep
        self._sensor = self._view = np.full(3, np.inf)  # as they were when it was last stirred

    def sweeps(self, tick: int) -> bool:
        """Whether the next scan is one of those."""
        self._scans += 1
        is_resting = self.is_calm and tick < self._swept + TICKS_A_SECOND
        if self._scans % _CYCLE not in _TURNS or is_resting:
            return False
        self._swept = tick
        return True

    def note(self, sensor: np.ndarray, rays: np.ndarray, changed: int, tick: int) -> None:
        """A scan from [3] metres, with [R, 4] rays, has opened or emptied so many cells."""
        view = rays[:: 1 + len(rays) // _RAYS, :3].mean(0)
        has_moved = np.abs(sensor - self._sensor).max() > _STILL
        has_turned = np.abs(view - self._view).max() > _SAME_VIEW
        if changed > _NOISE * len(rays) or has_moved or has_turned:
            self._sensor, self._view, self.stirred = sensor, view, tick
        self.is_calm = tick >= self.stirred + _CALM
