"""The folder of saves: object maps, the scans beside them, and the ids that have been given."""

import os
import re
import shutil
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ipca_ros.basics.atomic import write_atomically
from ipca_ros.config import Settings
from ipca_ros.errors import InputError, blaming
from ipca_ros.maps.scans import storage
from ipca_ros.maps.scans.voxel_map import VoxelMap
from ipca_ros.objects.object_map import ObjectMap

_SUFFIX = ".npz"
_PREVIOUS = ".previous"  # follows the name of a save that a later one has replaced


@dataclass(frozen=True, eq=False)
class State:
    objects: ObjectMap
    scans: VoxelMap | None = None
    lock: threading.RLock = field(default_factory=threading.RLock)  # held while the scans change


def previous_of(path: Path) -> Path:
    return path.with_name(path.name + _PREVIOUS)


def scans_beside(path: Path) -> Path:
    """The file of scans that belongs to a saved object map."""
    if path.suffix == _PREVIOUS:
        return previous_of(scans_beside(path.with_suffix("")))
    return path.with_suffix(storage.SUFFIX)


def load(path: Path, settings: Settings, with_scans: bool) -> State:
    objects, scans = ObjectMap.load(path), scans_beside(path)
    return State(objects, storage.read(scans, settings) if with_scans and scans.exists() else None)


class StateFolder:
    def __init__(self, setting: str, node_name: str) -> None:
        """`node_name` has its namespace, so that two robots' nodes keep their saves apart."""
        usual = Path(os.environ.get("ROS_HOME") or "~/.ros") / node_name.strip("/")
        self.path = Path(setting or usual).expanduser()
        # In a folder of its own, where no name that a client gives can lead.
        self.automatic = self.path / "auto" / f"objects{_SUFFIX}"
        self._ids = self.path / "next_id"

    def file(self, name: str) -> Path:
        """Any client can send a name, so it must be a plain one."""
        if not re.fullmatch(r"(\w[\w .-]{0,99})?", name):
            raise InputError(
                f"{name!r:.120} is not a plain name: use letters, digits, spaces, dots and dashes"
            )
        return self.path / ((name.removesuffix(_SUFFIX) or "objects") + _SUFFIX)

    def save(self, state: State, name: str) -> Path:
        """The save that it replaces is kept, with its time, in case the new one gets damaged."""
        path = self.file(name)
        scans, partial = scans_beside(path), path.with_name(f".{path.name}.partial")
        with blaming(path):
            partial.unlink(missing_ok=True)
            if state.scans:
                with state.lock:
                    snapshot = storage.Snapshot.of(state.scans, set(state.scans.grid.chunks))
                snapshot.write(partial)
            if path.is_file():
                shutil.copy2(path, previous_of(path))
            state.objects.save(path)
            previous_of(scans).unlink(missing_ok=True)
            if scans.exists():
                scans.replace(previous_of(scans))
            if partial.exists():
                partial.replace(scans)
        return path

    def put_aside(self) -> None:
        """The automatic save becomes the previous one."""
        with blaming(self.automatic):
            files = self.automatic, scans_beside(self.automatic)
            for path in files if self.automatic.exists() else ():
                previous_of(path).unlink(missing_ok=True)
            for path in files:
                # A journal that a kill has left belongs to its database, and goes where that does.
                for suffix in ("", "-journal"):
                    with suppress(FileNotFoundError):
                        Path(f"{path}{suffix}").replace(f"{previous_of(path)}{suffix}")

    def newest_first(self) -> list[Path]:
        saves = [
            path for path in (*self.path.glob(f"*{_SUFFIX}"), self.automatic) if path.is_file()
        ]
        # Deleting a save is how a user forgets it, so its predecessor does not come back.
        saves += [previous_of(path) for path in saves if previous_of(path).is_file()]
        return sorted(saves, key=lambda path: -path.stat().st_mtime_ns)

    def last_good(
        self, settings: Settings, with_scans: bool
    ) -> tuple[State | None, Path | None, list[str]]:
        """The newest save whose objects open, its path, and what was found to be damaged."""
        faults: list[str] = []
        for path in self.newest_first():
            for wanted in dict.fromkeys((with_scans, False)):
                try:
                    return load(path, settings, wanted), path, faults
                except InputError as error:
                    faults += [str(error)] if str(error) not in faults else []
        return None, None, faults

    def next_id(self) -> int:
        """No run that saved here has given this id or a higher one."""
        with suppress(OSError, ValueError):
            return int(self._ids.read_text())
        return 1

    def write_next_id(self, next_id: int) -> None:
        write_atomically(self._ids, f"{next_id}\n".encode())
