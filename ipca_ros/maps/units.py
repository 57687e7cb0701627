"""Whether a map's coordinates can be believed: their unit, their precision and their size."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ipca_ros.cloud import Cloud, Instance
from ipca_ros.config import UNITS, Settings
from ipca_ros.errors import InputError
from ipca_ros.method.architecture import ModelConfig
from ipca_ros.method.voxels import ORIGIN_STEP
from ipca_ros.ops.keys import HALVES

_WORDS = {"m": "metres", "mm": "millimetres", "cm": "centimetres", "ft": "feet", "in": "inches"}
_SAMPLE = 4096  # points, which give a share to within about 1%
_STOREY = 3.0  # metres, by which the likely unit is told
_ROOM_HEIGHTS = (2.0, 4.0)  # metres
_BEYOND_THE_EARTH = 1e11  # in any unit: the way round it is 4e10 mm
_CORRUPT_SHARE = 0.1  # of points; where more are impossible, the rest cannot be trusted
_COARSE = 0.01  # metres; rounding to such steps is as bad as a good sensor's noise
# From a scan that ends above the desks to a few storeys. A room in metres is mostly lower.
_HEIGHTS_IN_FEET = (4.0, 50.0)
_PROBE_REACH = 25.0  # feet around the middle of a map, which take in a few rooms
_PROBE_POINTS = 1_000_000  # these still fill every voxel of a few rooms
# The body fixes their size. Shelves and boxes come in any size, so they tell nothing.
_HUMAN_SIZED = ("chair", "sofa", "table", "desk", "bed", "toilet")
_SURE = 0.75  # a score that true furniture mostly passes, and shrunken racks and pallets do not
_FEWEST_PIECES = 2  # one could be chance


def unit_of(cloud: Cloud, settings: Settings) -> tuple[float, list[str]]:
    """Metres a unit, and notes. A file's own unit wins over the setting's default only."""
    stated, chosen = cloud.metres_per_unit, settings.metres_per_unit
    if stated is None:
        return chosen, []
    if _same(stated, chosen):
        return stated, []
    if settings.unit == "m":
        return stated, [f"the file gives its unit as {_words(stated)}, and that was used"]
    return chosen, [
        f"the file gives its unit as {_words(stated)}, but unit is set to {settings.unit}, and "
        "that was used"
    ]


def screen_coordinates(cloud: Cloud, metres_per_unit: float) -> list[str]:
    """Refuses coordinates that are corrupt, and gives notes on those that are spoilt."""
    sample = _sample(cloud.xyz)
    impossible = (np.abs(sample) > _BEYOND_THE_EARTH).any(1)
    notes = []
    if impossible.any():
        cause = f"coordinates reach {np.abs(sample).max():.0e}, which no unit explains"
        if impossible.mean() > _CORRUPT_SHARE:
            raise InputError(
                f"the data is corrupt: {cause}. Check that the fields' types, offsets and byte "
                "order match the data, or save the map again"
            )
        notes.append(f"some of the data is corrupt: {cause}")
    if (step := _float32_step(sample[~impossible]) * metres_per_unit) >= _COARSE:
        notes.append(
            f"precision is lost: the coordinates are too large for float32, which has rounded them "
            f"to steps of {100 * step:.0f} cm, so objects may be missing or wrong. Export the map "
            "again from its source, as float64 or with an offset taken off"
        )
    return notes


def screen_extent(sample: np.ndarray, config: ModelConfig, metres_per_unit: float) -> None:
    """Refuses, from [S, 3] of its finite points in metres, a map that voxel keys cannot span."""
    reach = (np.array(HALVES) - ORIGIN_STEP) * config.voxel
    far = (np.abs(sample - np.median(sample, 0)) > reach).any(1).sum()
    if far > 0.2 * len(sample) + 10:
        advice = likely_unit(sample, metres_per_unit)
        raise InputError(
            f"much of the map lies over {reach[0]:,.0f} m aside from its middle, or "
            f"{reach[2]:.0f} m above or below it, which is the limit. "
            + (advice or "If its unit is right, it is corrupt or must be cut into smaller maps")
        )


def likely_unit(sample: np.ndarray, metres_per_unit: float) -> str:
    """Advice, if [S, 3] points in metres would be about a storey high in another unit."""
    height = max(_thickness(sample), 1e-9) / metres_per_unit

    def misfit(metres: float) -> float:
        """A factor of e in the height weighs as much as a unit that is neither usual nor set."""
        return abs(math.log(height * metres / _STOREY)) + (metres not in (1, metres_per_unit))

    likely = min(("m", "cm", "mm"), key=lambda name: misfit(UNITS[name]))
    if misfit(UNITS[likely]) >= min(misfit(metres_per_unit), 3):  # 3 is a factor of 7 to 20
        return ""
    advice = f"If it is in {_WORDS[likely]}, as its size suggests, {_setting(likely)}"
    low, high = _ROOM_HEIGHTS
    if low < height * UNITS["in"] < high and not _same(metres_per_unit, UNITS["in"]):
        advice += f"; if in inches, {_setting('in')}"
    return advice


def advice_on_feet(
    cloud: Cloud, objects: Sequence[Instance], find: Callable[[Cloud], Sequence[Instance]]
) -> list[str]:
    """A note if a map that gave `objects` as metres has no chair then, and furniture as feet.

    A room in feet has the size of a warehouse in metres, so only the model, through `find`, can
    tell the two apart.
    """
    # Outsize furniture passes for beds and tables, but not for chairs.
    if any(each.label == "chair" and each.score >= _SURE for each in objects):
        return []
    sample = _sample(cloud.xyz)
    low, high = _HEIGHTS_IN_FEET
    if not len(sample) or not low < _thickness(sample) < high:
        return []
    # A point of the map, since the median itself may lie in a courtyard.
    middle = sample[np.abs(sample - np.median(sample, 0)).max(1).argmin()]
    xyz = cloud.xyz[(np.abs(cloud.xyz - middle) < _PROBE_REACH).all(1)]
    probe = Cloud(xyz[:: 1 + len(xyz) // _PROBE_POINTS], up=cloud.up, metres_per_unit=UNITS["ft"])
    if sum(map(_is_sure_furniture, find(probe))) < _FEWEST_PIECES:
        return []
    return [
        "the map is likely in feet, since its furniture then has the usual size. If so, "
        f"{_setting('ft')}"
    ]


def _is_sure_furniture(found: Instance) -> bool:
    return found.label in _HUMAN_SIZED and found.score >= _SURE


def _sample(xyz: np.ndarray) -> np.ndarray:
    """[S, 3] float64 of the finite ones among [N, 3] points. A stride could follow an image's."""
    if len(xyz) > _SAMPLE:
        xyz = xyz[np.random.default_rng(0).integers(len(xyz), size=_SAMPLE)]
    return xyz[np.isfinite(xyz).all(1)].astype(np.float64)


def _thickness(sample: np.ndarray) -> float:
    """The extent of [S, 3] points in their thinnest direction, without the outermost 2%."""
    centred = (sample - np.median(sample, 0)).clip(-_BEYOND_THE_EARTH, _BEYOND_THE_EARTH)
    distances = np.abs(centred).max(1)
    centred = centred[distances <= np.quantile(distances, 0.98)]
    _, axes = np.linalg.eigh(centred.T @ centred)
    low, high = np.quantile(centred @ axes, [0.01, 0.99], axis=0)
    return float((high - low).min())


def _float32_step(sample: np.ndarray) -> float:
    """The widest step among the axes of [S, 3] points that are float32, or were once."""
    if len(sample) < 10:  # a few round numbers prove nothing
        return 0.0
    single = sample.astype(np.float32)
    rounded = (single == sample).all(0)
    steps = np.spacing(np.median(np.abs(single), 0))
    return float(steps[rounded].max(initial=0))


def _same(first: float, second: float) -> bool:
    """The US survey foot counts as a foot, from which it differs by 2 in a million."""
    return math.isclose(first, second, rel_tol=1e-5)


def _words(metres_per_unit: float) -> str:
    names = (name for name, metres in UNITS.items() if _same(metres, metres_per_unit))
    return _WORDS.get(next(names, ""), f"{metres_per_unit:g} m")


def _setting(name: str) -> str:
    return f"set unit to {name} (--unit {name})"
