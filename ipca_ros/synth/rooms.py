"""One seeded map, from floor plan to labelled points."""

from ipca_ros.cloud import Room
from ipca_ros.errors import InputError
from ipca_ros.synth.buildings import KINDS, build
from ipca_ros.synth.fusion import fuse
from ipca_ros.synth.library import Library
from ipca_ros.synth.randomness import Random
from ipca_ros.synth.scanning import scan
from ipca_ros.synth.sensors import SENSORS

_FEWEST_RETURNS = 2000  # A sensor that starts with its face to a wall gives no map.


def generate_room(
    seed: int,
    library: Library | None = None,
    kind: str | None = None,
    sensor: str | None = None,
    spacing: float = 0.025,
) -> Room:
    """The same arguments give the same map. `kind` and `sensor` are drawn if not given."""
    for name, value, known in (("kind", kind, KINDS), ("sensor", sensor, SENSORS)):
        if value is not None and value not in known:
            raise InputError(f"{name} must be one of {', '.join(known)}, not {value!r}")
    rand, library = Random(seed), library or Library()
    drawn = rand.weighted({name: each.share for name, each in SENSORS.items()})
    chosen = SENSORS[sensor or drawn]
    while True:
        building = build(rand, library, kind, for_robots=chosen.carrier == "robot")
        returns = scan(rand, building, chosen, spacing)
        if len(returns.xyz) >= _FEWEST_RETURNS:
            return fuse(rand, returns, building, chosen, spacing, library.classes)


def sample_room() -> Room:
    """The demo's room. Its seed lies far above those of the shipped model's training rooms."""
    return generate_room(1_000_000, kind="living", sensor="handheld", spacing=0.02)
