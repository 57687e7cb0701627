"""Generated buildings of many rooms, scanned room by room, with the true shape of each room."""

from dataclasses import dataclass, replace

import numpy as np
from matplotlib.path import Path as Polygon
from scipy.spatial.transform import Rotation
from trimesh import Trimesh
from trimesh.sample import sample_surface
from trimesh.triangles import to_kwargs as triangles_to_kwargs

from ipca_ros.basics.classes import CLASSES, STUFF
from ipca_ros.cloud import Instance, Room
from ipca_ros.method.voxels import voxelise_cloud
from ipca_ros.objects.description import describe
from ipca_ros.objects.occupancy import Occupancy
from ipca_ros.synth import buildings, fusion, scanning, sensors
from ipca_ros.synth.item import Group, shifted
from ipca_ros.synth.layouts import furnish
from ipca_ros.synth.library import Library
from ipca_ros.synth.plan import Plan
from ipca_ros.synth.randomness import Random
from ipca_ros.synth.shell import shell

_SPACING = 0.05  # metres between a map's points, as most mappers publish them
_SCANS = 2  # of each room, since one scan in seven is from a robot that has hardly moved
_SLAB = 0.4  # metres from the highest ceiling to the floor above


@dataclass(frozen=True, eq=False)
class TrueRoom:
    kind: str
    corners: np.ndarray  # [C, 2] metres
    floor: float  # its height in metres
    ceiling: float
    opens_into: tuple[int, ...]  # places in the list of rooms
    obstacles: np.ndarray  # [N, 2] metres: all that is in a robot's way there, seen or not

    def holds(self, xyz: np.ndarray) -> np.ndarray:
        """[N] whether each of [N, 3] positions is in the room."""
        between = (xyz[:, 2] > self.floor - 0.1) & (xyz[:, 2] < self.ceiling)
        return between & Polygon(self.corners).contains_points(xyz[:, :2])


def _obstacles(items: Group, floor: float) -> np.ndarray:
    """[N, 2] points on the items' surfaces, from 0.1 to 1.5 m over the floor."""
    triangles = np.concatenate([i.triangles for i in items if i.label not in ("floor", "ceiling")])
    mesh = Trimesh(**triangles_to_kwargs(triangles), process=False)
    xyz = sample_surface(mesh, int(mesh.area / _SPACING**2), seed=0)[0]
    return xyz[(xyz[:, 2] > floor + 0.1) & (xyz[:, 2] < floor + 1.5), :2]


def _storey(rand: Random, count: int) -> tuple[list[Plan], list[tuple[Plan, Plan]]]:
    """Rooms around a corridor and around each other, and the pairs that a door joins."""
    plans, doors = [buildings._plan(rand, "corridor", alone=False)], []
    while len(plans) < count:
        holes = [sum(len(wall.holes) for wall in plan.walls) for plan in plans]
        kind = "corridor" if rand.chance(0.1) else buildings._draw_kind(rand, for_robots=True)
        buildings._attach(rand, plans, kind, split_level=False)
        for plan, before in zip(plans, holes, strict=False):
            if sum(len(wall.holes) for wall in plan.walls) > before:
                doors.append((plan, plans[-1]))
    for plan in plans:
        plan.neighbours = [other.corners - plan.origin[:2] for other in plans if other is not plan]
    return plans, doors


def generate_building(
    seed: int, rooms: int, storeys: int, sensor: str
) -> tuple[Room, list[TrueRoom]]:
    """A labelled map, turned by a random angle, and its rooms. No stairs join its storeys."""
    rand, library, chosen = Random(seed), Library(), sensors.SENSORS[sensor]
    plans, doors, height = [], [], 0.0
    for share in np.array_split(range(rooms), storeys):
        own, pairs = _storey(rand, len(share))
        for plan in own:
            plan.origin[2] = height
        height += max(plan.height for plan in own) + _SLAB
        plans, doors = plans + own, doors + pairs
    items = []
    for plan in plans:
        furnish(plan, library)
        items.append(shifted(plan.items + shell(plan), *plan.origin))
    whole = buildings.Building(plans, [item for own in items for item in own])

    def neighbours(plan: Plan) -> tuple[int, ...]:
        return tuple(plans.index(b if a is plan else a) for a, b in doors if plan in (a, b))

    # One robot maps it all, so the mount is drawn once. A dome lidar stands upright.
    mount = rand(*chosen.height)
    views = chosen.views[0] / _SCANS, chosen.views[1] / _SCANS
    chosen = replace(chosen, height=(mount, mount), pitches=chosen.pitches[:1], views=views)
    firsts = np.cumsum([0, *(sum(len(item.triangles) for item in own) for own in items)])
    scans = []
    for number, plan in enumerate(plans):
        # Rays reach only the rooms next door, which keeps the ray tracer's tree small.
        near = [number, *neighbours(plan)]
        part = buildings.Building([plan], [item for row in near for item in items[row]])
        faces = np.concatenate([np.arange(firsts[row], firsts[row + 1]) for row in near])
        for _ in range(_SCANS):
            seen = scanning.scan(rand, part, chosen, _SPACING)
            # What left through a window would pass through the rooms that were left out.
            reached = np.zeros(len(seen.xyz), bool)
            for low, high in (plans[row].corners for row in near):
                reached |= ((seen.xyz[:, :2] > low - 0.5) & (seen.xyz[:, :2] < high + 0.5)).all(1)
            columns = seen.xyz, faces[seen.face], seen.normal, seen.ghost
            scans.append([each[reached] for each in columns])
    returns = scanning.Returns(*map(np.concatenate, zip(*scans, strict=True)))
    room = fusion.fuse(rand, returns, whole, chosen, _SPACING, library.classes)

    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_euler("z", rand(0, np.pi)).as_matrix()
    truth = []
    for plan, own in zip(plans, items, strict=True):
        floor, turn = plan.origin[2], pose[:2, :2].T
        corners = (np.array([wall.start for wall in plan.walls]) + plan.origin[:2]) @ turn
        obstacles = _obstacles(own, floor) @ turn
        ceiling = floor + plan.height
        truth.append(TrueRoom(plan.kind, corners, floor, ceiling, neighbours(plan), obstacles))
    return replace(room, cloud=room.cloud.moved(pose)), truth


def truly_labelled(room: Room) -> tuple[Occupancy, tuple[Instance, ...]]:
    """What a faultless model would find in a level map of `CLASSES`."""
    voxels = voxelise_cloud(room.cloud, _SPACING)
    label = voxels.of_voxels(room.label).numpy().astype(np.int16)
    owners = voxels.of_voxels(room.instance).numpy()
    owners[np.isin(label, [CLASSES.index(name) for name in STUFF])] = 0
    _, first, instance = np.unique(np.append(0, owners), return_index=True, return_inverse=True)
    occupancy = Occupancy.of(voxels, instance[1:].astype(np.int32), label, np.eye(3))
    scores = np.eye(len(CLASSES), dtype=np.float32)[label[first[1:] - 1]]
    xyz, of_point = room.cloud.xyz, voxels.of_point.numpy()
    return occupancy, describe(xyz, 1.0, of_point, len(xyz), occupancy, scores, CLASSES)
