"""What can be set. Lengths are in metres.

`Settings` belongs to a run. `ModelConfig` belongs to a model, and travels in its file.
"""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from ipca_ros.classes import CLASSES, SCANNET, STUFF
from ipca_ros.errors import InputError
from ipca_ros.limits import MAX_POINTS
from ipca_ros.schema import Checked, setting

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
        "half", "Of the U-Nets on a GPU; single is slower. A CPU always uses single."
    )
    min_score: float = setting(
        0.4, "Objects that score less are left out. Higher gives fewer and surer objects.", 0, 1
    )
    up: str = setting(
        "auto", "Which way is up: auto, an axis such as z or -y, or a vector such as 0,0.6,0.8."
    )
    unit: Literal["m", "cm", "mm", "ft", "in"] = setting("m", "Of the input's coordinates.")
    tile: float = setting(
        3.6,
        "Side of the tiles of a large map. Larger makes a whole run faster, and an update slower.",
        1,
        100,
    )
    scan_cell: float = setting(
        0.03, "Metres between the points of accumulated scans. Larger holds more map.", 0.01, 0.05
    )
    max_cells: int = setting(
        8_000_000,
        "Of accumulated scans; the longest unseen go first. Each takes 40 bytes.",
        1000,
        MAX_POINTS,
    )
    threads: int = setting(
        0,
        "CPU threads; 0 is one for each core. Fewer leave more to the rest of the robot.",
        0,
        1024,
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
        """Of unit length; None for auto."""
        return _direction(self.up)

    @property
    def metres_per_unit(self) -> float:
        return UNITS[self.unit]


@dataclass(frozen=True)
class NodeSettings(Settings):
    accumulate: bool = setting(False, "The input is scans to join into a map, not whole maps.")
    map_frame: str = setting("map", "The frame in which scans are accumulated.")
    odom_topic: str = setting("", "An Odometry topic that places the scans, in place of TF.")
    gravity_frame: str = setting("", "A TF frame whose z points up. It wins over `up`.")
    min_period: float = setting(
        0.0, "Seconds of rest between runs. Longer leaves more to the rest of the robot.", 0, 3600
    )
    state_dir: str = setting("", "For saved object maps; empty is ROS_HOME/<the node's name>.")
    resume: bool = setting(False, "Load the newest saved object map at the start.")
    autostart: bool = setting(True, "Configure and activate with no lifecycle manager.")


# These can change while the node is configured.
LIVE_SETTINGS = {"min_score", "up", "tile", "threads", "region", "min_period", "autostart"}


@dataclass(frozen=True)
class PartsConfig(Checked):
    radius: float = setting(
        0.08,
        "Reach of normals and of the graph. Larger bridges gaps but rounds corners.",
        0.005,
        0.5,
    )
    merging: float = setting(
        0.008, "Felzenszwalb's k. Higher gives larger, less pure parts.", 0, 100
    )
    min_voxels: int = setting(6, "Smaller parts join a neighbour. Higher swallows small things.", 1)
    colour_weight: float = setting(0.5, "Higher cuts parts at fainter changes of colour.", 0, 100)
    step_weight: float = setting(1.0, "Higher cuts parts at lower steps in a surface.", 0, 100)


@dataclass(frozen=True)
class GroupingConfig(Checked):
    radius: float = setting(
        0.08, "Closer votes are linked. Larger joins fragments, and then neighbours.", 0.02, 1
    )
    min_voxels: int = setting(10, "Smaller clusters dissolve. Higher loses small objects.", 1)
    families: str = setting(
        "chair, sofa; table, desk; curtain, shower curtain; cabinet, bookshelf, refrigerator",
        "Classes whose votes cluster together, so that doubt between them splits no object.",
    )
    part_share: float = setting(
        0.3, "A part joins a cluster that holds more of it than this. Higher leaves more out.", 0, 1
    )
    voting: bool = setting(True, "PBNet: only core points spread a cluster; the rest vote.")
    core_votes: int = setting(
        12, "Other votes within `radius` that make a core point. Higher splits more.", 0
    )
    min_class_share: float = setting(
        0.05, "When voting, clusters under this share of their class's mean size dissolve.", 0, 1
    )
    alpha: float = setting(
        0.5,
        "Reach of the voting, in mean radii of the class. Higher favours large objects.",
        0.05,
        4,
    )
    nearest_within: float = setting(
        0.15, "A point with no votes joins the nearest core point within this distance.", 0.02, 1
    )


@dataclass(frozen=True)
class NetworkConfig(Checked):
    widths: tuple[int, ...] = setting(
        (32, 48, 64, 96, 128), "Channels of each U-Net level.", 1, 1024
    )
    blocks: tuple[int, ...] = setting(
        (0, 1, 2, 1, 1),
        "Residual blocks of each level, going down and (at least one) coming up.",
        0,
        8,
    )
    part_samples: int = setting(16, "Points that IPN samples from each part.", 1, 1024)
    part_centres: int = setting(4, "Neighbourhoods that IPN forms in each part.", 1, 1024)
    part_neighbours: int = setting(6, "Points in each of those neighbourhoods.", 1, 1024)
    context_width: int = setting(64, "Channels of IPN and CAN.", 1, 1024)
    voxel_classes: bool = setting(
        True, "Also classify each voxel, and let CAN correct a part's mean."
    )
    criterion_widths: tuple[int, ...] = setting((32, 48), "Levels of the criterion nets.", 1, 1024)
    criterion_blocks: int = setting(1, "Residual blocks of each of those levels.", 1, 8)
    cube: int = setting(8, "Voxels along the longest side of a proposal.", 1, 256)
    cube_resolution: float = setting(16.0, "Most voxels a metre in that cube.", 1, 1000)
    part_class_weight: float = setting(
        0.5, "Weight of the parts' classes beside SCN's in an object's class; 0 is SCN alone.", 0, 1
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.widths) != len(self.blocks) or len(self.widths) > 8:
            raise InputError("widths and blocks must have one entry for each of at most 8 levels")
        if max(self.part_centres, self.part_neighbours) > self.part_samples:
            raise InputError("part_centres and part_neighbours cannot exceed part_samples")


@dataclass(frozen=True)
class ModelConfig(Checked):
    classes: tuple[str, ...] = setting(CLASSES, "Class names.")
    voxel: float = setting(0.05, "Size of a voxel. Smaller is sharper and slower.", 0.02, 0.5)
    inputs: Literal["local", "centred"] = setting(
        "local",
        "local: height above the floor, shape and colour. centred: the paper's rgb and xyz.",
    )
    parts: PartsConfig = setting(PartsConfig(), "Implicit parts.")
    network: NetworkConfig = setting(NetworkConfig(), "Sizes of the networks.")
    grouping: GroupingConfig = setting(GroupingConfig(), "From votes to proposals.")

    @property
    def forms_objects(self) -> list[bool]:
        """For each class."""
        return [name not in STUFF for name in self.classes]

    @property
    def family(self) -> list[int]:
        """For each class, the first class of its family."""
        heads = list(range(len(self.classes)))
        for names in self.grouping.families.split(";"):
            members = [
                self.classes.index(name)
                for name in map(str.strip, names.split(","))
                if name in self.classes
            ]
            for member in members:
                heads[member] = members[0]
        return heads


PRESETS = {
    "default": ModelConfig(),
    "paper": ModelConfig(
        classes=SCANNET,
        voxel=0.02,
        inputs="centred",
        parts=PartsConfig(radius=0.05, merging=0.01, min_voxels=20, colour_weight=0, step_weight=0),
        network=NetworkConfig(
            widths=(32, 64, 96, 128, 160, 192, 224),
            blocks=(2,) * 7,
            part_samples=256,
            part_centres=32,
            part_neighbours=32,
            context_width=32,
            voxel_classes=False,
            criterion_widths=(32, 64),
            criterion_blocks=2,
            cube=36,
            cube_resolution=50,
            part_class_weight=0,
        ),
        grouping=GroupingConfig(
            radius=0.03, families="", part_share=0.5, voting=False, core_votes=31
        ),
    ),
}
