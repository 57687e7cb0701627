"""The folder of saved object maps."""

import os
import re
from pathlib import Path

from ipca_ros.errors import InputError

_SUFFIX = ".npz"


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

    def newest(self) -> Path | None:
        files = (each for each in self.path.glob(f"*{_SUFFIX}") if each.is_file())
        return max(files, key=lambda each: each.stat().st_mtime_ns, default=None)
