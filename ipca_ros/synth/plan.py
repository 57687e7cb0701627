"""A room's walls, and the free space between them."""

from dataclasses import dataclass, field

import numpy as np
from scipy.ndimage import binary_erosion

from ipca_ros.synth.item import Group, Item, shifted
from ipca_ros.synth.randomness import Random
from ipca_ros.synth.shapes import Span, about, inset

CELL = 0.05  # metres, of the map of taken space
LAYER = 0.1  # metres of height for each bit of that map
_BORDER = 1.5  # metres of map around the room's main rectangle
# Things of these classes lie on and around furniture, and take no floor of their own in a group.
_LOOSE = {
    "clutter", "object", "appliance", "bag", "box", "clothes", "lamp", "person", "pillow", "plant",
    "screen",
}  # fmt: skip


@dataclass
class Wall:
    start: np.ndarray  # [2]; the room lies to the left of start -> end
    end: np.ndarray
    holes: list[tuple[Span, Span]] = field(default_factory=list)  # along the wall, and in height

    @property
    def length(self) -> float:
        return float(np.linalg.norm(self.end - self.start))

    def pose(self, along: float, gap: float = 0) -> tuple[float, float, float]:
        """x, y and yaw of something with its back to this wall."""
        dx, dy = (self.end - self.start) / self.length
        x, y = self.start
        return x + dx * along - dy * gap, y + dy * along + dx * gap, np.arctan2(dy, dx)


def _outline(rand: Random, width: float, depth: float, alcoves: bool) -> np.ndarray:
    """[V, 2] corners, anticlockwise: a rectangle with notches, pillars, alcoves and partitions."""
    corners = np.array([(0, 0), (width, 0), (width, depth), (0, depth)])
    least = min(width, depth)
    cuts = [
        (rand(0.15, 0.4 * least), rand(0.15, 0.4 * least))
        if rand.chance(0.2 if least > 2.6 else 0.06)
        else (0, 0)
        for _ in range(4)
    ]
    points, partitioned = [], False
    for side in range(4):
        start, end = corners[side], corners[(side + 1) % 4]
        length = np.linalg.norm(end - start)
        along = (end - start) / length
        inward = np.array([-along[1], along[0]])
        ahead, behind = cuts[side]
        path = [(0, behind), (ahead, behind), (ahead, 0)] if ahead else [(0, 0)]
        free = (ahead + 0.5, length - cuts[(side + 1) % 4][1] - 0.5)
        kinds = [(rand(0.25, 0.7), rand(0.08, 0.45))]
        if alcoves:
            kinds.append((rand(0.8, 2), -rand(0.2, 1.2)))
        if least > 3.5 and not partitioned:
            kinds.append((0.12, rand(0.6, 0.4 * least)))
        size, reach = rand.pick(*kinds)
        if free[1] - free[0] > size and rand.chance(0.25 if least > 2.6 else 0.08):
            first = rand(free[0], free[1] - size)
            path += [(first, 0), (first, reach), (first + size, reach), (first + size, 0)]
            partitioned |= reach > 0.5
        points += [start + along * u + inward * v for u, v in path]
    return np.array(points)


class Plan:
    """Walls, and the items placed among them so far, in the room's own frame.

    A room that stands `alone` may have alcoves, and doors that open on a glimpse of a corridor.
    """

    def __init__(
        self, rand: Random, kind: str, width: float, depth: float, height: float, alone: bool
    ) -> None:
        self.rand, self.kind, self.alone = rand, kind, alone
        self.width, self.depth, self.height = width, depth, height
        self.origin = np.zeros(3)  # metres in the building's frame
        self.neighbours: list[np.ndarray] = []  # the [2, 2] corners of the rooms beside it
        self.floor_hole: tuple[Span, Span] | None = None
        self.ceiling_hole: tuple[Span, Span] | None = None
        corners = _outline(rand, width, depth, alcoves=alone)
        self.walls = [Wall(a, b) for a, b in zip(corners, np.roll(corners, -1, 0), strict=True)]
        self.items: Group = []
        x, y = np.meshgrid(
            *(np.arange(CELL / 2 - _BORDER, side + _BORDER, CELL) for side in (width, depth)),
            indexing="ij",
        )
        crossings = sum(((w.start[1] > y) != (w.end[1] > y)) & (w.start[0] > x) for w in self.walls)
        self._taken = np.where(crossings % 2, 0, -1)  # [X, Y], a bit for each layer

    @property
    def corners(self) -> np.ndarray:
        """[2, 2] the least and the greatest x and y of its rectangle, in the building's frame."""
        return self.origin[:2] + np.array([[0, 0], [self.width, self.depth]])

    def free_floor(self, z: Span) -> np.ndarray:
        """[X, Y] cells that are free between two heights, with elbow room if there is any."""
        free = self._taken & _layers(z) == 0
        choices = binary_erosion(free, iterations=4), binary_erosion(free), self._taken != -1
        return next((each for each in choices if each.sum() * CELL**2 > 0.6), choices[-1])

    def in_building(self, cells: np.ndarray) -> np.ndarray:
        """[P, 3] metres in the building's frame, on the floor under [P, 2] cells."""
        return np.pad((cells + 0.5) * CELL - _BORDER, ((0, 0), (0, 1))) + self.origin

    def wall_at(self, point: np.ndarray, width: float) -> tuple[Wall, float] | None:
        """The wall with `width` metres free around a [2] point of the building, and where on it."""
        for wall in self.walls:
            dx, dy = (wall.end - wall.start) / wall.length
            x, y = point - self.origin[:2] - wall.start
            along, off = x * dx + y * dy, y * dx - x * dy
            apart = all(max(a - along, along - b) > width / 2 for (a, b), _ in wall.holes)
            if abs(off) < 0.01 and width / 2 < along < wall.length - width / 2 and apart:
                return wall, along
        return None

    def take(self, x: Span, y: Span, z: Span) -> None:
        """Mark a box as taken, whatever is in it."""
        cells = (slice(*(int((each + _BORDER) / CELL) for each in span)) for span in (x, y))
        self._taken[tuple(cells)] |= _layers(z)

    def claim(self, x: Span, y: Span, z: Span, pose: tuple[float, float, float]) -> bool:
        """Take a box, given in the frame of `pose`, if it is free."""
        u, v = (
            np.linspace(low + 0.04, max(high - 0.04, low + 0.05), int((high - low) / 0.035) + 2)
            for low, high in (x, y)
        )
        places = complex(*pose[:2]) + (u[:, None] + 1j * v) * np.exp(1j * pose[2])
        cells = tuple(
            ((axis + _BORDER) / CELL).astype(int).clip(0, size - 1)
            for axis, size in zip((places.real, places.imag), self._taken.shape, strict=True)
        )
        if (self._taken[cells] & _layers(z)).any():
            return False
        self._taken[cells] |= _layers(z)
        return True

    def crowding(self) -> float:
        """The share of the floor that is taken."""
        return float((self._taken[self._taken != -1] & _layers((0, 0.4)) != 0).mean())

    def _spot(self, width: float) -> tuple[Wall, float] | None:
        """A place along a wall for the middle of something, often in a corner."""
        room = np.array([max(0, wall.length - width + 0.02) ** 0.5 for wall in self.walls])
        if not room.any():
            return None
        wall = self.walls[self.rand.rng.choice(len(room), p=room / room.sum())]
        ends = width / 2, wall.length - width / 2
        return wall, self.rand.pick(*ends, self.rand(*ends), self.rand(*ends), self.rand(*ends))

    def add(self, group: Group, pose: tuple[float, float, float]) -> None:
        self.items += shifted(group, pose[0], pose[1], yaw=pose[2])

    def against_wall(self, group: Group, snug: bool = False) -> bool:
        """Put a group with its back to a wall, right on it if `snug`. False if it cannot fit."""
        group, x, y, z = _footprint(group)
        for attempt in range(25):
            if spot := self._spot(x[1] - x[0]):
                gap = 0 if snug else self.rand(0, 0.06 if attempt < 12 else 0.3)
                pose = spot[0].pose(spot[1], gap)
                if self.claim(x, y, z, pose):
                    self.add(group, pose)
                    return True
        return False

    def in_the_open(self, group: Group, askew: float = 0.15) -> bool:
        """Put a group anywhere; square to the walls, but for a share `askew` of the calls."""
        rand = self.rand
        group, x, y, z = _footprint(group)
        for _ in range(60):
            yaw = (
                rand(0, 6.3)
                if rand.chance(askew)
                else rand.count(0, 3) * np.pi / 2 + rand.spread(0.04)
            )
            pose = rand(0, self.width), rand(0, self.depth), yaw
            if self.claim(inset(x, 0.05), inset(y, 0.05), z, pose):
                self.add(group, pose)
                return True
        return False

    def at(self, group: Group, x: float, y: float, yaw: float = 0) -> bool:
        """Put a group with the middle of its back at a place, if that is free."""
        group, *spans = _footprint(group)
        if free := self.claim(spans[0], spans[1], spans[2], (x, y, yaw)):
            self.add(group, (x, y, yaw))
        return free

    def open_wall(self, group: Group, width: float, z: Span, clearance: float) -> bool:
        """Cut a hole in an outer wall, and keep `clearance` metres before it free."""
        for _ in range(15):
            if (spot := self._spot(width + 0.24)) and self._is_outer(*spot, width):
                pose = spot[0].pose(spot[1])
                # Furniture may stand a little higher than a sill.
                taken = z[0] + 0.25 * (z[0] > 0), z[1]
                if self.claim(about(width + 0.2), (0, clearance), taken, pose):
                    spot[0].holes.append((about(width, spot[1]), z))
                    # A corridor must not cut through another part of this room.
                    self.add([item for item in group if not self._intrudes(item, pose)], pose)
                    return True
        return False

    def _is_outer(self, wall: Wall, along: float, width: float) -> bool:
        behind = [wall.pose(each, -0.5)[:2] for each in (*about(width, along), along)]
        return not any(
            ((low < behind) & (behind < high)).all(1).any() for low, high in self.neighbours
        )

    def _intrudes(self, item: Item, pose: tuple[float, float, float]) -> bool:
        if item.label != "wall" or item.bounds[1, 1] > -0.5:
            return False
        low, high = item.moved(pose[0], pose[1], yaw=pose[2]).bounds[:, :2]
        return bool((high > 0).all() and (low < (self.width, self.depth)).all())


def _layers(z: Span) -> int:
    """The bits of a span of heights. An int64 has none above 6 m."""
    lowest, highest = (int(min(max(each, 0), 6) / LAYER) for each in (z[0], z[1] - 0.01))
    return (2 << highest) - (1 << lowest)


def _footprint(group: Group) -> tuple[Group, Span, Span, Span]:
    """The group centred on x = 0 with its back at y = 0, and the box that it takes."""
    solid = np.vstack(
        [item.bounds for item in group if item.label not in _LOOSE or item is group[0]]
    )
    low, high = solid.min(0), solid.max(0)
    back = min(low[1], 0)
    group = shifted(group, -(low[0] + high[0]) / 2, -back)
    return group, about(high[0] - low[0]), (0, high[1] - back), (low[2], high[2])
