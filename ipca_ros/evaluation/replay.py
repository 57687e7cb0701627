"""A recorded run with its steadiness and latency, and against a reference its accuracy."""

import copy
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ipca_ros.cloud import Change, Room, Segmentation
from ipca_ros.config import NodeSettings
from ipca_ros.errors import InputError
from ipca_ros.evaluation.ap import Evaluator, scores_of, true_instances
from ipca_ros.evaluation.over_time import Delays, Stability, Switches, tree_of
from ipca_ros.io.bags import Bag
from ipca_ros.io.result_bag import result_bag
from ipca_ros.live.playing import Moment, play_maps, play_scans
from ipca_ros.ops.pairs import second_of
from ipca_ros.segmenter import Segmenter

REACH = 0.06  # metres from a reference point to the map point that stands for it
_LEAST_FIT, _GOOD_FIT = 20, 80  # percent; under the first the frames must differ


def replay_bag(
    bag: Bag, settings: NodeSettings, period: float, segmenter: Segmenter, reference: Room | None,
    out_bag: Path | None = None,
) -> dict[str, Any]:  # fmt: skip
    """The figures of a map every `period` seconds. The results go to `out_bag`, if it is given."""
    lenient = copy.copy(segmenter)
    lenient.settings = replace(segmenter.settings, min_score=0, language_model="")
    # The lenient one runs first, so that loading the kernels is no part of the latency.
    segmenters = [lenient, segmenter] if reference else [segmenter]
    replay, notes = Replay(reference, segmenter.settings.metres_per_unit), list[str]()
    play = play_scans if settings.accumulate else play_maps
    with ExitStack() as stack:
        record = stack.enter_context(result_bag(out_bag)) if out_bag else None
        stack.enter_context(segmenter.engine.running(segmenter.settings.threads))
        changes: list[Change] = []
        for moment in play(bag, settings, segmenters, period, notes):
            replay.add(moment)
            changes += moment.changes
            if record and moment.results:
                record(moment.received, moment.results[-1], changes)
            changes = [] if moment.results else changes
        return replay.figures([*bag.notes, *notes], settings.accumulate)


class Replay:
    """Objects, ids and latency are as the node gives them. AP is over objects of every score."""

    def __init__(self, reference: Room | None, metres_per_unit: float = 1) -> None:
        self._reach = REACH / metres_per_unit
        self._stability, self._switches = Stability(), Switches()
        self._reference, self._delays = None, None
        if reference:
            self._reference = reference.subset(
                np.flatnonzero(np.isfinite(reference.cloud.xyz).all(1))
            )
            if (second_of(true_instances(self._reference)[0].clip(0)) == 0).all():
                raise InputError("the reference has no labelled object")
            self._tree = tree_of(self._reference.cloud.xyz)
            self._delays = Delays(self._reference, self._reach)
        self._first: int | None = None
        self._rows: list[dict[str, Any]] = []
        self._seconds: list[float] = []
        self._notes: tuple[str, ...] = ()

    def add(self, moment: Moment) -> None:
        self._first = moment.received if self._first is None else self._first
        now = (moment.received - self._first) / 1e9
        self._stability.add(moment.objects, now)
        self._seconds += [moment.seconds] if moment.seconds else []
        if self._delays:
            self._delays.add(moment.seen, now)
        if moment.results:
            result = moment.results[-1]
            row = {"time": now, "points": len(result.cloud), "objects": len(result.objects)}
            row |= self._scores(moment.results[0], result) | self._stability.counts()
            self._rows.append(row | {"seconds": moment.seconds})
            self._notes = result.notes

    def _scores(self, lenient: Segmentation, result: Segmentation) -> dict[str, Any]:
        """They are on the reference's points, so that they do not depend on the map's spacing."""
        if not self._reference:
            return {}
        xyz, evaluator = result.cloud.xyz, Evaluator()
        covered, rows = self._nearest(lenient.cloud.xyz)
        evaluator.add(self._reference.subset(covered), lenient.instance[rows], scores_of(lenient))
        if lenient.cloud.xyz is not xyz:
            covered, rows = self._nearest(xyz)
        some = xyz[:: 1 + len(xyz) // 20_000]
        some = some[np.isfinite(some).all(1)]
        fitting = np.isfinite(self._tree.query(some, distance_upper_bound=self._reach)[0])
        return {
            "coverage": 100 * len(covered) / len(self._reference.cloud),
            "fit": 100 * int(fitting.sum()) / max(len(fitting), 1),
            **evaluator.means(),
            "matched": self._switches.add(self._reference.subset(covered), result.instance[rows]),
            "id_switches": self._switches.count,
        }

    def _nearest(self, xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The reference's rows that a map's [N, 3] points cover, and the map's row for each."""
        assert self._reference
        finite = np.flatnonzero(np.isfinite(xyz).all(1))
        options = {"distance_upper_bound": self._reach, "workers": -1}
        nearest = tree_of(xyz[finite]).query(self._reference.cloud.xyz, **options)[1]
        covered = np.flatnonzero(nearest < len(finite))
        return covered, finite[nearest[covered]]

    def figures(self, notes: list[str], accumulated: bool) -> dict[str, Any]:
        """What `--json` writes. The accuracy at the top is that of the last map with points."""
        rows = [row for row in self._rows if row["points"]]
        if not rows:
            raise InputError("the bag has no cloud with points")
        last, quantiles = rows[-1], np.quantile(self._seconds or [0], [0.5, 0.95, 1]).tolist()
        figures: dict[str, Any] = {"objects": last["objects"], **self._stability.counts()}
        figures["latency"] = dict(zip(("median", "p95", "max"), quantiles, strict=True))
        if self._delays:
            notes = [*notes, *_fit_notes(last, accumulated)]
            figures |= {key: last[key] for key in ("ap", "ap50", "ap25", "coverage")}
            shown = {
                key: self._stability.first_shown[id] for key, id in self._switches.first.items()
            }
            figures |= {
                "id_switches": self._switches.count,
                "first_detection": self._delays.until(shown),
            }
        return figures | {"notes": list(dict.fromkeys([*notes, *self._notes])), "maps": self._rows}


def _fit_notes(last: dict[str, Any], accumulated: bool) -> list[str]:
    """A last map that hardly lies on the reference is refused."""
    fit = max(last["fit"], last["coverage"])
    if fit < _LEAST_FIT or "ap" not in last:
        advice = "" if accumulated else ", and scans need --accumulate"
        raise InputError(
            f"the last map covers {last['coverage']:.0f}% of the reference and "
            f"{'little' if 'ap' in last else 'none'} of its objects. Both must be in one frame "
            f"and unit{advice}"
        )
    return (
        [f"only {last['fit']:.0f}% of the last map lies on the reference"]
        if fit < _GOOD_FIT
        else []
    )
