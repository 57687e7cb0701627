"""What defines a model, and travels in its file. Lengths are in metres.

A stored model takes the default of each field that its file lacks, so a new field's default must
leave older models as they were. PRESETS says what new models get.
"""

from dataclasses import dataclass
from typing import Literal

from ipca_ros.basics.classes import CLASSES, SCANNET, STUFF
from ipca_ros.basics.schema import Checked, setting
from ipca_ros.errors import InputError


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
    sparse_radius: float = setting(
        0.0, "The same for voxels with few neighbours; 0 is off. Larger takes sparser maps.", 0, 1
    )
    step_weight: float = setting(1.0, "Higher cuts parts at lower steps in a surface.", 0, 100)

    @property
    def reach(self) -> float:
        """The most metres between neighbours, which sets the sparsest map that a model takes."""
        return max(self.radius, self.sparse_radius)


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
    parts_join: Literal["before", "after"] = setting(
        "before", "Whether whole parts join before the scoring, or after as in the authors' code."
    )
    min_thing_probability: float = setting(
        0.0,
        "A part is grouped if it is this likely a thing; 0 asks that its best class be one.",
        0,
        1,
    )
    min_link: float = setting(
        0.5,
        "With a pair net, parts join if their links average this. Higher splits more.",
        0.01,
        0.9,
    )
    dual_set: bool = setting(
        False, "PointGroup: also cluster the voxels where they are, and suppress the duplicates."
    )
    min_score: float = setting(0.0, "Proposals that score less are dropped.", 0, 1)
    min_name_score: float = setting(
        0.5, "A name that scores less gives way to `object`. Higher gives fewer wrong names.", 0, 1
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
    context: bool = setting(True, "Parts, IPN and CAN. Without them each voxel stands alone.")
    scn: bool = setting(True, "Without SCN a proposal has the one class of its voxels.")
    pairs: bool = setting(False, "A pair net's links form the clusters, in place of nearby votes.")
    joint_criterion: bool = setting(
        False, "SCN and the IoU net are one network, which also says if a proposal is an object."
    )
    layers: Literal["paper", "released"] = setting(
        "paper", "As the paper's text has them, or as in the authors' released checkpoint."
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
        if not self.context and not self.voxel_classes:
            raise InputError("without context, voxel_classes must be true")
        if self.layers == "released" and self.criterion_widths[0] != self.widths[0]:
            raise InputError("released layers need criterion_widths to start as widths does")

    @property
    def leak(self) -> float:
        """Slope below zero of the activations outside the U-Nets' blocks."""
        return 0.01 if self.layers == "released" else 0.0


@dataclass(frozen=True)
class ModelConfig(Checked):
    classes: tuple[str, ...] = setting(CLASSES, "Class names.")
    stuff: tuple[str, ...] = setting(STUFF, "Classes that label points but form no objects.")
    backbone_only: bool = setting(False, "Only the backbone and offsets have been trained.")
    voxel: float = setting(0.05, "Size of a voxel. Smaller is sharper and slower.", 0.02, 0.5)
    inputs: Literal["surface", "local", "centred"] = setting(
        "local",
        "surface: shape and colour. local: also height above a fitted floor. centred: rgb and xyz.",
    )
    parts: PartsConfig = setting(PartsConfig(), "Implicit parts.")
    network: NetworkConfig = setting(NetworkConfig(), "Sizes of the networks.")
    grouping: GroupingConfig = setting(GroupingConfig(), "From votes to proposals.")

    @property
    def forms_objects(self) -> list[bool]:
        """For each class."""
        return [name not in self.stuff for name in self.classes]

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
    "default": ModelConfig(
        inputs="surface",
        parts=PartsConfig(min_voxels=4, colour_weight=0.15, sparse_radius=0.18),
        network=NetworkConfig(pairs=True, joint_criterion=True),
        grouping=GroupingConfig(min_thing_probability=0.25),
    ),
    "paper": ModelConfig(
        classes=SCANNET,
        stuff=("wall", "floor", "ceiling", "clutter"),
        voxel=0.02,
        inputs="centred",
        parts=PartsConfig(radius=0.05, merging=0.01, min_voxels=20),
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
