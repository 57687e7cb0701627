"""Generated maps of known sizes. No model was trained on their seeds."""

from collections.abc import Iterator, Sequence
from itertools import count, islice
from math import ceil, sqrt
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from ipca_ros.cloud import Cloud, Room
from ipca_ros.io.files import read_cloud
from ipca_ros.io.rooms import write_room
from ipca_ros.synth.rooms import generate_room


def _rooms(first_seed: int, points: int, spacing: float) -> Iterator[Room]:
    rooms = (generate_room(seed, sensor="handheld", spacing=spacing) for seed in count(first_seed))
    return (room for room in rooms if abs(len(room.cloud) / points - 1) < 0.12)


def small_room(seed: int) -> Room:
    """About 20,000 points at 5 cm."""
    return next(_rooms(seed, 20_000, 0.05))


def usual_rooms(seed: int, how_many: int) -> list[Room]:
    """About 200,000 points each, at 2 cm."""
    return list(islice(_rooms(seed, 200_000, 0.02), how_many))


def storey(rooms: Sequence[Room], wall: float = 0.2) -> Room:
    """Rooms in rows, a `wall` apart, over a roughly square plan."""
    moved, instances, corner, depth, objects = [], [], np.zeros(2), 0.0, 0
    for number, room in enumerate(rooms):
        if number % ceil(sqrt(len(rooms))) == 0:
            corner, depth = np.array([0, corner[1] + depth]), 0.0
        low, high = np.quantile(room.cloud.xyz[:, :2], [0.001, 0.999], axis=0)
        moved.append(room.cloud.xyz + np.array([*corner - low, 0], np.float32))
        instances.append(room.instance + objects * (room.instance > 0).astype(np.uint32))
        objects += int(room.instance.max())
        corner[0] += high[0] - low[0] + wall
        depth = max(depth, high[1] - low[1] + wall)
    cloud = Cloud(np.vstack(moved), np.vstack([room.cloud.rgb for room in rooms]))
    labels = np.concatenate([room.label for room in rooms])
    return Room(cloud, labels, np.concatenate(instances), rooms[0].classes)


class Maps:
    """Labelled `rooms` of three sizes, and the `clouds` and `files` of those and of real maps."""

    def __init__(self, folder: Path, seed: int, real: Sequence[Path]) -> None:
        self.folder, self.seed, self.usual = folder, seed, usual_rooms(seed, 10)
        self.rooms = {
            "small": small_room(seed),
            "usual": self.usual[0],
            "large": storey(self.usual),
        }
        self.files = {name: folder / f"{name}.ply" for name in self.rooms}
        for name, room in self.rooms.items():
            write_room(self.files[name], room)
        self.files |= {path.stem: path for path in real}
        self.clouds = {name: read_cloud(path) for name, path in self.files.items()}

    def title(self, name: str) -> str:
        return f"{name}, {len(self.clouds[name]):,} points"


def growing(room: Room, steps: int = 20) -> Iterator[tuple[np.ndarray, Cloud]]:
    """The rows and the cloud of each map, shuffled, as a mapper goes along x.

    Half way a loop closes, which shifts the map by 30 cm and turns it by 3 degrees.
    """
    rng, order = np.random.default_rng(0), room.cloud.xyz[:, 0].argsort()
    closure = Rotation.from_euler("z", 3, degrees=True)
    for step in range(steps):
        rows = rng.permutation(order[: len(order) * (step + 3) // (steps + 2)])
        xyz = room.cloud.xyz[rows]
        if step >= steps // 2:
            xyz = (closure.apply(xyz) + np.array([0.3, 0, 0])).astype(np.float32)
        yield rows, Cloud(xyz, room.cloud.rgb[rows])
