"""Keeping the layout, and each object's footprint, room and support, up with the map."""

from dataclasses import dataclass, field, replace

import numpy as np

from ipca_ros.objects.following import Look
from ipca_ros.objects.ledger import Ledger, Outcome
from ipca_ros.objects.places import Layout, footprints, supports
from ipca_ros.objects.tracks import Track

# Dividing a building into rooms costs as much as the building is large. So it waits until this
# share of the map has changed, or for so many nanoseconds once anything has.
_CHANGED, _LONGEST_WAIT = 0.1, 30 * 10**9


@dataclass(frozen=True, eq=False)
class Surroundings:
    layout: Layout = field(default_factory=Layout)
    changed: float = 0.0  # the share of the map, since the rooms were divided
    divided: int = 0  # the stamp of that

    def after(
        self, look: Look, outcome: Outcome, free: np.ndarray | None, changed: float
    ) -> tuple["Surroundings", Ledger]:
        """`changed` is the share of the map that the look found to be new."""
        within = (look.window.trusted.low, look.window.trusted.high) if look.window else None
        layout = self.layout.updated(look.occupancy, look.classes, free, within)
        changed = 1.0 if outcome.is_another_map else self.changed + changed
        updated = Surroundings(layout, changed, self.divided)

        ledger = outcome.ledger
        seen = [ledger.tracks[id] for id in outcome.ids]
        ledger = ledger.with_tracks(_placed(seen, look, layout))
        if changed >= _CHANGED or (changed and abs(look.stamp - self.divided) > _LONGEST_WAIT):
            return updated.with_rooms(ledger, look.stamp)
        return updated, ledger

    def with_rooms(self, ledger: Ledger, stamp: int) -> tuple["Surroundings", Ledger]:
        shown = [each for each in ledger.tracks.values() if each.shown]
        objects = [each.object for each in shown]
        layout = self.layout.with_rooms(objects)
        rooms = zip(shown, layout.room_of(objects), strict=True)
        tracks = {t.id: t.with_seen(room=room) for t, room in rooms if room != t.seen.room}
        return Surroundings(layout, 0.0, stamp), ledger.with_tracks(tracks)


def _placed(tracks: list[Track], look: Look, layout: Layout) -> dict[int, Track]:
    """Only an object whose voxels have changed has lost its footprint."""
    bare = [each for each in tracks if not each.seen.footprint]
    if not bare:
        return {}
    up, size = tuple(look.occupancy.rotation[2].tolist()), look.occupancy.size
    outlines = dict(zip(bare, footprints([each.xyz for each in bare], up, size), strict=True))
    tracks = [each for each in tracks if each.shown]
    objects = [
        replace(t.object, footprint=outlines[t]) if t in outlines else t.object for t in tracks
    ]
    columns = objects, layout.room_of(objects), supports(objects, [each.xyz for each in tracks])
    return {
        track.id: track.with_seen(footprint=each.footprint, room=room, on=on)
        for track, each, room, on in zip(tracks, *columns, strict=True)
        if track in outlines or (room, on) != (each.room, each.on)
    }
