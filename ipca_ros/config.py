"""What can be set for a run. Lengths are in metres."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from ipca_ros.basics.limits import MAX_POINTS
from ipca_ros.basics.schema import Checked, setting
from ipca_ros.errors import InputError

UNITS = {"m": 1.0, "mm": 0.001, "cm": 0.01, "ft": 0.3048, "in": 0.0254}


def _numbers(text: str, count: int) -> list[float] | None:
    with suppress(ValueError):
        numbers = [float(word) for word in text.strip().strip("[]()").replace(",", " ").split()]
        if len(numbers) == count and not any(map(math.isnan, numbers)):
            return numbers
    return None


def _direction(text: str) -> tuple[float, ...] | None:
    text = text.strip().lower()
    if text == "auto":
        return None
    if re.fullmatch("[+-]?[xyz]", text):
        return tuple((axis == text[-1]) * (-1.0 if text[0] == "-" else 1.0) + 0 for axis in "xyz")
    if (vector := _numbers(text, 3)) and 0 < (length := math.hypot(*vector)) < math.inf:
        return tuple(each / length for each in vector)
    raise InputError(f"up must be auto, an axis such as -y, or three numbers, not {text!r}")


def _box(text: str) -> tuple[list[float], list[float]] | None:
    if not text.strip():
        return None
    if (ends := _numbers(text, 6)) and all(map(float.__lt__, ends[:3], ends[3:])):
        return ends[:3], ends[3:]
    raise InputError(f"region must be the least x, y, z and then the greatest, not {text!r}")


@dataclass(frozen=True)
class Settings(Checked):
    model: str = setting("", "Path of a model file; empty for the shipped model.")
    device: str = setting("auto", "cpu, cuda or cuda:N; auto takes a GPU where there is one.")
    engine: Literal["native", "torch", "spconv"] = setting(
        "native", "native: our kernels. torch: their plain twins. spconv: its sparse convolutions."
    )
    precision: Literal["half", "single"] = setting(
        "half", "half: the U-Nets multiply float16 on a GPU and int8 on x86. single is slower."
    )
    min_score: float = setting(
        0.4, "Objects that score less are left out. Higher gives fewer and surer objects.", 0, 1
    )
    up: str = setting(
        "auto", "Which way is up: auto, an axis such as z or -y, or a vector such as 0,0.6,0.8."
    )
    unit: Literal["m", "cm", "mm", "ft", "in"] = setting(
        "m", "The unit of the input's coordinates."
    )
    tile: float = setting(
        20.0,
        "The longest side of a large map's tiles. Smaller takes less memory and more time.",
        1,
        100,
    )
    scan_cell: float = setting(
        0.03, "Metres between the points of accumulated scans. Larger holds more map.", 0.01, 0.05
    )
    max_cells: int = setting(
        8_000_000,
        "The most cells of accumulated scans, at about 60 bytes each. The longest unseen go first.",
        1000,
        MAX_POINTS,
    )
    threads: int = setting(
        0,
        "The most CPU threads; 0 is one for each core. Fewer are used while cores are busy.",
        0,
        1024,
    )

    language_model: str = setting(
        "", "A SigLIP model's name on the hub, or its folder, for queries by text. Empty is off."
    )
    region: str = setting(
        "", "x0,y0,z0,x1,y1,z1 in metres; points outside get no label. Empty is everywhere."
    )
    gpu_memory: float = setting(
        0.0, "Most GiB on a GPU; 0 is all. Less makes tiles smaller.", 0, 1024
    )

    def __post_init__(self) -> None:
        for name in ("up", "region"):  # YAML and Python give numbers as a list
            if isinstance(value := getattr(self, name), Iterable) and not isinstance(value, str):
                object.__setattr__(self, name, ",".join(map(str, value)))
        super().__post_init__()
        _direction(self.up)
        _box(self.region)

    @property
    def region_corners(self) -> tuple[list[float], list[float]] | None:
        return _box(self.region)

    @property
    def up_vector(self) -> tuple[float, ...] | None:
        """The setting as a unit vector; None for auto."""
        return _direction(self.up)

    @property
    def metres_per_unit(self) -> float:
        return UNITS[self.unit]


@dataclass(frozen=True)
class NodeSettings(Settings):
    accumulate: bool = setting(False, "The input is scans to join into a map, not whole maps.")
    map_frame: str = setting("map", "The frame in which scans are accumulated.")
    odom_topic: str = setting(
        "", "An Odometry topic that places the scans and their sensor, in place of TF."
    )
    sensor_frame: str = setting(
        "", "The sensor's TF frame, if the scans are in another. Its position lets them clear."
    )
    odom_frame: str = setting(
        "odom", "The TF frame whose jumps in map_frame are loop closures. Empty ignores them."
    )
    path_topic: str = setting("", "The mapper's nav_msgs/Path, whose corrections move the scans.")
    robot_frame: str = setting(
        "", "A TF frame from which goals must be reachable. Empty takes the scans' sensor, if any."
    )
    gravity_frame: str = setting("", "A TF frame whose z points up. It wins over `up`.")
    min_period: float = setting(
        0.0, "Seconds of rest between runs. Longer leaves more to the rest of the robot.", 0, 3600
    )
    state_dir: str = setting("", "For saved object maps; empty is ROS_HOME/<the node's name>.")
    resume: bool = setting(False, "Load the newest save at the start, with its scans.")
    save_period: float = setting(
        10.0, "Seconds between saves in the background; 0 is never. Longer loses more.", 0, 3600
    )
    autostart: bool = setting(True, "Configure and activate with no lifecycle manager.")


# These can change while the node is configured.
LIVE_SETTINGS = {"min_score", "up", "tile", "threads", "region", "min_period", "autostart"}
