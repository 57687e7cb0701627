"""One seeded room, from floor plan to labelled points."""

from ipca_ros.cloud import Room
from ipca_ros.errors import InputError
from ipca_ros.synth.dice import Dice
from ipca_ros.synth.layouts import KINDS, furnish
from ipca_ros.synth.library import Library
from ipca_ros.synth.sensor import SENSORS, scan

_SENSOR_SHARES = {"handheld": 0.65, "thorough": 0.15, "robot": 0.12, "lidar": 0.08}


def generate_room(
    seed: int,
    library: Library | None = None,
    kind: str | None = None,
    sensor: str | None = None,
    spacing: float = 0.025,
) -> Room:
    """The same arguments give the same room. `kind` and `sensor` are drawn if not given."""
    for name, value, known in (("kind", kind, KINDS), ("sensor", sensor, SENSORS)):
        if value is not None and value not in known:
            raise InputError(f"{name} must be one of {', '.join(known)}, not {value!r}")
    d = Dice(seed)
    plan = furnish(d, library or Library(), kind)
    sensor = sensor or str(d.rng.choice(list(_SENSOR_SHARES), p=list(_SENSOR_SHARES.values())))
    return scan(d, plan, SENSORS[sensor], spacing)


def sample_room() -> Room:
    """The demo's room. Its seed lies far above those of the shipped model's training rooms."""
    return generate_room(1_000_000, kind="living", sensor="handheld", spacing=0.02)
