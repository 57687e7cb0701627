"""From voxels to what the network takes. Training and inference both come through here."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import torch
from torch import Tensor

from ipca_ros.method.architecture import ModelConfig, PartsConfig
from ipca_ros.method.floor import height_above_floor
from ipca_ros.method.parts import given_parts, implicit_parts
from ipca_ros.method.voxels import Voxels
from ipca_ros.ops.graph import keep_edges
from ipca_ros.ops.keys import GROUP_STEP, group_of
from ipca_ros.ops.neighbours import pairs_within
from ipca_ros.ops.normals import estimate_normals, shape_inputs
from ipca_ros.ops.segments import segment_count, segment_sum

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
    parts: int

    @cached_property
    def room(self) -> Tensor:
        return group_of(self.keys)

    @cached_property
    def part_sizes(self) -> Tensor:
        """[P] voxels."""
        return segment_count(self.part, self.parts)

    def part_means(self, values: Tensor) -> Tensor:
        """[P, C] from [V, C]."""
        return segment_sum(values, self.part, self.parts) / self.part_sizes[:, None]

    def to(self, device: torch.device) -> "Scene":
        tensors = {name: getattr(self, name).to(device) for name in _TENSORS}
        return Scene(**tensors, parts=self.parts)

    @staticmethod
    def batch(scenes: Sequence["Scene"]) -> "Scene":
        rows, parts = [], 0
        for room, s in enumerate(scenes):
            keys = s.keys + room * GROUP_STEP
            rows.append((keys, s.xyz, s.position, s.inputs, s.part + parts, s.part_edges + parts))
            parts += s.parts
        *per_voxel, edges = zip(*rows, strict=True)
        return Scene(*map(torch.cat, per_voxel), torch.cat(edges, 1), parts)  # type: ignore[call-arg,arg-type]


_TENSORS = [field.name for field in fields(Scene) if field.type is Tensor]


def _neighbours(xyz: Tensor, room: Tensor, config: PartsConfig) -> tuple[Tensor, Tensor, Tensor]:
    """The two ends of [E] pairs, and [V] how many each voxel has within the usual radius.

    A voxel with little company looks further, so that sparse maps get normals and parts too.
    """
    first, second = pairs_within(config.radius, xyz, room)
    company = segment_count(first, len(xyz))
    lonely = torch.nonzero(company < _COMPANY)[:, 0]
    if config.sparse_radius and len(lonely):
        asking, found = pairs_within(config.sparse_radius, xyz[lonely], room[lonely], xyz, room)
        first, second = keep_edges((company >= _COMPANY).index_select(0, first), first, second)
        first, second = torch.cat([first, lonely[asking]]), torch.cat([second, found])
    return first, second, company


def prepare(
    voxels: Voxels, config: ModelConfig, floor: float | None = None, segment: Tensor | None = None
) -> Scene:
    """`floor` is the z at which the floor is expected, for a model whose inputs are `local`.

    `segment`, [V], is an over-segmentation to take as the parts. With `surface` inputs the voxels
    may be those of several tiles, which their keys' groups tell apart.
    """
    xyz = voxels.xyz
    rgb = torch.zeros_like(xyz) if voxels.rgb is None else voxels.rgb
    # Mappers without a camera fill the colour with black, white or some other constant.
    coloured = (rgb[1:] - rgb[:-1]).abs_().sum() > 0
    # In logarithms a change of light is a shift, and contrast is a difference.
    colours = ((rgb + 16) / 112).log_().mul_(coloured)

    first, second, company = _neighbours(xyz, group_of(voxels.keys), config.parts)
    normals, roughness = estimate_normals(xyz, first, second)
    if not config.network.context:
        part, parts = torch.arange(len(xyz), device=xyz.device), len(xyz)
        edges = first.new_zeros(2, 0)
    elif segment is not None:
        part, parts, edges = given_parts(segment, first, second)
    else:
        part, parts, edges = implicit_parts(xyz, normals, colours, first, second, config.parts)

    if config.inputs == "centred":
        position = xyz - xyz.mean(0)
        inputs = torch.cat([(rgb / 127.5 - 1) * coloured, position], 1)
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
        scalars = [ones, ones * coloured, *setting, *shape_inputs(normals, roughness)]
        inputs = torch.cat([torch.stack(scalars, 1), colours, 2 * voxels.within], 1)
    return Scene(voxels.keys, xyz, position, inputs, part, edges, parts)
