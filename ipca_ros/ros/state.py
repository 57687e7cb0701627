"""The folder of saved object maps."""

import os
import re
import shutil
from pathlib import Path

from ipca_ros.errors import InputError, blaming
from ipca_ros.objects.object_map import ObjectMap

_SUFFIX = ".npz"
_PREVIOUS = ".previous"  # follows the name of a save that a later one has replaced


class StateFolder:
    def __init__(self, setting: str, node_name: str) -> None:
        """`node_name` has its namespace, so that two robots' nodes keep their saves apart."""
        usual = Path(os.environ.get("ROS_HOME") or "~/.ros") / node_name.strip("/")
        self.path = Path(setting or usual).expanduser()

    def file(self, name: str) -> Path:
        """Any client can send a name, so it must be a plain one."""
        if not re.fullmatch(r"(\w[\w .-]{0,99})?", name):
            raise InputError(
                f"{name!r:.120} is not a plain name: use letters, digits, spaces, dots and dashes"
            )
        return self.path / ((name.removesuffix(_SUFFIX) or "objects") + _SUFFIX)

    def save(self, objects: ObjectMap, name: str) -> Path:
        """The save that it replaces is kept, with its time, in case the new one gets damaged."""
        path = self.file(name)
        with blaming(path):
            if path.is_file():
                shutil.copy2(path, path.with_name(path.name + _PREVIOUS))
        objects.save(path)
        return path

    def newest_first(self) -> list[Path]:
        saves = list(self.path.glob(f"*{_SUFFIX}"))
        # Deleting a save is how a user forgets it, so its predecessor does not come back.
        saves += [path.with_name(path.name + _PREVIOUS) for path in saves]
        files = [path for path in saves if path.is_file()]
        return sorted(files, key=lambda path: -path.stat().st_mtime_ns)

    def last_good(self) -> tuple[ObjectMap | None, Path | None, list[str]]:
        """The newest save that opens, its path, and what is wrong with each newer one."""
        faults: list[str] = []
        for path in self.newest_first():
            try:
                return ObjectMap.load(path), path, faults
            except InputError as error:
                faults.append(str(error))
        return None, None, faults
