"""A room on disk, and the cache for those that are slow to read."""

import hashlib
import io
import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from ipca_ros import __version__
from ipca_ros.basics.atomic import write_atomically
from ipca_ros.cloud import Cloud, Room
from ipca_ros.errors import InputError, blaming, decoding


def cache_folder() -> Path:
    return user_cache_path("ipca_ros") / "rooms"


@dataclass(frozen=True)
class Source:
    name: str
    path: Path
    files: tuple[Path, ...]  # all that it may be read from
    reader: Callable[[Path], Room]  # takes `path`
    splits: tuple[str, ...] = ()  # such as train, val, test or Area_5
    cached: bool = True

    def read(self) -> Room:
        with blaming(self.path):
            return self._through_cache() if self.cached else self.reader(self.path)

    def _through_cache(self) -> Room:
        """One entry for each path, which a change to any of its files replaces."""
        name = hashlib.sha256(os.fsencode(self.path.resolve())).hexdigest()[:32]
        entry = cache_folder() / f"{name}.npz"
        found = [(file.name, file.stat()) for file in self.files if file.exists()]
        stamp = json.dumps([__version__, [(n, s.st_size, s.st_mtime_ns) for n, s in found]])
        with suppress(InputError), decoding("a cached room"), np.load(entry) as kept:
            if kept["stamp"] == stamp:
                cloud, classes = Cloud(kept["xyz"], kept.get("rgb")), kept["classes"].tolist()
                labels = kept["label"], kept["instance"]
                return Room(cloud, *labels, tuple(classes), kept.get("segment"))

        room, buffer = self.reader(self.path), io.BytesIO()
        arrays: dict[str, Any] = {"xyz": room.cloud.xyz, "rgb": room.cloud.rgb, "stamp": stamp}
        arrays |= vars(room) | {"cloud": None}
        np.savez(buffer, **{key: each for key, each in arrays.items() if each is not None})
        with suppress(InputError, OSError):  # a home that is full or read-only costs only time
            cache_folder().mkdir(0o700, parents=True, exist_ok=True)
            write_atomically(entry, buffer.getvalue())
        return room
