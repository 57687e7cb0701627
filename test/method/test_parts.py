import numpy as np
import torch
from helpers import patch

from ipca_ros.method.architecture import ModelConfig, PartsConfig
from ipca_ros.method.parts import felzenszwalb
from ipca_ros.method.scene import prepare
from ipca_ros.method.voxels import voxelise
from ipca_ros.ops.segments import plurality


def parts_of(xyz, rgb=None):
    voxels = voxelise(torch.from_numpy(xyz), None if rgb is None else torch.from_numpy(rgb), 0.05)
    scene = prepare(voxels, ModelConfig())
    return scene.part[voxels.of_point], scene.part_edges


def test_a_costly_edge_separates_unless_a_side_is_too_small():
    first, weights = torch.arange(9), torch.tensor([0, 0, 0, 0, 0.5, 0, 0, 0.4, 0])
    for least, expected in ((1, [0] * 5 + [1] * 3 + [2] * 2), (3, [0] * 5 + [1] * 5)):
        config = PartsConfig(merging=0.1, min_voxels=least)
        assert felzenszwalb(10, first, first + 1, weights, config)[0].tolist() == expected


def test_planes_are_parts_and_only_touching_ones_are_adjacent():
    planes = [patch((0, 2), (0, 2), 0), patch((0, 2), 0, (0, 2)), patch((0, 2), (0.5, 2), 1)]
    part, edges = parts_of(np.vstack(planes))
    pieces = part.split([len(plane) for plane in planes])
    floor, wall, shelf = (int(piece.mode().values) for piece in pieces)
    assert len({floor, wall, shelf}) == 3
    assert all((piece == piece.mode().values).float().mean() > 0.9 for piece in pieces)
    assert floor in edges and wall in edges and shelf not in edges
    assert sorted(edges.T.tolist()) == sorted(edges.flip(0).T.tolist())


def test_colour_cuts_a_flat_wall():
    xyz = patch((0, 2), 0, (0, 2))
    rgb = np.where(xyz[:, :1] < 1, 30, 220).repeat(3, 1).astype(np.uint8)
    part, _ = parts_of(xyz, rgb)
    assert part[xyz[:, 0].argmin()] != part[xyz[:, 0].argmax()]
    assert len(parts_of(xyz)[0].unique()) == 1


def test_parts_of_a_room_rarely_cross_objects(room):
    part, _ = parts_of(room.cloud.xyz, room.cloud.rgb)
    _, pure = plurality(part, torch.from_numpy(room.instance.astype(int)), int(part.max()) + 1)
    assert pure.sum() > 0.96 * len(part)
    assert part.max() < len(part) / 50
