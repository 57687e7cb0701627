"""A recorded run against a labelled reference map: accuracy over time, id switches and latency."""

import copy
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from ipca_ros.cloud import Room, Segmentation
from ipca_ros.errors import InputError
from ipca_ros.evaluation.ap import MIN_POINTS, Evaluator, cooccurrence, scores_of, true_instances
from ipca_ros.io.bags import Recorded
from ipca_ros.io.result_bag import result_bag
from ipca_ros.maps.bag_maps import BagMaps
from ipca_ros.ops.pairs import second_of
from ipca_ros.segmenter import Segmenter
from ipca_ros.tracker import Tracker

REACH = 0.06  # metres from a reference point to the map point that stands for it
_LEAST_FIT = 20  # percent


def replay_bag(
    maps: BagMaps, period: float, segmenter: Segmenter, reference: Room, out_bag: Path | None = None
) -> dict[str, Any]:
    """The figures of a map every `period` seconds. The results go to `out_bag`, if it is given."""
    replay = Replay(segmenter, reference)
    with ExitStack() as stack:
        record = stack.enter_context(result_bag(out_bag)) if out_bag else None
        stack.enter_context(segmenter.engine.running(segmenter.settings.threads))
        for recorded in maps.every(period):
            result = replay.add(recorded)
            if record:
                record(recorded, result)
        return replay.figures(maps.notes, maps.accumulate)


class Switches:
    """Counts each time that a true object is matched by another id than it last was."""

    def __init__(self) -> None:
        self.count, self._last = 0, dict[int, int]()

    def add(self, seen: Room, ids: np.ndarray) -> int:
        """The true objects that [N] ids match, with an IoU above 0.5 whatever their class."""
        keys, truth = true_instances(seen)
        theirs, ours, shared = cooccurrence(truth, ids)
        sizes = np.bincount(truth)[theirs]
        counted = (keys[theirs] >= 0) & (second_of(keys[theirs]) > 0) & (sizes >= MIN_POINTS)
        matched = counted & (ours > 0) & (3 * shared > sizes + np.bincount(ids)[ours])
        for key, number in zip(keys[theirs[matched]].tolist(), ours[matched].tolist(), strict=True):
            self.count += self._last.get(key, number) != number
            self._last[key] = number
        return int(matched.sum())


class Replay:
    """Objects, ids and latency are as the node gives them. AP is over objects of every score."""

    def __init__(self, segmenter: Segmenter, reference: Room) -> None:
        self._reference = reference.subset(np.flatnonzero(np.isfinite(reference.cloud.xyz).all(1)))
        if (second_of(true_instances(self._reference)[0].clip(0)) == 0).all():
            raise InputError("the reference has no labelled object")
        lenient = copy.copy(segmenter)
        lenient.settings = replace(segmenter.settings, min_score=0)
        self._deployed, self._lenient = Tracker(segmenter), Tracker(lenient)
        self._reach = REACH / segmenter.settings.metres_per_unit
        self._tree, self._switches = _tree(self._reference.cloud.xyz), Switches()
        self._first: int | None = None
        self._rows: list[dict[str, Any]] = []
        self._notes: tuple[str, ...] = ()

    def add(self, recorded: Recorded) -> Segmentation:
        cloud = recorded.cloud
        # This one runs first, so that loading the kernels is no part of the latency.
        scored = self._lenient(cloud)
        start = time.perf_counter()
        result = self._deployed(cloud)
        seconds = time.perf_counter() - start + recorded.seconds

        # Scores are on the reference's points, so that they do not depend on the map's spacing.
        finite = np.flatnonzero(np.isfinite(cloud.xyz).all(1))
        xyz, options = cloud.xyz[finite], {"distance_upper_bound": self._reach, "workers": -1}
        nearest = _tree(xyz).query(self._reference.cloud.xyz, **options)[1]
        covered = np.flatnonzero(nearest < len(xyz))
        seen, rows = self._reference.subset(covered), finite[nearest[covered]]
        fitting = np.isfinite(self._tree.query(xyz[:: 1 + len(xyz) // 20_000], **options)[0])
        evaluator = Evaluator()
        evaluator.add(seen, scored.instance[rows], scores_of(scored))

        self._first = recorded.received if self._first is None else self._first
        self._notes = result.notes
        self._rows.append(
            {
                "time": (recorded.received - self._first) / 1e9,
                "points": len(cloud),
                "coverage": 100 * len(covered) / len(nearest),
                "fit": 100 * int(fitting.sum()) / max(len(fitting), 1),
                **evaluator.means(),
                "objects": len(result.objects),
                "matched": self._switches.add(seen, result.instance[rows]),
                "id_switches": self._switches.count,
                "seconds": seconds,
            }
        )
        return result

    def figures(self, notes: list[str], accumulated: bool) -> dict[str, Any]:
        """What `--json` writes. The accuracy at the top is that of the last map with points."""
        rows = [row for row in self._rows if row["points"]]
        if not rows:
            raise InputError("the bag has no cloud with points")
        last, seconds = rows[-1], [row["seconds"] for row in rows]
        if max(last["fit"], last["coverage"]) < _LEAST_FIT or "ap" not in last:
            advice = "" if accumulated else ", and scans need --accumulate"
            raise InputError(
                f"the last map covers {last['coverage']:.0f}% of the reference and "
                f"{'little' if 'ap' in last else 'none'} of its objects. Both must be in one frame "
                f"and unit{advice}"
            )
        if max(last["fit"], last["coverage"]) < 80:
            notes = [*notes, f"only {last['fit']:.0f}% of the last map lies on the reference"]
        quantiles = np.quantile(seconds, [0.5, 0.95, 1]).tolist()
        return {key: last[key] for key in ("ap", "ap50", "ap25", "coverage")} | {
            "id_switches": self._switches.count,
            "latency": dict(zip(("median", "p95", "max"), quantiles, strict=True)),
            "notes": [*notes, *self._notes],
            "maps": self._rows,
        }


def _tree(xyz: np.ndarray) -> KDTree:
    return KDTree(xyz, balanced_tree=False, compact_nodes=False)
