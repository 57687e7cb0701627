"""Trains the network that finds up, on generated maps.

python -m ipca_ros.training.upright ROOMS OUT [STEPS]
"""

import sys
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn.functional import cross_entropy

from ipca_ros.basics.atomic import write_atomically
from ipca_ros.cloud import Cloud, Room
from ipca_ros.datasets.catalogue import find_rooms
from ipca_ros.maps.upright import INVERTED, SIDEWAYS, UPRIGHT, UprightNet, coarse_inputs
from ipca_ros.method.model.unet import SparseConv
from ipca_ros.ops.keys import GROUP_STEP
from ipca_ros.synth.mappers import cut_like_a_mapper, thinned
from ipca_ros.synth.randomness import Random
from ipca_ros.training.muon import Muon

_RATE = 0.006
# Telling up from down is much harder than telling either from a wall.
_POSES = (UPRIGHT, INVERTED, UPRIGHT, INVERTED, UPRIGHT, INVERTED, SIDEWAYS, SIDEWAYS)
_SPACING = 0.08  # metres at which the maps are kept in memory


def _turn(rand: Random, pose: int) -> np.ndarray:
    """[3, 3]. Generated walls lie along the axes, so a quarter turn lays a map on one of them."""
    on_a_wall = rand.chance(0.85)
    tip = {UPRIGHT: 0, INVERTED: 180, SIDEWAYS: 90 if on_a_wall else rand(30, 150)}[pose]
    before = 90 * rand.count(0, 3) if on_a_wall else rand(0, 360)
    after = rand.pick(rand(0, 360), rand(0, 360), 90 * rand.count(0, 3))
    turn = Rotation.from_euler("zxz", [before, tip, after], degrees=True)
    wobble = Rotation.from_rotvec(rand.rng.normal(0, 0.025, 3))
    return rand(0.9, 1.12) * (wobble * turn).as_matrix()


def _example(rand: Random, room: Room, pose: int) -> tuple[Tensor, Tensor]:
    xyz = cut_like_a_mapper(rand, room).cloud.xyz
    xyz = xyz - xyz[rand.count(0, len(xyz) - 1)]
    distances = np.abs(xyz[:, :2]).max(1)
    kept = min(len(xyz) - 1, int(np.exp(rand(np.log(2000), np.log(16_000)))))
    xyz = xyz[distances <= np.partition(distances, kept)[kept]]
    xyz = xyz + rand(0, 0.04) * rand.field(xyz, rand(1, 6), 3)
    xyz += rand(0, 0.025) * rand.rng.standard_normal(xyz.shape, np.float32)
    return coarse_inputs(torch.from_numpy(xyz), _turn(rand, pose))


def train(rooms: list[Room], steps: int) -> UprightNet:
    torch.manual_seed(0)
    rand, net = Random(0), UprightNet()
    kernels = [each.weight for each in net.modules() if isinstance(each, SparseConv)]
    rest = [each for each in net.parameters() if all(each is not kernel for kernel in kernels)]
    optimisers = Muon(kernels, _RATE, 0.05), torch.optim.AdamW(rest, _RATE, fused=True)
    poses = torch.tensor(_POSES)
    for step in range(steps):
        examples = [_example(rand, rand.pick(*rooms), pose) for pose in poses.tolist()]
        keys = torch.cat([each + n * GROUP_STEP for n, (each, _) in enumerate(examples)])
        of_maps, of_cells = net(keys, torch.cat([inputs for _, inputs in examples]))
        net.zero_grad()
        loss = cross_entropy(of_maps, poses) + cross_entropy(of_cells, poses[keys // GROUP_STEP])
        loss.backward()
        torch.nn.utils.clip_grad_norm_(net.parameters(), 5)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = _RATE * min((step + 1) / 50, 1 - step / steps)
            optimiser.step()
    return net.eval()


def main(data: str, out: str, steps: str = "3000") -> None:
    rand, rooms = Random(0), []
    for source in find_rooms(Path(data)):
        room = source.read()
        colourless = Room(Cloud(room.cloud.xyz), room.label, room.instance, room.classes)
        rooms.append(thinned(rand, colourless, _SPACING))
    write_atomically(Path(out), safetensors.torch.save(train(rooms, int(steps)).state_dict()))


if __name__ == "__main__":
    main(*sys.argv[1:])
