"""The values that go in and come out. Lengths are in metres."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ipca_ros.errors import InputError


@dataclass(frozen=True, eq=False)
class Cloud:
    """Points in any frame. Positions that are not finite are allowed, and get no label."""

    xyz: np.ndarray  # [N, 3] float32, or float64 if it was given so
    rgb: np.ndarray | None = None  # [N, 3] uint8; may be given as 0-255 values or as 0-1 floats
    faces: np.ndarray | None = None  # [F, 3] rows of xyz, if the points are a mesh's vertices
    up: tuple[float, ...] | None = None  # a unit vector, if the file says which way is up
    metres_per_unit: float | None = None  # of `xyz`, if the file states its unit
    notes: tuple[str, ...] = ()  # what a user should know about how it was read
    frame: str = ""  # the name of its frame, if it came in a message
    stamp: int = 0  # nanoseconds, likewise

    def __post_init__(self) -> None:
        xyz = _three_columns("xyz", self.xyz)
        precision = np.float64 if xyz.dtype.itemsize == 8 else np.float32
        object.__setattr__(self, "xyz", np.ascontiguousarray(xyz, precision))
        if self.rgb is not None:
            rgb = _three_columns("rgb", self.rgb)
            if len(rgb) != len(xyz):
                raise InputError(f"rgb has {len(rgb)} rows but xyz has {len(xyz)}")
            object.__setattr__(self, "rgb", np.ascontiguousarray(_colour_bytes(rgb)))
        if self.faces is not None:
            faces = _three_columns("faces", self.faces).astype(np.int64)
            if faces.size and not 0 <= faces.min() <= faces.max() < len(xyz):
                raise InputError(f"a face names a vertex that is not among the {len(xyz)}")
            object.__setattr__(self, "faces", faces)
        if self.up is not None:
            object.__setattr__(self, "up", _unit_vector(self.up))
        if self.metres_per_unit is not None and not 0 < self.metres_per_unit < np.inf:
            raise InputError(f"metres_per_unit must be above 0, not {self.metres_per_unit}")

    def __len__(self) -> int:
        return len(self.xyz)

    def moved(self, pose: np.ndarray, metres_per_unit: float = 1) -> "Cloud":
        """By a [4, 4] transform in metres, as float64. The cloud's own unit wins, if it has one."""
        rotation = pose[:3, :3]
        shift = pose[:3, 3] / (self.metres_per_unit or metres_per_unit)
        up = None if self.up is None else tuple(rotation @ self.up)
        return replace(self, xyz=self.xyz @ rotation.T + shift, up=up)


def _unit_vector(up: tuple[float, ...]) -> tuple[float, ...]:
    vector = np.asarray(up)
    if vector.shape != (3,) or vector.dtype.kind not in "fiu" or not 0 < abs(vector).sum() < np.inf:
        raise InputError(f"a cloud's up must be three finite numbers, not all zero: {up!r}")
    return tuple((vector / np.linalg.norm(vector)).tolist())


def _three_columns(name: str, values: np.ndarray) -> np.ndarray:
    array = np.asarray(values)
    if array.ndim != 2 or array.shape[1] != 3 or array.dtype.kind not in "fiu":
        raise InputError(f"{name} must be numbers of shape [N, 3], not {array.dtype} {array.shape}")
    return array


def _colour_bytes(rgb: np.ndarray) -> np.ndarray:
    if rgb.dtype == np.uint8:
        return rgb
    values = np.nan_to_num(rgb.astype(np.float32), posinf=0, neginf=0)
    top = values.max(initial=0)
    if rgb.dtype.kind == "f" and top <= 1.001:
        values *= 255
    elif top > 255.5:  # 16 bits a channel
        values /= 257
    return values.round().clip(0, 255).astype(np.uint8)


@dataclass(frozen=True, eq=False)
class Room:
    """A cloud with its true labels."""

    cloud: Cloud
    label: np.ndarray  # [N] uint16, index into `classes`; NO_LABEL is unlabelled
    instance: np.ndarray  # [N] uint32; 0 is none
    classes: tuple[str, ...]
    segment: np.ndarray | None = None  # [N] int64, the data set's own over-segmentation

    def subset(self, rows: np.ndarray) -> "Room":
        """The room with only these [R] rows of its points."""
        xyz, rgb, label, instance, segment = (
            None if each is None else each.take(rows, 0)
            for each in (self.cloud.xyz, self.cloud.rgb, self.label, self.instance, self.segment)
        )
        assert xyz is not None and label is not None and instance is not None
        return Room(Cloud(xyz, rgb), label, instance, self.classes, segment)


@dataclass(frozen=True)
class Hypothesis:
    label: str
    score: float


@dataclass(frozen=True)
class Instance:
    """One object, with an upright box that is turned to fit it."""

    id: int
    label: str
    score: float
    hypotheses: tuple[Hypothesis, ...]  # best first; the first repeats `label` and `score`
    center: tuple[float, ...]  # x, y, z of the box
    size: tuple[float, ...]  # long side, short side, height
    orientation: tuple[float, ...]  # quaternion x, y, z, w
    points: int
    footprint: tuple[tuple[float, ...], ...] = ()  # x, y, z of its outline's corners, from above
    room: int = 0  # the id of its room; 0 is none
    on: int = 0  # the id of the object that it stands on; 0 is none
    name: str = ""  # what a user called it
    first_seen: int = 0  # nanoseconds; the stamps of the first and the last map that showed it
    last_seen: int = 0
    sightings: int = 1  # how many maps showed it


@dataclass(frozen=True)
class Change:
    kind: Literal["appeared", "moved", "went"]
    object: Instance  # as it is now, or as it was last
    before: tuple[float, ...]  # the centre of its box before it moved; else as it is now


@dataclass(frozen=True)
class Area:
    """A room of the building."""

    id: int
    kind: str  # such as "kitchen"; "room" if its objects do not tell
    outline: tuple[tuple[float, ...], ...]  # x, y, z of its corners on the floor
    opens_into: tuple[int, ...]  # ids


@dataclass(frozen=True, eq=False)
class Segmentation:
    """The result for one cloud. The arrays follow the order of its points."""

    cloud: Cloud
    instance: np.ndarray  # [N] uint32, an object's id; 0 is none
    label: np.ndarray  # [N] uint16, index into `classes`; NO_LABEL is none
    score: np.ndarray  # [N] float32, the object's score; 0 outside objects
    classes: tuple[str, ...]
    objects: tuple[Instance, ...]  # best first
    notes: tuple[str, ...]  # what a user should know about this input
    seconds: dict[str, float]  # by stage, and "total"
    up: tuple[float, ...] = (0.0, 0.0, 1.0)  # the unit vector that was taken to point up
    metres_per_unit: float = 1.0  # of the cloud's coordinates; boxes are always in metres
    rooms: tuple[Area, ...] = ()
