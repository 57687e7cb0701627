"""A map from points to labelled voxels: screened, levelled, and cut into storeys and tiles."""

import re
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
import torch
from torch import Tensor

from ipca_ros.config import Settings
from ipca_ros.maps import tiles
from ipca_ros.maps.ghosts import without_ghosts
from ipca_ros.maps.levelling import (
    PLENTY,
    Up,
    find_up,
    is_level_enough,
    looks_like_a_camera,
    rotation_to,
)
from ipca_ros.maps.patches import Patches
from ipca_ros.maps.screening import lost_points, screen_voxels
from ipca_ros.maps.storeys import Storeys, find_storeys, heights
from ipca_ros.maps.tiles import Progress, TileCache
from ipca_ros.maps.units import screen_extent
from ipca_ros.method.architecture import ModelConfig
from ipca_ros.method.labels import Labeller, Labels
from ipca_ros.method.voxels import Voxels, sample_of, voxelise

_FLOOR_SLACK = 0.15  # metres by which a floor may move before its tiles are computed again


@dataclass
class History:
    """What the maps of one mapper leave for the next. Levelling holds for as long as it fits."""

    up: Up | None = None
    settled: bool = False
    floors: tuple[int, ...] = ()
    largest_tile: float = np.inf  # metres for which there was memory
    tiles: TileCache = field(default_factory=dict)


@dataclass(eq=False)
class MapLabeller:
    """Works through one map, and collects what its user should know in `notes`."""

    config: ModelConfig
    settings: Settings
    label: Labeller
    history: History
    progress: Progress
    metres_per_unit: float
    notes: list[str] = field(default_factory=list)

    def __call__(
        self, xyz: Tensor, rgb: Tensor | None, told: Up | None
    ) -> tuple[Voxels, Labels, np.ndarray] | None:
        """Level voxels, their labels and the [3, 3] rotation; None if there is nothing to go on.

        `told` is a unit vector that points up, if that is known.
        """
        unit, history = self.metres_per_unit, self.history
        given = xyz
        if corners := self.settings.region_corners:
            low, high = xyz.new_tensor(corners, dtype=torch.float64) / unit
            xyz = xyz.where(((xyz >= low) & (xyz <= high)).all(1, keepdim=True), torch.nan)
        sample = sample_of(xyz) * unit
        if len(sample):
            screen_extent(sample, self.config, unit)

        @cache
        def voxels_for(up: Up) -> Voxels:
            return voxelise(xyz, rgb, self.config.voxel, unit * rotation_to(up))

        @cache
        def labels_for(up: Up) -> Labels:
            return self._label_storeys(voxels_for(up))

        # The map is first looked at in the frame that is most likely to be level.
        start = history.up or told or (0.0, 0.0, 1.0)
        voxels, rotation = voxels_for(start), rotation_to(start)
        self.notes += lost_points(given, voxels, bool(corners))
        if not len(voxels.keys):
            self.notes += ["no point lies in the region"] * bool(corners)
            return None
        patches = Patches.of(voxels, 2.5 * self.config.parts.radius)
        if reason := screen_voxels(voxels, patches, self.config, self.settings, unit):
            self.notes.append(reason)
            return None

        def rounded(found: np.ndarray) -> Up:
            """In the input's frame. `start` stays if it will do; next best is an exact axis."""
            exact = found @ rotation
            axis = np.sign(exact) * (np.arange(3) == np.abs(exact).argmax()) + 0.0
            options = (start, tuple(axis.tolist()))
            fitting = (up for up in options if is_level_enough(rotation @ up, found, patches))
            return next(fitting, tuple(exact.tolist()))

        def evidence(candidate: np.ndarray) -> float:
            if len(voxels.keys) <= self._whole:
                return labels_for(rounded(candidate)).evidence
            return self._probe(voxels, candidate)

        found, sure = rotation @ (told or start), True
        if told is None:
            usual = (0, -1, 0) if looks_like_a_camera(sample) else (0, 0, 1)
            expected = rotation @ (start if history.settled else usual)
            found, sure = find_up(patches, expected, history.settled, evidence)
        up = history.up = rounded(found)
        # A mapper's first few scans may mislead, so only a map with plenty in it settles this.
        history.settled = sure and labels_for(up).evidence > PLENTY
        if told is None:
            self._note_up(up, sure)
        return voxels_for(up), labels_for(up), rotation_to(up)

    @property
    def _whole(self) -> float:
        """The most voxels of a map that is taken in one piece."""
        return tiles.WHOLE * (0.05 / self.config.voxel) ** 2

    def _label_storeys(self, voxels: Voxels) -> Labels:
        history, found = self.history, find_storeys(voxels)
        slack = _FLOOR_SLACK / voxels.size
        history.floors = tuple(
            next((old for old in history.floors if abs(old - new) <= slack), new)
            for new in found.floors
        )
        storeys = replace(found, floors=history.floors)

        if storeys.bottom is None:
            labels = self._label_within_memory(voxels, storeys)
        else:
            rows = torch.nonzero(heights(voxels) >= storeys.bottom)[:, 0]
            labels = self._label_within_memory(voxels.subset(rows), storeys)
            labels = labels.spread(rows, len(voxels.keys))
        return without_ghosts(voxels, labels, storeys, self.config.classes)

    def _label_within_memory(self, voxels: Voxels, storeys: Storeys) -> Labels:
        """When memory runs out the tiles are made smaller, and stay so for the next maps."""
        history = self.history
        while True:
            side = min(self.settings.tile, history.largest_tile)
            whole = len(voxels.keys) <= self._whole and history.largest_tile == np.inf
            try:
                return tiles.label_in_tiles(
                    voxels,
                    storeys,
                    None if whole else side,
                    self.label,
                    history.tiles,
                    self.progress,
                )
            except (MemoryError, RuntimeError) as error:
                # torch's CPU allocator raises a plain RuntimeError.
                if isinstance(error, RuntimeError) and not re.search(
                    "out of memory|can't allocate", str(error)
                ):
                    raise
                if not whole and side <= 2 * tiles.MARGIN:
                    raise MemoryError from error
            history.largest_tile = side if whole else max(side / 2, 2 * tiles.MARGIN)
            self.notes.append(f"memory ran out, so tiles are now {history.largest_tile:.1f} m wide")

    def _probe(self, voxels: Voxels, up: np.ndarray) -> float:
        """The model's evidence in the middle of a large map, if `up` were up."""
        rotation = rotation_to(up)
        flat = voxels.xyz @ voxels.xyz.new_tensor(rotation[:2].T)
        distances = (flat - flat.median(0).values).abs().amax(1)
        near = distances <= distances.kthvalue(int(min(self._whole + 1, len(distances)))).values
        rgb = None if voxels.rgb is None else voxels.rgb[near].to(torch.uint8)
        return self.label(voxelise(voxels.xyz[near], rgb, voxels.size, rotation), None).evidence

    def _note_up(self, up: Up, sure: bool) -> None:
        direction = ",".join(f"{round(each, 2) + 0:g}" for each in up)
        if not sure:
            self.notes.append(
                f"the map does not show clearly which way is up, and {direction} was taken: if "
                "that is wrong, set up (--up)"
            )
        elif up[2] < 1:
            self.notes.append(f"the map is not level: up was found to be {direction}")
