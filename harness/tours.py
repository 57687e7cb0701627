"""A robot's tour of a labelled room, scan by scan, with people, moved furniture and drift."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from ipca_ros.basics.classes import CLASSES, NO_LABEL, STUFF
from ipca_ros.cloud import Cloud, Room
from ipca_ros.synth.buildings import build
from ipca_ros.synth.furniture.people import person
from ipca_ros.synth.library import Library
from ipca_ros.synth.randomness import Random
from ipca_ros.synth.raycast import MISS, Tracer
from ipca_ros.synth.shapes import box

RATE = 10  # scans a second
START = 1_700_000_000 * 10**9  # nanoseconds
_SPEED, _TURNING = 0.45, 0.9  # metres and radians a second
_GRID = 0.1  # metres


def _directions(azimuth: np.ndarray, elevation: np.ndarray) -> np.ndarray:
    level = np.cos(elevation)
    axes = np.broadcast_arrays(level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation))
    return np.stack(axes, -1).reshape(-1, 3)


def _camera(rng: np.random.Generator) -> np.ndarray:
    """87 by 58 degrees, as a RealSense D435 whose image is decimated to 160 by 90."""
    across, up = np.linspace(0.95, -0.95, 160), np.linspace(0.55, -0.55, 90)[:, None]
    rays = np.stack(np.broadcast_arrays(1.0, across, up), -1).reshape(-1, 3)
    return rays / np.linalg.norm(rays, axis=1, keepdims=True)


def _ring(rng: np.random.Generator) -> np.ndarray:
    azimuth = np.linspace(0, 2 * np.pi, 900, endpoint=False) + rng.uniform(0, 0.007)
    return _directions(azimuth, np.radians(np.linspace(-15, 15, 16))[:, None])


def _dome(rng: np.random.Generator) -> np.ndarray:
    sines = rng.uniform(*np.sin(np.radians([-7, 52])), 20_000)
    return _directions(np.linspace(0, 2 * np.pi, 20_000), np.arcsin(sines))


@dataclass(frozen=True)
class Sensor:
    rays: Callable[[np.random.Generator], np.ndarray]  # [R, 3], with x forward and z up
    height: float  # metres, as are the rest
    reach: float
    noise: Callable[[np.ndarray], np.ndarray | float]  # the deviation at each range
    colour: bool = False


SENSORS = {
    "camera": Sensor(_camera, 0.4, 5.0, lambda ranges: 0.002 + 0.002 * ranges**2, colour=True),
    "ring": Sensor(_ring, 0.7, 25.0, lambda _: 0.015),
    "dome": Sensor(_dome, 0.5, 25.0, lambda _: 0.015),
}


@dataclass(frozen=True, eq=False)
class World:
    """Its floor is at z = 0."""

    triangles: np.ndarray  # [F, 3, 3]
    rgb: np.ndarray  # [F, 3] uint8
    label: np.ndarray  # [F]
    instance: np.ndarray  # [F]
    classes: tuple[str, ...]
    ground: np.ndarray  # [G, 2] places on the floor

    @cached_property
    def tracer(self) -> Tracer:
        return Tracer(self.triangles)

    @classmethod
    def generated(cls, seed: int, kind: str) -> "World":
        building = build(Random(seed), Library(), kind, for_robots=False)
        labels = np.array([CLASSES.index(item.label) for item in building.items])
        ids = np.array([n * (item.label not in STUFF) for n, item in enumerate(building.items, 1)])
        rgb = (220 * building.materials[:, :3]).astype(np.uint8)
        plan = building.plans[0]
        ground = plan.in_building(np.argwhere(plan.free_floor((0.1, 1.0))))[:, :2]
        owners = building.owners
        return cls(building.triangles, rgb, labels[owners], ids[owners], CLASSES, ground)

    @classmethod
    def scanned(cls, room: Room) -> "World":
        """Each point of a real room becomes a triangle that reaches its neighbours."""
        cells = np.floor(room.cloud.xyz / 0.025)
        room = room.subset(np.unique(cells, axis=0, return_index=True)[1])
        on_floor = room.label == room.classes.index("floor")
        xyz = room.cloud.xyz - [0, 0, np.median(room.cloud.xyz[on_floor, 2])]
        distances, near = KDTree(xyz).query(xyz, 10)
        spread = xyz[near] - xyz[near].mean(1, keepdims=True)
        tangents = np.linalg.eigh(spread.transpose(0, 2, 1) @ spread)[1][:, :, 1:]
        angles = np.radians([90, 210, 330])
        corners = np.einsum("nat,tc->nca", tangents, [np.cos(angles), np.sin(angles)])
        triangles = xyz[:, None] + 1.25 * distances[:, 4, None, None].clip(0, 0.08) * corners
        # A hand-held scan leaves out the ceiling and the tops of the walls.
        low, high = xyz.min(0) - 0.05, np.maximum(xyz.max(0), [-np.inf, -np.inf, 2.6]) + 0.05
        shell = box(*zip(low, high, strict=True))
        rgb, label, instance = (
            np.concatenate([values, np.full((len(shell), *values.shape[1:]), added, values.dtype)])
            for values, added in ((room.cloud.rgb, 180), (room.label, NO_LABEL), (room.instance, 0))
        )
        triangles, ground = np.concatenate([triangles, shell]), xyz[on_floor, :2]
        return cls(triangles, rgb, label, instance, room.classes, ground)

    def moved(self, instance: int, shift: np.ndarray) -> "World":
        own = self.instance == instance
        return replace(self, triangles=self.triangles + own[:, None, None] * shift)

    @cached_property
    def clearance(self) -> tuple[np.ndarray, np.ndarray]:
        """A grid of the metres from each place of the floor to any obstacle, and its corner."""
        weights = np.random.default_rng(0).dirichlet(np.ones(3), 6)
        xyz = np.einsum("sc,fca->fsa", weights, self.triangles).reshape(-1, 3)
        corner = self.ground.min(0) - 2 * _GRID
        cells = ((self.ground - corner) / _GRID).astype(int)
        free = np.zeros(cells.max(0) + 3, bool)
        free[tuple(cells.T)] = True
        free = ndimage.binary_closing(free)
        blocked = ((xyz[(xyz[:, 2] > 0.15) & (xyz[:, 2] < 1.0), :2] - corner) / _GRID).astype(int)
        free[tuple(blocked.clip(0, np.array(free.shape) - 1).T)] = False
        return ndimage.distance_transform_edt(free) * _GRID, corner

    def route(self, stops: int = 6) -> np.ndarray:
        """[S, 3] x, y and heading for each scan of a lap through far-flung stops."""
        clearance, corner = self.clearance
        regions = ndimage.label(clearance > 0.15)[0]
        cells = np.argwhere(regions == np.bincount(regions[regions > 0]).argmax())
        pairs = KDTree(cells).query_pairs(1.5, output_type="ndarray")
        room = clearance[tuple(cells.T)]
        costs = np.linalg.norm(cells[pairs[:, 0]] - cells[pairs[:, 1]], axis=1)
        costs /= room[pairs].min(1).clip(0, 0.5)
        graph = coo_array((costs, pairs.T), (len(cells),) * 2).tocsr()
        goals = [int(room.argmax())]
        while len(goals) < stops:
            goals.append(int((KDTree(cells[goals]).query(cells)[0] * (room > 0.25)).argmax()))
        goals.sort(key=lambda goal: np.arctan2(*(cells[goal] - cells.mean(0))))
        path = [goals[-1]]
        for goal in goals:
            towards = dijkstra(graph, False, goal, return_predecessors=True)[1]
            while path[-1] != goal:
                path.append(towards[path[-1]])
        xy = ndimage.uniform_filter1d(corner + (cells[path] + 0.5) * _GRID, 3, axis=0)
        steps = np.diff(xy, axis=0)
        headings = np.unwrap(np.arctan2(steps[:, 1], steps[:, 0]))
        poses = np.c_[xy[:-1], ndimage.uniform_filter1d(headings, 5)]
        poses = np.vstack([poses[0] - [0, 0, 2 * np.pi], poses])  # It first looks all round.
        steps = np.abs(np.diff(poses, axis=0))
        seconds = np.maximum(np.hypot(*steps[:, :2].T) / _SPEED, steps[:, 2] / _TURNING)
        times = np.r_[0, seconds.cumsum()]
        return np.stack(
            [np.interp(np.arange(0, times[-1], 1 / RATE), times, a) for a in poses.T], 1
        )


@dataclass(frozen=True, eq=False)
class Scan:
    cloud: Cloud  # in the sensor's frame
    pose: np.ndarray  # [4, 4] as localised, to within a few millimetres and a tenth of a degree
    true_xyz: np.ndarray  # [N, 3] in the room, without noise
    face: np.ndarray  # [N] the world's triangle; -1 is a person


_WALKER = Tracer(person(Random(3)).centred().triangles)


def scan_of(
    world: World, sensor: Sensor, place: np.ndarray, number: int, walker: np.ndarray | None = None
) -> Scan:
    """From x, y and heading. A `walker` stands at that x and y. `number` gives stamp and seed."""
    rng = np.random.default_rng(number)
    pose, rocking = np.eye(4), 0.01 * np.sin(number * np.array([0.37, 0.23]))
    pose[:3, :3] = Rotation.from_euler("ZYX", [place[2], *rocking]).as_matrix()
    pose[:3, 3] = *place[:2], sensor.height
    local = sensor.rays(rng)
    rays = local @ pose[:3, :3].T
    origins = np.broadcast_to(pose[:3, 3], rays.shape)
    ranges, face = world.tracer.cast(origins, rays)
    if walker is not None:
        nearer = _WALKER.cast(origins - [*walker, 0], rays)[0]
        ranges, face = np.minimum(ranges, nearer), np.where(nearer < ranges, -1, face)
    rows = np.flatnonzero((ranges > 0.25) & (ranges < min(sensor.reach, MISS)))
    ranges, face = ranges[rows], face[rows]
    noisy = ranges + sensor.noise(ranges) * rng.standard_normal(len(rows))
    xyz = (local[rows] * noisy[:, None]).astype(np.float32)
    stamp = START + number * 10**9 // RATE
    cloud = Cloud(xyz, world.rgb[face] if sensor.colour else None, frame="sensor", stamp=stamp)
    believed = pose.copy()
    believed[:3, :3] = Rotation.from_rotvec(rng.normal(0, 0.0012, 3)).as_matrix() @ pose[:3, :3]
    believed[:3, 3] += rng.normal(0, 0.004, 3)
    return Scan(cloud, believed, pose[:3, 3] + rays[rows] * ranges[:, None], face)


def tour(
    world: World, sensor: Sensor, route: np.ndarray, first: int = 0,
    walker: Callable[[int], np.ndarray | None] = lambda _: None,
) -> Iterator[Scan]:  # fmt: skip
    """`first` is the number of its first scan, and `walker` gives a place for each step."""
    for step, place in enumerate(route):
        yield scan_of(world, sensor, place, first + step, walker(step))


def passer_by(route: np.ndarray) -> Callable[[int], np.ndarray | None]:
    """Someone who walks the lap backwards, at twice the robot's pace, while it begins."""

    def place(step: int) -> np.ndarray | None:
        if 2 * step >= len(route):
            return None
        walker = route[-1 - 2 * step, :2]
        return walker if np.linalg.norm(walker - route[step, :2]) > 0.6 else None

    return place


def drift(share: float, about: np.ndarray) -> np.ndarray:
    """[4, 4] that share of an error of 0.3 m and 2 degrees, which turns about an x and y."""
    error, pivot = np.eye(4), np.r_[about, 0]
    error[:3, :3] = Rotation.from_euler("z", 2 * share, degrees=True).as_matrix()
    error[:3, 3] = pivot - error[:3, :3] @ pivot + share * np.array([0.24, 0.18, 0])
    return error


def seen(world: World, scans: list[Scan], spacing: float = 0.03) -> Room:
    """The true surfaces that some scans hit, labelled, with a point for each cell."""
    xyz = np.vstack([each.true_xyz[each.face >= 0] for each in scans])
    face = np.concatenate([each.face[each.face >= 0] for each in scans])
    keys = np.floor(xyz / spacing).astype(np.int64) @ [1 << 42, 1 << 21, 1]
    rows = np.unique(keys, return_index=True)[1]
    label, instance = world.label[face[rows]], world.instance[face[rows]]
    cloud = Cloud(xyz[rows].astype(np.float32))
    return Room(cloud, label.astype(np.uint16), instance.astype(np.uint32), world.classes)
