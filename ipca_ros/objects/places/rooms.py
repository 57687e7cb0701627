"""The rooms of all storeys, with ids that last from one division to the next."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import ndimage

from ipca_ros.cloud import Area, Instance
from ipca_ros.objects.places.kinds import kind_of
from ipca_ros.objects.places.outlines import outline
from ipca_ros.objects.places.polygons import Polygon
from ipca_ros.objects.places.spaces import SQUARE, find_spaces
from ipca_ros.objects.places.storeys import Storey
from ipca_ros.objects.places.tiles import Frame

_SUNK = 30  # centimetres under a floor within which a thing is still on its storey
_DEEPEST = 170  # the same on the lowest storey, where an unseen split level may lie lower
_SAME_ROOM = 0.3  # the least share of the smaller of an old and a new room that both must cover
_SAMPLE = 3  # rooms are compared at every third square, each way
_ABOVE_FLOOR = 100  # centimetres; there, so that a floor's height may change between maps


@dataclass(frozen=True, eq=False)
class Sheet:
    """The rooms of one storey."""

    storey: Storey  # for its floor's height
    ids: np.ndarray  # [X, Y] int32, the room of each square; 0 is none

    def positions(self, squares: np.ndarray) -> np.ndarray:
        """[N, 3] level centimetres on the floor, of [N, 2] places counted in squares."""
        xy = squares * SQUARE + self.storey.corner
        return np.c_[xy, self.storey.floor_at(xy)]


@dataclass(frozen=True, eq=False)
class Division:
    """It has its own frame, since it serves until the next division, however the map is turned."""

    frame: Frame = field(default_factory=Frame)
    sheets: tuple[Sheet, ...] = ()
    rooms: tuple[Area, ...] = ()
    next_id: int = 1

    def rooms_at(self, xyz: np.ndarray) -> np.ndarray:
        """[N] the room at each of [N, 3] metres in the map's frame; 0 is none."""
        level = self.frame.level(xyz)
        found, best = np.zeros(len(xyz), int), np.full(len(xyz), np.inf)
        for sheet in self.sheets:
            squares = (level[:, :2] - sheet.storey.corner) // SQUARE
            inside = ((squares >= 0) & (squares < sheet.ids.shape)).all(1)
            ids = sheet.ids[tuple((squares * inside[:, None]).astype(int).T)] * inside
            rise = level[:, 2] - sheet.storey.floor_at(level[:, :2])
            # The nearest floor under a place wins, and any floor under it wins over one above it.
            cost = np.where(rise > -_SUNK, rise, np.iinfo(np.int32).max - rise)
            better = (ids > 0) & (rise > -_DEEPEST) & (cost < best)
            found[better], best[better] = ids[better], cost[better]
        return found

    def rooms_of(self, objects: Sequence[Instance]) -> list[int]:
        return self.rooms_at(np.array([each.center for each in objects]).reshape(-1, 3)).tolist()

    def followed_by(
        self, storeys: Sequence[Storey], frame: Frame, objects: Sequence[Instance]
    ) -> "Division":
        """The rooms of a newer map, each with the id of the room here that it mostly covers."""
        sheets: list[Sheet] = []
        shapes: list[tuple[Polygon, float, float]] = []
        openings: set[tuple[int, int]] = set()
        for storey in storeys:
            rooms, shared_out, pairs = find_spaces(storey)
            if not rooms.any():
                continue
            before = len(shapes)
            numbers = np.where(shared_out, shared_out + before, 0).astype(np.int32)
            # A sheet keeps no tiles, which would outlive the map that they belong to.
            sheets.append(Sheet(replace(storey, tiles={}), numbers))
            openings |= {(first + before, second + before) for first, second in pairs}
            for number, box in enumerate(ndimage.find_objects(rooms), 1):
                shapes.append(_shape(rooms[box] == number, box, sheets[-1], frame))

        numbered = Division(frame, tuple(sheets))
        ids, next_id = self._lasting_ids(numbered, len(shapes))
        openings |= numbered._joined_by_stairs(objects)
        openings |= {(second, first) for first, second in openings}
        homes = numbered.rooms_of(objects)
        areas = []
        for number, (polygon, area, width) in enumerate(shapes, 1):
            labels = (e.label for e, home in zip(objects, homes, strict=True) if home == number)
            others = sorted(int(ids[second]) for first, second in openings if first == number)
            kind = kind_of(labels, area, width)
            areas.append(Area(int(ids[number]), kind, polygon, tuple(others)))
        sheets = [replace(each, ids=ids[each.ids]) for each in sheets]
        areas.sort(key=lambda each: each.id)
        return Division(frame, tuple(sheets), tuple(areas), next_id)

    def _samples(self) -> tuple[np.ndarray, np.ndarray]:
        """[S, 3] metres in the map's frame, spread evenly through the rooms, and their [S] ids."""
        places, ids = [np.zeros((0, 3))], [np.zeros(0, int)]
        for sheet in self.sheets:
            squares = np.argwhere(sheet.ids[::_SAMPLE, ::_SAMPLE]) * _SAMPLE
            places.append(sheet.positions(squares + 0.5) + np.array([0, 0, _ABOVE_FLOOR]))
            ids.append(sheet.ids[tuple(squares.T)])
        return self.frame.placed(np.vstack(places)), np.concatenate(ids)

    def _lasting_ids(self, newer: "Division", count: int) -> tuple[np.ndarray, int]:
        """[1 + count] the id for each of a newer division's numbers, and the next unused id."""
        places, old = self._samples()
        old_sizes, new_sizes = Counter(old.tolist()), Counter(newer._samples()[1].tolist())
        overlaps = Counter(zip(old.tolist(), newer.rooms_at(places).tolist(), strict=True))
        ids = np.zeros(count + 1, np.int32)
        for (id, number), shared in overlaps.most_common():
            enough = shared >= _SAME_ROOM * min(old_sizes[id], new_sizes[number])
            if number and enough and not ids[number] and id not in ids:
                ids[number] = id
        fresh = np.flatnonzero(ids == 0)[1:]
        ids[fresh] = self.next_id + np.arange(len(fresh))
        return ids, self.next_id + len(fresh)

    def _joined_by_stairs(self, objects: Sequence[Instance]) -> set[tuple[int, int]]:
        """The pairs of rooms at the bottom and at the top of each flight."""
        pairs = set()
        for each in objects:
            if each.label == "stairs":
                half = self.frame.rotation[2] * each.size[2] / 2
                bottom, top = self.rooms_at(each.center + np.array([-half, half])).tolist()
                if bottom and top and bottom != top:
                    pairs.add((bottom, top))
        return pairs


def _shape(
    mask: np.ndarray, box: tuple[slice, ...], sheet: Sheet, frame: Frame
) -> tuple[Polygon, float, float]:
    """The outline, the m² and the greatest width in metres of a mask within a box of a sheet."""
    first = [each.start for each in box]
    corners = sheet.positions(outline(mask) + first)
    # A corner may lie in a patch of the room next door, so the room's usual height is given.
    corners[:, 2] = np.median(sheet.positions(np.argwhere(mask) + first)[:, 2])
    width = 2 * ndimage.distance_transform_edt(np.pad(mask, 1)).max() - 1
    polygon = tuple(map(tuple, frame.placed(corners).tolist()))
    return polygon, mask.sum() * (SQUARE / 100) ** 2, width * SQUARE / 100
