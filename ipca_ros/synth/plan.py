"""A room's shell, and the free space in it."""

from dataclasses import dataclass, field

import numpy as np
from scipy.ndimage import binary_erosion

from ipca_ros.synth import materials as m
from ipca_ros.synth.item import Coat, Group, Item, shifted
from ipca_ros.synth.randomness import Random
from ipca_ros.synth.shapes import Span, about, box, inset

CELL = 0.05  # metres, of the map of taken space
LAYER = 0.1  # metres of height for each bit of that map
_BORDER = 1.5  # metres of map around the room's main rectangle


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


def _outline(rand: Random, width: float, depth: float) -> np.ndarray:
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
        kinds = [(rand(0.25, 0.7), rand(0.08, 0.45)), (rand(0.8, 2), -rand(0.2, 1.2))]
        kinds += [(0.12, rand(0.6, 0.4 * least))] * (least > 3.5 and not partitioned)
        size, reach = rand.pick(*kinds)
        if free[1] - free[0] > size and rand.chance(0.25 if least > 2.6 else 0.08):
            first = rand(free[0], free[1] - size)
            path += [(first, 0), (first, reach), (first + size, reach), (first + size, 0)]
            partitioned |= reach > 0.5
        points += [start + along * u + inward * v for u, v in path]
    return np.array(points)


class Plan:
    """Walls, and the items placed among them so far."""

    def __init__(self, rand: Random, width: float, depth: float) -> None:
        self.rand, self.width, self.depth = rand, width, depth
        self.height = rand.pick(rand(2.35, 2.8), rand(2.35, 2.8), rand(2.6, 3.6))
        corners = _outline(rand, width, depth)
        self.walls = [Wall(a, b) for a, b in zip(corners, np.roll(corners, -1, 0), strict=True)]
        self.items: Group = []
        x, y = np.meshgrid(
            *(np.arange(CELL / 2 - _BORDER, side + _BORDER, CELL) for side in (width, depth)),
            indexing="ij",
        )
        crossings = sum(((w.start[1] > y) != (w.end[1] > y)) & (w.start[0] > x) for w in self.walls)
        self._taken = np.where(crossings % 2, 0, -1)  # [X, Y], a bit for each layer

    def standing_room(self) -> np.ndarray:
        """[P, 2] places that are free from knee height to head height."""
        free = self._taken & _layers((0.45, 1.7)) == 0
        choices = binary_erosion(free, iterations=4), binary_erosion(free), self._taken != -1
        places = next(each for each in choices if each.sum() * CELL**2 > 0.6)
        return (np.argwhere(places) + 0.5) * CELL - _BORDER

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

    def _add(self, group: Group, pose: tuple[float, float, float]) -> None:
        self.items += shifted(group, pose[0], pose[1], yaw=pose[2])

    def against_wall(self, group: Group, snug: bool = False) -> bool:
        """Put a group with its back to a wall, right on it if `snug`. False if it cannot fit."""
        group, x, y, z = _footprint(group)
        for attempt in range(25):
            if spot := self._spot(x[1] - x[0]):
                gap = 0 if snug else self.rand(0, 0.06 if attempt < 12 else 0.3)
                pose = spot[0].pose(spot[1], gap)
                if self.claim(x, y, z, pose):
                    self._add(group, pose)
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
                self._add(group, pose)
                return True
        return False

    def open_wall(self, group: Group, width: float, z: Span, clearance: float) -> bool:
        """Cut a hole for a door or a window, and keep `clearance` metres before it free."""
        for _ in range(15):
            if spot := self._spot(width + 0.24):
                pose = spot[0].pose(spot[1])
                # Furniture may stand a little higher than a sill.
                taken = z[0] + 0.25 * (z[0] > 0), z[1]
                if self.claim(about(width + 0.2), (0, clearance), taken, pose):
                    spot[0].holes.append((about(width, spot[1]), z))
                    # A corridor's wall must not cut through another part of this room.
                    self._add([item for item in group if not self._intrudes(item, pose)], pose)
                    return True
        return False

    def _intrudes(self, item: Item, pose: tuple[float, float, float]) -> bool:
        if item.label != "wall":
            return False
        low, high = item.moved(pose[0], pose[1], yaw=pose[2]).bounds[:, :2]
        return bool((high > 0).all() and (low < (self.width, self.depth)).all())

    def shell(self) -> Group:
        """The floor, the ceiling, and the walls with their holes, skirting, rails and soffits."""
        rand, top = self.rand, self.height
        x, y = (-3, self.width + 3), (-3, self.depth + 3)
        flooring = rand.pick(m.wood, m.wood, m.grey, m.fabric, m.paint)(rand)
        flooring = flooring._replace(pattern=rand(0.02, 0.2), loss=0)
        floor: list[Coat] = [(flooring, [box(x, y, (-0.1, 0))])]
        if rand.chance(0.3):
            rug = (
                about(rand(0.6, 2.5), rand(0, self.width)),
                about(rand(0.5, 2), rand(0, self.depth)),
            )
            floor.append((m.anything(rand), [box(*rug, (0, rand(0.005, 0.02)))]))
        ceiling = [box(x, y, (top, top + 0.1))]
        for _ in range(rand.pick(0, 0, 1, 3)):
            ceiling.append(
                box(
                    about(rand(0.15, 1), rand(0, self.width)),
                    y,
                    (max(2.15, top - rand(0.1, 0.5)), top),
                )
            )
        items = [Item.of("floor", *floor), Item.of("ceiling", (m.white(rand), ceiling))]

        finish, trim = m.paint(rand)._replace(loss=0), m.hard(rand)
        bands = [(trim, rand(0.008, 0.025), (0.0, rand(0.06, 0.16)))] * rand.chance(0.7)
        bands += [
            (m.hard(rand), rand(0.005, 0.04), (rand.pick(0, 0.85), rand(0.9, 1.4)))
        ] * rand.chance(0.2)
        for wall in self.walls:
            own = m.paint(rand) if rand.chance(0.15) else finish
            layers = [(own, 0.0, (0.0, top)), *bands]
            layers += [(own, rand(0.1, 0.6), (max(2.2, top - rand(0.2, 0.6)), top))] * rand.chance(
                0.08
            )
            coats = [
                (material, [box(u, (-0.01, depth), v) for u, v in _around(wall, z)])
                for material, depth, z in layers
            ]
            # Panels, pilasters and patches of other paint, which are no doors or pictures.
            for _ in range(rand.pick(0, 0, 0, 1, 2) if wall.length > 2 and not wall.holes else 0):
                width = rand(0.1, 1.8)
                along = about(width, rand(width / 2, wall.length - width / 2))
                coats.append(
                    (rand.pick(own, m.paint(rand)), [box(along, (0, rand(0.003, 0.07)), (0, top))])
                )
            wall_x, wall_y, yaw = wall.pose(0)
            items.append(Item.of("wall", *coats).moved(wall_x, wall_y, yaw=yaw))
        return items


def _layers(z: Span) -> int:
    return (2 << int(max(z[1] - 0.01, 0) / LAYER)) - (1 << int(max(z[0], 0) / LAYER))


def _footprint(group: Group) -> tuple[Group, Span, Span, Span]:
    """The group centred on x = 0 with its back at y = 0, and the box that it takes."""
    solid = np.vstack(
        [item.bounds for item in group if item.label != "clutter" or item is group[0]]
    )
    low, high = solid.min(0), solid.max(0)
    back = min(low[1], 0)
    group = shifted(group, -(low[0] + high[0]) / 2, -back)
    return group, about(high[0] - low[0]), (0, high[1] - back), (low[2], high[2])


def _around(wall: Wall, z: Span) -> list[tuple[Span, Span]]:
    """Rectangles that cover a band of a wall, but for its holes."""
    edges = sorted({0.0, wall.length, *(edge for along, _ in wall.holes for edge in along)})
    pieces = []
    for along in zip(edges[:-1], edges[1:], strict=True):
        low = z[0]
        for bottom, top in sorted(
            up for span, up in wall.holes if span[0] < sum(along) / 2 < span[1]
        ):
            pieces.append((along, (low, min(bottom, z[1]))))
            low = max(low, top)
        pieces.append((along, (low, z[1])))
    return [(along, up) for along, up in pieces if up[1] > up[0]]
