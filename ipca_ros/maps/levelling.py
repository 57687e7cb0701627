"""Which way is up, where nothing states it.

The map's large planes give the candidates, and a small network weighs them against the odds with
which maps come in each orientation. A usual map costs one run of it. Where doubt remains, the
furniture that the segmentation model recognises decides.
"""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor

from ipca_ros.basics.classes import OBJECT
from ipca_ros.basics.device import upload
from ipca_ros.maps.directions import SAME, Up, candidates, rotation_to
from ipca_ros.maps.patches import Patches
from ipca_ros.maps.screening import CheckedMap
from ipca_ros.maps.upright import INVERTED, UPRIGHT, UprightNet
from ipca_ros.method.model.ipca import IPCA
from ipca_ros.method.pipeline import segment_voxels
from ipca_ros.method.voxels import ORIGIN_STEP, Voxels, voxelise
from ipca_ros.ops.grid import GridMaker

Z_UP, _CAMERA_UP = (0.0, 0.0, 1.0), (0.0, -1.0, 0.0)

_LEVEL = np.cos(np.radians(2.5))  # The model was trained on so much tilt, so it is left alone.
# Odds for the expected up against each other direction: for z, which nearly all maps have; and for
# one that the file's format states, or that an earlier map of the same mapper proved.
_USUAL_ODDS, _STATED_ODDS = 50, 2000
_PLAINLY_UPRIGHT = np.log(0.7)  # With the odds on its side, no other direction could beat this.
_BEYOND_DOUBT = 0.99  # Below this probability the segmentation model is asked too, which is slow,
_ASKED = 3  # and so only about the expected direction and so many of the likeliest.
_PER_PIECE = 4.0  # log odds for a sure piece of furniture; one alone just outweighs the usual odds
_FURNISHED = 2.0  # pieces; a map that lies or hangs shows fewer, so no other way need be tried
# These look much the same on their side or upside down, so they say nothing about up.
_ANY_WAY_UP = (
    OBJECT, "bag", "box", "clothes", "picture", "pillar", "pillow", "screen", "whiteboard", "window"
)  # fmt: skip
_SURE = 0.95  # Below this the user is told. A bare ceiling can pass for a floor at 0.9.
_JUDGED_VOXELS = 60_000  # about two rooms, from the middle of the map
_SETTLING_VOXELS = 15_000  # A mapper's first few scans may mislead, so they settle nothing.
# A settled up is judged again when the map has grown by a quarter, or when fewer than this share of
# its voxels are still in place. A map that has turned has far fewer.
_REGROWTH, _IN_PLACE = 1.25, 0.85


def looks_like_a_camera(sample: np.ndarray) -> bool:
    """Whether [S, 3] points fill a view along z from the origin, as a depth image's do."""
    if (sample[:, 2] <= 0).any():
        return False
    widest = np.abs(sample[:, :2] / sample[:, 2:]).max()
    # Depth cameras have fields of view from about 35 to 115 degrees.
    return bool(0.3 < widest < 1.6 and (sample[:, :2].min(0) < 0).all())


def _middle(voxels: Voxels) -> Tensor:
    """[J, 3] metres: a bounded number of the voxels, near an origin."""
    xyz = voxels.xyz
    if len(xyz) <= _JUDGED_VOXELS:
        return xyz
    some = xyz[:: 1 + len(xyz) // 4000]
    centre = some[(some - some.median(0).values).norm(dim=1).argmin(0, keepdim=True)]
    distances = (some - centre).abs().amax(1)
    reach = distances.kthvalue(1 + len(some) * _JUDGED_VOXELS // len(xyz)).values
    inside = (xyz - centre).abs_() <= reach
    # Whichever way they are turned, they must lie within the keys' range of heights.
    step = ORIGIN_STEP * voxels.size
    return xyz[inside[:, 0] & inside[:, 1] & inside[:, 2]] - (centre / step).round() * step


@dataclass(frozen=True)
class Judges:
    """What is asked about the middle of a map, turned so that a candidate points up."""

    net: UprightNet
    model: IPCA
    make_grid: GridMaker

    def furniture(self, xyz: Tensor, up: np.ndarray) -> float:
        """About how many telling things the model is sure of. It names few that lie or hang."""
        config = self.model.config
        voxels = voxelise(xyz, None, config.voxel, rotation_to(up))
        scores = segment_voxels(self.model, voxels, make_grid=self.make_grid).scores
        telling = upload([name not in _ANY_WAY_UP for name in config.classes], scores.device)
        return float(((scores * telling).amax(1) ** 3).sum())


def find_up(
    judges: Judges, voxels: Voxels, patches: Patches, expected: np.ndarray, odds: float
) -> tuple[np.ndarray, float]:
    """A unit vector in the voxels' frame, and its probability. `expected` has the `odds`."""
    options, xyz = candidates(patches, expected), _middle(voxels)
    verdicts = [judges.net.judge(xyz, rotation_to(options[0]), judges.make_grid)]
    if verdicts[0][UPRIGHT] > _PLAINLY_UPRIGHT:
        return options[0], 1.0
    verdicts += [judges.net.judge(xyz, rotation_to(up), judges.make_grid) for up in options[1:]]

    # A direction is up if the map is upright along it, and upside down against it.
    scores = np.array([verdict[UPRIGHT] for verdict in verdicts])
    for number, up in enumerate(options):
        for other, verdict in zip(options, verdicts, strict=True):
            if other @ up < -SAME:
                scores[number] = (scores[number] + verdict[INVERTED]) / 2
    likeliest = np.argsort(-scores)[:_ASKED]
    scores[0] += np.log(odds)
    if softmax(scores)[0] < _BEYOND_DOUBT:
        for number in sorted({0, *likeliest}, key=lambda each: -scores[each]):
            pieces = judges.furniture(xyz, options[number])
            scores[number] += _PER_PIECE * pieces
            if pieces > _FURNISHED and softmax(scores)[number] > _BEYOND_DOUBT:
                break
    probabilities = softmax(scores)
    # The expected direction is left only if it is surely wrong.
    best = int(scores.argmax()) if probabilities[0] < 1 - _SURE else 0
    return options[best], float(probabilities[best])


def _rounded(found: np.ndarray, start: Up) -> Up:
    """In the input's frame. `start` stays if it will do, and next best is an exact axis."""
    exact = found @ rotation_to(start)
    axis = np.where(np.arange(3) == np.abs(exact).argmax(), np.sign(exact), 0.0)
    for up in (start, tuple(axis.tolist())):
        if exact @ up > _LEVEL:
            return up
    return tuple(exact.tolist())


@dataclass(frozen=True, eq=False)
class _Judged:
    """A sample of the map on which up was last judged."""

    keys: Tensor
    origin: tuple[int, ...]
    voxels: int

    @classmethod
    def of(cls, voxels: Voxels) -> "_Judged":
        count = len(voxels.keys)
        return cls(voxels.keys[:: 1 + count // 1000].clone(), voxels.origin, count)

    def is_like(self, voxels: Voxels) -> bool:
        """Whether a map has neither turned nor grown much since."""
        if voxels.origin != self.origin or len(voxels.keys) > _REGROWTH * self.voxels:
            return False
        rows = torch.searchsorted(voxels.keys, self.keys).clamp(max=len(voxels.keys) - 1)
        return bool((voxels.keys[rows] == self.keys).float().mean() > _IN_PLACE)


@dataclass
class Levelling:
    """The up of one mapper's maps, which holds for as long as it fits, so that tiles are reused."""

    up: Up | None = None
    settled: bool = False
    _judged: _Judged | None = None

    def first_guess(self, told: Up | None, stated: Up | None) -> Up:
        """The up with which a map is first looked at."""
        return self.up or told or stated or Z_UP

    def update(
        self, judges: Judges, checked: CheckedMap, told: Up | None, stated: Up | None,
        notes: list[str],
    ) -> Up:  # fmt: skip
        """The up of a map that was checked with `first_guess`.

        `told` comes from TF or a setting, and is believed. `stated` is that of the file's format,
        which some programs disregard when they write.
        """
        start = self.first_guess(told, stated)
        voxels, patches, rotation = checked.voxels, checked.patches, rotation_to(start)
        if told:
            self.up = _rounded(rotation @ told, start)
            self.settled = len(voxels.keys) > _SETTLING_VOXELS
            return self.up
        self.up, probability = start, 1.0
        if not (self.settled and self._judged and self._judged.is_like(voxels)):
            usual = stated or (_CAMERA_UP if looks_like_a_camera(checked.sample) else Z_UP)
            expected = start if self.settled else usual
            odds = _STATED_ODDS if self.settled or stated else _USUAL_ODDS
            found, probability = find_up(judges, voxels, patches, rotation @ expected, odds)
            self.up = _rounded(found, start)
            self.settled = probability >= _SURE and len(voxels.keys) > _SETTLING_VOXELS
            self._judged = _Judged.of(voxels) if self.up == start else None

        direction = ",".join(f"{round(each, 2) + 0:g}" for each in self.up)
        if probability < _SURE:
            notes.append(
                f"the map does not show clearly which way is up, and {direction} was taken: if "
                "that is wrong, set up (--up)"
            )
        elif self.up != (stated or Z_UP):
            notes.append(f"the map is not level: up was found to be {direction}")
        return self.up
