"""One seeded room, from floor plan to labelled points."""

import numpy as np

from ipca_ros.cloud import Cloud, Room
from ipca_ros.errors import InputError
from ipca_ros.synth.layouts import KINDS, furnish
from ipca_ros.synth.library import Library
from ipca_ros.synth.randomness import Random
from ipca_ros.synth.sensor import SENSORS, scan

_SENSOR_SHARES = {"handheld": 0.65, "thorough": 0.15, "robot": 0.12, "lidar": 0.08}


def generate_room(
    seed: int,
    library: Library | None = None,
    kind: str | None = None,
    sensor: str | None = None,
    spacing: float = 0.025,
) -> Room:
    """The same arguments give the same room.

    `kind` and `sensor` are drawn if not given. A room of no given kind may come with its neighbour.
    """
    for name, value, known in (("kind", kind, KINDS), ("sensor", sensor, SENSORS)):
        if value is not None and value not in known:
            raise InputError(f"{name} must be one of {', '.join(known)}, not {value!r}")
    rand, library = Random(seed), library or Library()
    plan = furnish(rand, library, kind)
    sensor = sensor or str(rand.rng.choice(list(_SENSOR_SHARES), p=list(_SENSOR_SHARES.values())))
    room = scan(rand, plan, SENSORS[sensor], spacing, library.classes)
    if kind or not rand.chance(0.1):
        return room
    neighbour = scan(rand, furnish(rand, library), SENSORS[sensor], spacing, library.classes)
    return _side_by_side(room, neighbour, plan.width, thickness=rand(0.1, 0.3))


def _side_by_side(left: Room, right: Room, width: float, thickness: float) -> Room:
    """Both rooms, with one wall between them that is seen from either side."""
    xyz = np.vstack([left.cloud.xyz, right.cloud.xyz + np.array([width + thickness, 0, 0], "f4")])
    kept = (xyz[:, 0] > width + thickness / 2) == (np.arange(len(xyz)) >= len(left.cloud))
    assert left.cloud.rgb is not None and right.cloud.rgb is not None
    rgb, label = np.vstack([left.cloud.rgb, right.cloud.rgb]), np.r_[left.label, right.label]
    instance = np.r_[left.instance, right.instance + left.instance.max() * (right.instance > 0)]
    return Room(Cloud(xyz[kept], rgb[kept]), label[kept], instance[kept], left.classes)


def sample_room() -> Room:
    """The demo's room. Its seed lies far above those of the shipped model's training rooms."""
    return generate_room(1_000_000, kind="living", sensor="handheld", spacing=0.02)
