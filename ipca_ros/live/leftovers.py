"""Cells that no ray has cleared, though the thing that they showed has left."""

from collections.abc import Iterable, Mapping

import numpy as np

from ipca_ros.basics.classes import PERSON
from ipca_ros.maps.columns import Columns
from ipca_ros.maps.scans.corrections import TICKS_A_SECOND
from ipca_ros.maps.scans.voxel_map import Cut, VoxelMap
from ipca_ros.objects.occupancy import Occupancy
from ipca_ros.objects.tracks import Track

_STAYS = 20 * TICKS_A_SECOND  # ticks for which a person who is out of sight is taken to be there
_CLEARED = 0.3  # of an object. Errors of the pose wear away far less of a thing that is there.
_MEANWHILE = 3 * TICKS_A_SECOND  # ticks of clearing in which anything still there would be hit
_NEARLY_ALL = 0.9  # of an object's cells; a few are the floor's or a neighbour's


def erase_people(scans: VoxelMap, tracks: Iterable[Track], axes: np.ndarray) -> None:
    """People do not stay where they were last seen. `axes` are those of `Columns`."""
    for track in tracks:
        if track.seen.label == PERSON and not track.doubted and not track.edit:
            bounds = Columns.around(axes, track.xyz).grown(0.1)
            cut = scans.cut(bounds)
            _erase_if_unseen(scans, cut, track.id, scans.clock.tick - _STAYS)


def erase_remains(
    scans: VoxelMap, cut: Cut, tracks: Mapping[int, Track], occupancy: Occupancy, trusted: Columns
) -> None:
    """An object that is seen through in part, and is hit nowhere, has gone as a whole.

    The rest of it may be hidden, or have nothing within the sensor's range behind it.
    """
    ids = np.flatnonzero(np.bincount(cut.cells["instance"])).tolist()
    judged = [
        tracks[id] for id in ids if id in tracks and trusted.hold(tracks[id].whole.sample).all()
    ]
    for track in judged:
        sample = track.whole.sample
        if (missing := ~occupancy.touches(sample)).mean() >= _CLEARED:
            keys = scans.grid.near(sample[missing].mean(0), reach=0.2)
            cleared = max((scans.grid.chunks[key].missed for key in keys), default=0)
            _erase_if_unseen(scans, cut, track.id, cleared - _MEANWHILE)


def _erase_if_unseen(scans: VoxelMap, cut: Cut, id: int, since: int) -> None:
    own = cut.cells["instance"] == id
    unseen = own & (cut.cells["last"].astype(np.int64) < since)
    if unseen.any() and unseen.sum() >= _NEARLY_ALL * own.sum():
        scans.erase(cut, unseen)
