"""What a map proves about the known objects that it lacks."""

from dataclasses import dataclass

import numpy as np

from ipca_ros.objects.occupancy import STOREY, Occupancy
from ipca_ros.objects.tracks import Track, some_of

_REACHES = (0.6, 2.0)  # metres around an object that are its place; the second if the first is bare
_BARE = 20  # voxels
_SEEN, _PRESENT = 0.8, 0.5  # the shares of a place and of an object that must be found
_WITNESSES = 3  # objects; one or two that have gone with their surroundings are no new map


@dataclass(frozen=True, eq=False)
class Absences:
    """Each is [K], for the known objects."""

    present: np.ndarray  # the map has its points
    place_seen: np.ndarray  # the map has its surroundings
    covered: np.ndarray  # the map has something where it stood, or under that

    @classmethod
    def of(cls, tracks: list[Track], occupancy: Occupancy) -> "Absences":
        """The tracks have their places."""

        def shares(samples: list[np.ndarray], below: float = 0) -> np.ndarray:
            owner = np.repeat(np.arange(len(tracks)), [len(each) for each in samples])
            touched = occupancy.touches(np.vstack([np.zeros((0, 3)), *samples]), below)
            sizes = np.bincount(owner, minlength=len(tracks))
            return np.bincount(owner, touched, len(tracks)) / sizes.clip(1)

        own = [each.whole.sample for each in tracks]
        places = [each.place for each in tracks if each.place is not None]
        return cls(shares(own) >= _PRESENT, shares(places) > _SEEN, shares(own, STOREY) > _SEEN)

    def show_another_map(self, found: int, arrived: int) -> bool:
        """Whether other rooms lie where these did, as when a mapper starts with a new origin.

        `found` other objects were found again, which chance alone does for a few, and so many have
        `arrived` where there was nothing.
        """
        overwritten = arrived + int((self.covered & ~self.place_seen).sum())
        agreeing = found + int(self.place_seen.sum())
        return overwritten >= _WITNESSES and overwritten > agreeing and not self.place_seen.all()


def place_of(track: Track, occupancy: Occupancy | None) -> np.ndarray:
    """[S, 3] some surface around an object, from the last map that had it."""
    if track.place is not None:
        return track.place
    places = (occupancy.surroundings(track.xyz, reach) for reach in _REACHES) if occupancy else ()
    return next((some_of(each).copy() for each in places if len(each) > _BARE), track.xyz[:0])
