"""Saving in the background, so that a kill loses only the last few seconds."""

import threading
from collections.abc import Callable

from ipca_ros.errors import InputError
from ipca_ros.live.state import State, StateFolder, scans_beside
from ipca_ros.maps.scans.storage import Snapshot
from ipca_ros.maps.scans.voxel_map import VoxelMap
from ipca_ros.objects.ledger import Ledger

_IDS_AHEAD = 200  # that are reserved with one write. After a kill the rest of them are skipped.
_CALM_PERIODS = 6  # between saves while a robot stands in a still room, where only noise is added


def _calm_spell(state: State) -> tuple[int, frozenset[int]] | None:
    """What stays equal while the sensor is calm and no object comes or goes; else None."""
    if not (state.scans and state.scans.pace.is_calm):
        return None
    tracks = state.objects.ledger.tracks
    return state.scans.pace.stirred, frozenset(id for id, each in tracks.items() if each.shown)


class Autosave:
    """`state` gives what there is to save, and `complain` is told a fault, or "" at its end."""

    def __init__(
        self, folder: StateFolder, period: float, state: Callable[[], State],
        complain: Callable[[str], None],
    ) -> None:  # fmt: skip
        """With a `period` of 0 seconds it does nothing."""
        self._folder, self._period, self._state, self._complain = folder, period, state, complain
        self._writing, self._closed = threading.RLock(), threading.Event()
        self._is_ours = False  # The files hold this map, and not one of an earlier run.
        self._scans: VoxelMap | None = None  # whose chunks the file has
        self._saved: tuple[Ledger, int] = state().objects.ledger, 0  # and how many embeddings
        self._given_before, self._reserved = folder.next_id(), 1
        if period:
            threading.Thread(target=self._run, name="autosave", daemon=True).start()

    def go_on_with(self, state: State) -> None:
        """This is what the files hold."""
        with self._writing:
            self._is_ours, self._scans = True, state.scans

    def begin_anew(self) -> None:
        """Saves the map that is about to be dropped. The next one will put it aside."""
        with self._writing:
            self.save()
            self._is_ours, self._scans = False, None

    def reserve(self, next_id: int) -> None:
        """Before ids are published, so that no later run gives them again."""
        if self._period and next_id > self._reserved and not self._closed.is_set():
            self._reserved = next_id + _IDS_AHEAD
            self._trying(self._folder.write_next_id, max(self._reserved, self._given_before))

    def save(self) -> None:
        with self._writing:
            if self._period and not self._closed.is_set():
                self._trying(self._save, self._state())

    def close(self) -> None:
        with self._writing:
            self.save()
            self._closed.set()

    def _run(self) -> None:
        saved_in, skipped = None, 0
        while not self._closed.wait(self._period):
            spell = _calm_spell(self._state())
            if spell and spell == saved_in and skipped < _CALM_PERIODS - 1:
                skipped += 1
            else:
                self.save()
                saved_in, skipped = spell, 0

    def _trying(self, action: Callable[..., None], argument: object) -> None:
        try:
            action(argument)
        except InputError as error:
            self._complain(f"nothing is being saved: {error}")

    def _save(self, state: State) -> None:
        objects, scans, path = state.objects.copy(), state.scans, self._folder.automatic
        now = objects.ledger, len(objects.search.embeddings)
        if now == self._saved and not (scans and scans.grid.unsaved):
            return
        is_new = bool(scans) and scans is not self._scans
        if not self._is_ours or (is_new and scans_beside(path).exists()):
            self._folder.put_aside()
            self._is_ours = True
        # The scans come first: objects that lacked their points would be taken to have gone.
        if scans:
            with state.lock:
                keys = set(scans.grid.chunks) if is_new else scans.grid.unsaved
                snapshot, scans.grid.unsaved = Snapshot.of(scans, keys), set()
            try:
                snapshot.write(scans_beside(path))
            except InputError:
                with state.lock:
                    scans.grid.unsaved |= keys
                raise
            self._scans = scans
        objects.save(path)
        self._saved = now
        self._complain("")
