"""Objects from a stream of scans. An update costs what has changed, not what the map holds."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch

from ipca_ros.basics.classes import NO_LABEL
from ipca_ros.cloud import Change, Cloud, Instance, Segmentation
from ipca_ros.errors import InputError
from ipca_ros.io.placing import Placement, Trajectory
from ipca_ros.live import leftovers, windows
from ipca_ros.maps.columns import Columns
from ipca_ros.maps.directions import Up, rotation_to
from ipca_ros.maps.levelling import Z_UP, Levelling
from ipca_ros.maps.points import Points
from ipca_ros.maps.scans.accumulator import Accumulator
from ipca_ros.maps.scans.corrections import TICKS_A_SECOND
from ipca_ros.maps.scans.voxel_map import Cut, VoxelMap
from ipca_ros.objects.findings import Findings
from ipca_ros.objects.following import Window
from ipca_ros.objects.object_map import ObjectMap
from ipca_ros.objects.occupancy import Occupancy
from ipca_ros.objects.tracks import some_of
from ipca_ros.segmenter import History, Segmenter
from ipca_ros.tracker import Tracker, counted

_SECOND_LOOK = 0.3 * TICKS_A_SECOND  # ticks until a doubt is looked at again, with newer scans
_SWEEP = 1 * TICKS_A_SECOND  # ticks between searches for people who have long been out of sight
_ROUNDS = 10  # of second looks with no new scan, which is enough to confirm anything
_LEVELLING = 6.0  # metres around a window that are looked at while up is in doubt
_WAS_FREE = 1 * TICKS_A_SECOND  # ticks between a ray and a hit; less may be the same glance
_BLOCK_FACE = 64  # changes that a flat surface makes in a block; each stands for four cells
_SETTING = 1.5  # metres around an object that its views for a search by text may show


class ScanTracker:
    """`add` each scan, and `update` as often as there is time for. Use it from one thread.

    `on_restart` is called before the map and the objects of a mapper's earlier run are dropped.
    """

    def __init__(
        self, segmenter: Segmenter, objects: ObjectMap | None = None, scans: VoxelMap | None = None,
        on_restart: Callable[[], None] = lambda: None,
    ) -> None:  # fmt: skip
        self.segmenter, self._tracker = segmenter, Tracker(segmenter, objects)
        self.lock = threading.RLock()  # held while the cells change, for a thread that saves them
        self.changes: list[Change] = []  # since the caller last emptied it
        self.seconds: dict[str, float] = {}  # of the last update, by stage
        self._accumulator = Accumulator(
            segmenter.settings, scans, self._restart, self.objects.shift
        )
        self._on_restart, self._levelling = on_restart, Levelling()
        if self.objects.ledger.tracks:
            self._levelling = Levelling(self.objects.up, settled=bool(scans))
        self._second_looks: list[tuple[float, np.ndarray]] = []  # when, and [S, 3] where
        self._unembedded = dict.fromkeys(self.objects.ledger.tracks)
        self._notes: tuple[str, ...] = ()
        self._has_labels, self._rounds, self._swept = False, 0, 0

    @property
    def objects(self) -> ObjectMap:
        return self._tracker.objects

    @property
    def map(self) -> VoxelMap:
        return self._accumulator.map

    @property
    def notes(self) -> list[str]:
        return [*self._accumulator.notes, *self._notes]

    @property
    def pending(self) -> bool:
        """Whether some change has yet to be looked at."""
        return bool(self.map.changes or self._second_looks or self._unembedded)

    def add(
        self, scan: Cloud, pose: np.ndarray | None = None, sensor: Sequence[float] | None = None,
        odom: np.ndarray | None = None,
    ) -> None:  # fmt: skip
        """A scan in the sensor's frame with its [4, 4] `pose`, or one in the map's with `sensor`.

        `odom` is [4, 4] from that frame to the map's; its jumps move the earlier scans. All three
        are in metres. Without `pose` and `sensor` nothing can be cleared.
        """
        for given, shape in ((pose, (4, 4)), (odom, (4, 4)), (sensor, (3,))):
            if given is not None and not (np.shape(given) == shape and np.isfinite(given).all()):
                raise InputError("a pose must be 4 by 4 finite numbers, and a position three")
        pose, odom, eye = (None if m is None else np.array(m, float) for m in (pose, odom, sensor))
        eye = pose[:3, 3] if eye is None and pose is not None else eye
        self.add_placed(scan, Placement(self.objects.frame, pose, eye, odom))

    def add_placed(self, scan: Cloud, placement: Placement) -> None:
        # On a first start the objects should not wait for the kernels that clear to be compiled.
        compiling = self.segmenter.engine.compiling
        self.map.is_clearing = not (compiling and compiling())
        with self.lock:
            self._accumulator.add(scan, placement)
        self.objects.frame, self.objects.stamp, self._rounds = placement.frame, scan.stamp, 0

    def follow_path(self, stamps: Sequence[int], poses: np.ndarray, stamp: int = 0) -> None:
        """The mapper's [K, 4, 4] poses at [K] nanoseconds, as of `stamp`. Scans move with them."""
        if np.shape(poses) != (len(stamps), 4, 4) or not np.isfinite(poses).all():
            raise InputError("a path must have a finite pose of 4 by 4 for each stamp")
        self.follow(Trajectory(np.asarray(stamps), poses, stamp))

    def follow(self, path: Trajectory) -> None:
        with self.lock:
            self._accumulator.follow_path(path)

    def update(self, up: Up | None = None, wait: bool = True) -> bool:
        """Looks at the part of the map that has changed most. False if nothing is due.

        A doubt gets its second look once newer scans have come, or at once if not to `wait`.
        """
        with self.lock:
            self._stir_what_is_due(wait)
            blocks = self.map.changes.blocks()
        due = windows.is_due(*blocks[1:]) if wait else bool(self.map.changes)
        if due:
            with self.segmenter.engine.running(self.segmenter.settings.threads):
                self._look(up, *blocks)
        self._offer_views()
        return due

    def settle(self, up: Up | None = None) -> None:
        """Updates until nothing is pending."""
        while self.update(up, wait=False):
            pass
        self.objects.divide()

    def look_again(self) -> None:
        """At everything, as a changed setting wants."""
        with self.lock:
            self.map.changes.stir()

    def result(self, bounds: Columns | None = None) -> Segmentation:
        """The whole map with its labels, which costs as much as the map is large."""
        with self.lock:
            cut = self.map.cut(bounds)
        tracks, classes = self.objects.ledger.tracks, self.objects.classes
        least = self.segmenter.settings.min_score
        objects = tuple(
            each for each in self.objects.query() if self.objects.is_listed(each.id, least)
        )
        size = max(self.objects.ledger.next_id, int(cut.cells["instance"].max(initial=0)) + 1)
        ids, kinds = np.zeros(size, np.uint32), np.full(size, -1, np.int32)
        scores = np.zeros(size, np.float32)
        for each in objects:
            ids[each.id], scores[each.id] = each.id, each.score
            kinds[each.id] = classes.index(each.label)
        kinds[[id for id, each in tracks.items() if each.edit.hidden]] = NO_LABEL
        given = cut.cells["instance"].astype(np.intp)
        label = np.where(kinds[given] < 0, cut.cells["label"], kinds[given]).astype(np.uint16)
        return Segmentation(
            replace(cut.cloud, frame=self.objects.frame), ids[given], label, scores[given], classes,
            counted(objects, ids[given]), tuple(self.notes), self.seconds, self.objects.up,
            self.segmenter.settings.metres_per_unit, self.objects.rooms,
        )  # fmt: skip

    def _restart(self) -> None:
        self._on_restart()
        self._tracker.reset()
        self.changes += self.objects.changes
        self._levelling, self._second_looks, self._has_labels = Levelling(), [], False

    def _stir_what_is_due(self, wait: bool) -> None:
        now = self.map.clock.tick
        if not wait and not self.map.changes:  # All changes come first, and then one more round.
            self._rounds += 1
            now = np.iinfo(np.int64).max
        due = [xyz for tick, xyz in self._second_looks if tick <= now]
        self._second_looks = [each for each in self._second_looks if each[0] > now]
        if due and self._rounds <= _ROUNDS:
            self.map.changes.stir(np.vstack(due))
        if abs(self.map.clock.tick - self._swept) >= _SWEEP:
            self._swept = self.map.clock.tick
            leftovers.erase_people(self.map, self.objects.ledger.tracks.values(), self._axes(None))

    def _axes(self, up: Up | None) -> np.ndarray:
        told = up or self.segmenter.settings.up_vector
        return rotation_to(self._levelling.up or told or Z_UP)[:2]

    def _look(
        self, up: Up | None, middles: np.ndarray, changes: np.ndarray, waited: np.ndarray
    ) -> None:
        started, scans, ledger = time.perf_counter(), self.map, self.objects.ledger
        axes = self._axes(up)
        core = windows.busiest(axes, middles, changes, waited)
        told = up or self.segmenter.settings.up_vector
        if not told and not self._levelling.settled:
            core = core.grown(_LEVELLING)
        bounds = windows.around(core, [*ledger.tracks.values(), *ledger.candidates])
        with self.lock:
            cut = scans.cut(bounds)
            scans.changes.settle(core)
        found = self._find(cut, told or (self._levelling.up if self._levelling.settled else None))
        if not np.array_equal(axes, self._axes(up)):  # The window was cut along another up.
            self._rounds += 1
            self._levelling.settled |= self._rounds > _ROUNDS
            self.look_again()
            return

        window = Window(core, bounds.grown(-windows.TRUSTED), bounds, self._arrived)
        free = scans.free.cubes(scans.grid.within(bounds))
        changed = changes[core.hold(middles)].clip(0, _BLOCK_FACE).sum() * 4 / max(len(scans), 1)
        look = self._tracker.look_at(found, window)
        shown = self.objects.update(look, changed, free[bounds.hold(free)])
        self.changes += self.objects.changes

        assert found.occupancy
        ids = np.array([0, *shown.outcome.ids], np.uint32).take(shown.outcome.owner)
        self._store(cut, found, ids, window)
        with self.lock:
            leftovers.erase_remains(scans, cut, ledger.tracks, found.occupancy, window.trusted)
        self._second_looks += [
            (scans.clock.tick + _SECOND_LOOK, each) for each in shown.outcome.unsettled
        ]
        self._swept = -_SWEEP  # The look may have found someone.
        self._unembedded |= dict.fromkeys(shown.outcome.ids)
        self.seconds = {"total": time.perf_counter() - started} | found.seconds

    def _find(self, cut: Cut, up: Up | None) -> Findings:
        """With an occupancy, even if the window has too little for the model."""
        segmenter, was_settled = self.segmenter, self._levelling.settled
        # A settled history also spares each window the checks that only a first map needs.
        levelling = replace(self._levelling, settled=was_settled or (bool(up) and self._has_labels))
        history, least = History(levelling), self._tracker.limits.least_score
        found = segmenter.find(cut.cloud, history, up, least, iter)
        self._levelling = replace(levelling, settled=was_settled or (levelling.settled and not up))
        if found.occupancy:
            self._notes, self._has_labels = found.notes, True
            return found
        if not self._has_labels:  # A bare patch of a map that is fine elsewhere needs no note.
            self._notes = found.notes
        size, region = segmenter.model.config.voxel, segmenter.settings.region_corners
        points = Points.of(cut.cloud, found.metres_per_unit, size, torch.device("cpu"))
        voxels, rotation = (
            (points.within(region) if region else points).voxels(found.up),
            rotation_to(found.up),
        )
        none = np.zeros(len(voxels.keys), np.int32)
        occupancy = Occupancy.of(voxels, none, none.astype(np.int16) - 1, rotation)
        return replace(found, of_point=voxels.of_point.numpy(), occupancy=occupancy)

    def _store(self, cut: Cut, found: Findings, ids: np.ndarray, window: Window) -> None:
        """Gives the cells that the window could judge the [V] `ids` and classes of their voxels."""
        assert found.occupancy
        judged = window.trusted.hold(self.map.in_metres(cut))
        instance = np.where(judged, np.r_[ids, 0][found.of_point], cut.cells["instance"])
        label = np.r_[found.occupancy.label, -1][found.of_point].astype(np.uint16)
        with self.lock:
            self.map.label(cut, instance, np.where(judged, label, cut.cells["label"]))

    def _arrived(self, xyz: np.ndarray) -> bool:
        free_since = self.map.free.since(some_of(xyz))
        return bool(
            ((free_since > 0) & (free_since < self.map.clock.tick - _WAS_FREE)).mean() > 0.5
        )

    def _offer_views(self) -> None:
        """One object's surroundings at a time, since a newer offer displaces one that waits."""
        embedder = self._tracker.embedder
        while embedder and self._unembedded and embedder.wait(0):
            id = next(iter(self._unembedded))
            del self._unembedded[id]
            each: Instance | None = self.objects.get(id)
            if each and embedder.wants(each):
                bounds = Columns.around(self._axes(None), self.objects.points(id)).grown(_SETTING)
                embedder.offer(replace(self.result(bounds), objects=(each,)))
        if not embedder:
            self._unembedded.clear()
