"""From voxels to what the network takes. Training and inference both come through here."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import torch
from torch import Tensor

from ipca_ros.method.architecture import ModelConfig, PartsConfig
from ipca_ros.method.floor import height_above_floor
from ipca_ros.method.parts import given_parts, implicit_parts
from ipca_ros.method.voxels import Voxels
from ipca_ros.ops.keys import GROUP_STEP
from ipca_ros.ops.neighbours import pairs_within
from ipca_ros.ops.normals import estimate_normals

INPUT_CHANNELS = {"surface": 16, "local": 16, "centred": 6}

_COMPANY = 5  # voxels within the radius, itself included; fewer fix no good normal


@dataclass(frozen=True, eq=False)
class Scene:
    """The voxels of one room, or of several one after another."""

    keys: Tensor  # [V] sorted; a key's group is its room
    xyz: Tensor  # [V, 3] metres; used only in differences
    position: Tensor  # [V, 3] metres; all that the networks are told of where a voxel is
    inputs: Tensor  # [V, INPUT_CHANNELS]
    part: Tensor  # [V]
    part_edges: Tensor  # [2, E]

    @property
    def room(self) -> Tensor:
        return self.keys // GROUP_STEP

    @property
    def parts(self) -> int:
        return int(self.part.max()) + 1

    def to(self, device: torch.device) -> "Scene":
        return Scene(*(getattr(self, field.name).to(device) for field in fields(self)))

    @staticmethod
    def batch(scenes: Sequence["Scene"]) -> "Scene":
        rows, parts = [], 0
        for room, s in enumerate(scenes):
            keys = s.keys + room * GROUP_STEP
            rows.append((keys, s.xyz, s.position, s.inputs, s.part + parts, s.part_edges + parts))
            parts += s.parts
        *per_voxel, edges = zip(*rows, strict=True)
        return Scene(*map(torch.cat, per_voxel), torch.cat(edges, 1))  # type: ignore[call-arg]


def _neighbours(xyz: Tensor, config: PartsConfig) -> tuple[Tensor, Tensor, Tensor]:
    """The two ends of [E] pairs, and [V] how many each voxel has within the usual radius.

    A voxel with little company looks further, so that sparse maps get normals and parts too.
    """
    first, second = pairs_within(config.radius, xyz)
    company = torch.bincount(first, minlength=len(xyz))
    lonely = torch.nonzero(company < _COMPANY)[:, 0]
    if config.sparse_radius and len(lonely):
        asking, found = pairs_within(config.sparse_radius, xyz[lonely], 0, xyz)
        kept = torch.nonzero(company.index_select(0, first) >= _COMPANY)[:, 0]
        first = torch.cat([first.index_select(0, kept), lonely[asking]])
        second = torch.cat([second.index_select(0, kept), found])
    return first, second, company


def prepare(
    voxels: Voxels, config: ModelConfig, floor: float | None = None, segment: Tensor | None = None
) -> Scene:
    """`floor` is the z at which the floor is expected, for a model whose inputs are `local`.

    `segment`, [V], is an over-segmentation to take as the parts.
    """
    xyz, rgb = voxels.xyz, voxels.rgb
    # Mappers without a camera fill the colour with black, white or some other constant.
    if rgb is not None and bool((rgb == rgb[0]).all()):
        rgb = None
    # In logarithms a change of light is a shift, and contrast is a difference.
    colours = torch.zeros_like(xyz) if rgb is None else ((rgb + 16) / 112).log()

    first, second, company = _neighbours(xyz, config.parts)
    normals, roughness = estimate_normals(xyz, first, second)
    if not config.network.context:
        part, part_edges = torch.arange(len(xyz), device=xyz.device), first.new_zeros(2, 0)
    elif segment is not None:
        part, part_edges = given_parts(segment, first, second)
    else:
        part, part_edges = implicit_parts(xyz, normals, colours, first, second, config.parts)

    if config.inputs == "centred":
        position = xyz - xyz.mean(0)
        inputs = torch.cat([torch.zeros_like(xyz) if rgb is None else rgb / 127.5 - 1, position], 1)
    else:
        ones = torch.ones_like(roughness)
        if config.inputs == "local":
            height = height_above_floor(xyz, normals, floor).clamp(-0.5, 3)
            position = torch.nn.functional.pad(height[:, None], (2, 0))
            setting = [1.5 * height - 1.5, (4 * height).tanh()]
        else:
            position = torch.zeros_like(xyz)
            # A plane gives a voxel about eight neighbours; noise gives more, and gaps fewer.
            setting = [(company / 8).log(), ones * (company >= _COMPANY)]
        x, y, z = normals.T
        # Products of the normal's components do not change with its sign.
        shape = [z * z, x * x - y * y, 2 * x * y, 2 * x * z, 2 * y * z, roughness.sqrt()]
        scalars = [ones, ones * (rgb is not None), *setting, *shape]
        inputs = torch.cat([torch.stack(scalars, 1), colours, 2 * voxels.within], 1)
    return Scene(voxels.keys, xyz, position, inputs, part, part_edges)
