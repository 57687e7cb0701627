"""The maps of a bag: those that it holds, or its scans joined."""

import time
from collections.abc import Iterator
from dataclasses import replace

from ipca_ros.cloud import Cloud
from ipca_ros.config import Settings
from ipca_ros.io.bags import Bag, Recorded
from ipca_ros.maps.accumulation import VoxelMap


class BagMaps:
    """With `accumulate`, the clouds are scans, and a map is all of them so far in `map_frame`."""

    def __init__(self, bag: Bag, settings: Settings, accumulate: bool, map_frame: str) -> None:
        self._bag, self.accumulate, self._map_frame = bag, accumulate, map_frame
        self._unit = settings.metres_per_unit
        self._scans = VoxelMap(settings.scan_cell / self._unit, settings.max_cells)

    @property
    def notes(self) -> list[str]:
        notes = [*self._bag.notes, *self._scans.notes]
        if self._map_frame and not self.accumulate:
            notes.append("--map-frame has no effect on whole maps, which stay in their own frame")
        return notes

    def last(self) -> Cloud:
        """The last map, with the notes on how it was read."""
        if self.accumulate:
            for _ in self._clouds():
                pass
            cloud = self._scans.cloud()
        else:
            cloud = self._bag.last_map()
        return replace(cloud, notes=tuple(self.notes))

    def every(self, period: float) -> Iterator[Recorded]:
        """One map for each `period` seconds at most, and the last."""
        due, waiting = 0, None
        for each in self._clouds():
            waiting = each
            if each.received >= due:
                yield self._map_at(each)
                due, waiting = each.received + round(period * 1e9), None
        if waiting:
            yield self._map_at(waiting)

    def _clouds(self) -> Iterator[Recorded]:
        """The bag's clouds. A scan is in the map by the time that it is given."""
        if not self.accumulate:
            yield from self._bag.maps()
            return
        for scan in self._bag.scans(self._map_frame, self._unit):
            self._scans.add(scan.cloud)
            yield scan

    def _map_at(self, newest: Recorded) -> Recorded:
        if not self.accumulate:
            return newest
        start = time.perf_counter()
        cloud = self._scans.cloud()
        return newest._replace(cloud=cloud, seconds=time.perf_counter() - start)
