"""The building around the objects: its floors, its obstacles and its rooms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from ipca_ros.cloud import Area, Instance
from ipca_ros.errors import decoding
from ipca_ros.objects.occupancy import Occupancy
from ipca_ros.objects.places import goals, storage, tiles
from ipca_ros.objects.places.goals import Goal
from ipca_ros.objects.places.rooms import Division
from ipca_ros.objects.places.storeys import Storey, find_storeys
from ipca_ros.objects.places.tiles import Frame, Kind, Tile, Tiles

_FURTHEST = 2**30  # centimetres; an infinite bound becomes this, which int32 holds


def _with_free_space(
    occupancy: Occupancy, classes: Sequence[str], free: np.ndarray | None, frame: Frame
) -> Tile:
    voxels = tiles.from_occupancy(occupancy, classes, frame)
    if free is None:
        return voxels
    kind = np.full(len(free), Kind.FREE, np.uint8)
    return tiles.joined([voxels, tiles.from_points(frame.level(free), kind)])


@dataclass(frozen=True, eq=False)
class Layout:
    """It never changes, so any thread may read it. `Layout()` is empty.

    An update only sorts voxels into tiles. Floors and plans are worked out when a goal or the rooms
    are first asked for, and a tile that an update did not touch keeps its share of that work.
    """

    _frame: Frame = field(default_factory=Frame)
    _tiles: Tiles = field(default_factory=dict, repr=False)
    _division: Division = field(default_factory=Division, repr=False)

    @property
    def rooms(self) -> tuple[Area, ...]:
        """As of the last `with_rooms`, in the order of their ids."""
        return self._division.rooms

    @cached_property
    def _storeys(self) -> tuple[Storey, ...]:
        return find_storeys(self._tiles)

    def updated(
        self, occupancy: Occupancy, classes: Sequence[str], free: np.ndarray | None = None,
        within: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> "Layout":  # fmt: skip
        """With a newer map in the place of the whole, or only of the columns `within` two corners.

        The corners are [2] metres in the map's frame turned by `occupancy.rotation`. `free` is
        [F, 3] metres in the map's frame: places, about 12 cm apart, that rays passed through.
        """
        if within is None:
            frame = Frame.of(occupancy)
            whole = partial(_with_free_space, occupancy, classes, free, frame)
            return Layout(frame, tiles.Uncut(whole), self._division)
        frame, kept = self._frame, self._tiles
        if not kept:
            frame = Frame.of(occupancy)
        elif not np.array_equal(frame.rotation, occupancy.rotation):
            # Up has changed, which is rare. All that is kept moves to the new level frame.
            old, frame = tiles.joined(list(kept.values())), Frame.of(occupancy)
            level = frame.level(self._frame.placed(old.xyz.T + 0.5))
            kept = tiles.cut(tiles.from_points(level, old.kind))

        voxels = _with_free_space(occupancy, classes, free, frame)
        bounds = (np.array(within) - frame.origin[:2]) * 100
        low, high = bounds.round().clip(-_FURTHEST, _FURTHEST).astype(int)
        return Layout(frame, tiles.replaced(kept, voxels, low, high), self._division)

    def with_rooms(self, objects: Sequence[Instance]) -> "Layout":
        """Divided into rooms anew. The objects tell each room's kind."""
        division = self._division.followed_by(self._storeys, self._frame, objects)
        divided = replace(self, _division=division)
        vars(divided)["_storeys"] = self._storeys  # It has the same tiles, so the same storeys.
        return divided

    def room_of(self, objects: Sequence[Instance]) -> list[int]:
        """The id of the room that holds the middle of each object's box; 0 is none."""
        return self._division.rooms_of(objects)

    def approach(
        self, instance: Instance, xyz: np.ndarray, radius: float = 0.3,
        start: Sequence[float] | None = None,
    ) -> Goal | None:  # fmt: skip
        """Where a robot of `radius` metres should stand to face an object of [P, 3] points.

        With `start`, the robot's position, there is also a way from there to the goal.
        """
        found = self.goal_or_reason(instance, xyz, radius, start)
        return found if isinstance(found, Goal) else None

    def goal_or_reason(
        self, instance: Instance, xyz: np.ndarray, radius: float = 0.3,
        start: Sequence[float] | None = None,
    ) -> Goal | str:  # fmt: skip
        """As `approach`, but with a sentence for the user in the place of None."""
        robot = goals.checked(radius, start)
        points = xyz if len(xyz) else np.array([instance.center])
        found = goals.find_goal(self._storeys, self._frame, points, radius, robot)
        return found if isinstance(found, Goal) else f"object {instance.id} has no goal: {found}"

    def arrays(self) -> dict[str, np.ndarray]:
        """All of it as plain numbers, under names that begin with `layout_`."""
        return storage.to_arrays(self._frame, self._tiles, self._division)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Layout":
        """From what `arrays` gave, among which other arrays may be. Damage raises InputError."""
        with decoding("a layout"):
            return cls(*storage.from_arrays(arrays))
