"""From a sensor's returns to a labelled map, as a mapper would make it."""

import numpy as np
import torch
from scipy.sparse import csr_array
from scipy.special import ndtr

from ipca_ros.basics.classes import GHOST, STUFF
from ipca_ros.cloud import Cloud, Room
from ipca_ros.ops.keys import pack
from ipca_ros.ops.rulebook import neighbour_table
from ipca_ros.ops.sorting import distinct
from ipca_ros.synth.buildings import Building
from ipca_ros.synth.materials import LOSS, PATTERN
from ipca_ros.synth.randomness import Random
from ipca_ros.synth.scanning import Returns
from ipca_ros.synth.sensors import Sensor


def _in_cells(returns: Returns, cell: float) -> tuple[Returns, torch.Tensor]:
    """The mean of the returns in each cell of so many metres, and the cells' sorted keys."""
    keys, place = distinct(pack(torch.from_numpy(returns.xyz / cell + 0.37).floor()))
    number = place.numpy()
    counts = np.bincount(number)[:, None]
    xyz, normal = (
        (np.stack([np.bincount(number, axis) for axis in each.T], 1) / counts).astype(np.float32)
        for each in (returns.xyz, returns.normal)
    )
    # One true return is enough to show that a cell is no ghost.
    face, ghost = np.zeros(len(keys), int), np.ones(len(keys), bool)
    face[number] = returns.face
    real = np.flatnonzero(~returns.ghost)
    face[number[real]], ghost[number[real]] = returns.face[real], False
    return Returns(xyz, face, normal, ghost), keys


def _blur(keys: torch.Tensor) -> tuple[csr_array, np.ndarray]:
    """The [N, N] matrix that averages over each cell's 3x3x3 block, and the [N] cells in it."""
    table = np.ascontiguousarray(neighbour_table(keys).numpy().T)
    company = (table >= 0).sum(1)
    weights = (1 / company).astype(np.float32).repeat(company)
    rows = np.r_[0, company.cumsum()]
    return csr_array((weights, table[table >= 0], rows), (len(keys), len(keys))), company


def _colours(rand: Random, cells: Returns, materials: np.ndarray) -> np.ndarray:
    """[N, 3] from 0 to about 1, under uneven light and a camera's changing exposure."""
    xyz, field = cells.xyz, rand.field
    pattern = field(xyz, rand(0.1, 0.2)) + 0.7 * field(xyz, rand(0.25, 0.6))
    pattern = pattern + 0.35 * field(xyz, 0.3, 3)
    sun = np.array([rand.spread(0.12), rand.spread(0.12), rand(0, 0.25)], np.float32)
    shade = rand(0, 0.5) * np.exp(-np.abs(xyz[:, 2]) / 0.5) * (1 - np.abs(cells.normal[:, 2]))
    light = (cells.normal @ sun - shade)[:, None]
    exposure = rand(0.05, 0.28) * field(xyz, rand(2, 5))
    exposure += rand(0.01, 0.06) * field(xyz, rand(0.4, 1.2))
    seams = rand(0, 0.08) * np.tanh(8 * field(xyz, 3))  # between the camera's frames
    gain = np.exp(light + exposure + seams + 0.025 * field(xyz, 2.5, 3) + rand(-0.55, 0.1))
    return materials[:, :3] * np.exp(materials[:, PATTERN, None] * pattern) * gain


def fuse(
    rand: Random, returns: Returns, building: Building, sensor: Sensor, spacing: float,
    classes: tuple[str, ...],
) -> Room:  # fmt: skip
    """About one point for each cell of `spacing` metres that the sensor saw."""
    cells, keys = _in_cells(returns, sensor.lattice or spacing)
    xyz, materials, rgb = cells.xyz, building.materials[cells.face], None
    # Dark and shiny surfaces fail in patches. A laser sees more of them than a camera does.
    loss = materials[:, LOSS] ** (2 if sensor.laser else 1)
    kept = ndtr(rand.field(xyz, rand(0.2, 0.6))[:, 0]) >= loss
    if not sensor.laser:
        holes = rand.field(xyz, rand(0.5, 1.5)) + 0.5 * rand.field(xyz, 0.2)
        kept &= holes[:, 0] < rand(1.7, 3.5)
        blur, company = _blur(keys)
        if sensor.colour:
            # Colour is registered to depth only roughly, so it is smeared over edges.
            sharp = _colours(rand, cells, materials)
            for _ in range(rand.pick(0, 0, 1, 2)):
                sharp = blur @ sharp
            rgb = (sharp + rand(0.4, 1) * (blur @ sharp - sharp)).clip(0, 1)
        if passes := round(rand(*sensor.smoothing)):
            # A fused surface is smooth, but rounded and swollen, and it loses thin things.
            for _ in range(passes):
                xyz = xyz + rand(0.4, 1) * (blur @ xyz - xyz)
            xyz = xyz + rand(0, 0.018) * passes**0.4 * cells.normal
            kept &= company >= rand.count(3, 6)
        if passes > 1:  # A headset closes the holes in its mesh, and loses legs and rails too.
            kept = (blur @ (blur @ company)) >= rand(6, 10)
        xyz = xyz + rand(0.001, 0.006) * rand.field(xyz, rand(0.12, 0.3)) * cells.normal
        xyz = xyz + rand(0.002, 0.01) * rand.field(xyz, rand(0.5, 1.2), 3)
    if sensor.lattice:
        xyz = np.floor(xyz / sensor.lattice + 0.37) * sensor.lattice
    if not kept.any():
        kept = ~kept

    items = building.items
    labels = np.array([classes.index(item.label) for item in items] + [classes.index(GHOST)])
    ids = np.array([0 if item.label in STUFF else n for n, item in enumerate(items, 1)] + [0])
    owner = np.where(cells.ghost, -1, building.owners[cells.face])[kept]
    cloud = Cloud(xyz[kept].astype(np.float32), None if rgb is None else rgb[kept])
    return Room(cloud, labels[owner].astype(np.uint16), ids[owner].astype(np.uint32), classes)
