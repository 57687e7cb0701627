"""Compiling a CPU kernel with Numba, and keeping it on disk for the next process.

Numba compiles into a kernel the constants and functions that it takes from other files, but
watches only the file that defines it. So the cache lies in a folder that is named after the sources
of `ops` and `basics`, the only other files from which a kernel may take anything.
"""

import hashlib
import logging
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from platformdirs import user_cache_path

_PACKAGE = Path(__file__).parents[1]
_CONFIG: Any = numba.config


def _shared_sources_digest() -> str:
    digest = hashlib.sha256()
    for path in sorted([*_PACKAGE.glob("ops/*.py"), *_PACKAGE.glob("basics/*.py")]):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def _can_write(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


@cache
def cache_folder() -> Path | None:
    """In NUMBA_CACHE_DIR, the package or the user's cache: the first that can be written."""
    places = [_PACKAGE / "__pycache__", user_cache_path("ipca_ros")]
    if _CONFIG.CACHE_DIR:
        places.insert(0, Path(_CONFIG.CACHE_DIR).absolute())
    name = f"kernels-{_shared_sources_digest()}"
    for place in places:
        # A user with no home gets a relative path that starts with a literal ~.
        if place.is_absolute() and _can_write(place / name):
            return place / name
    logging.getLogger("ipca_ros").warning(
        f"the kernels are compiled again at every start, since none of "
        f"{', '.join(map(str, places))} can be written. To keep them, set NUMBA_CACHE_DIR to a "
        "folder that can"
    )
    return None


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Numba's `njit` with its `options`, cached wherever that is possible."""

    def decorate(function: Callable[..., Any]) -> Any:
        folder = cache_folder()
        if folder is None:
            return numba.njit(**options)(function)
        # Numba reads the setting now. The rest of the program keeps its own.
        before, _CONFIG.CACHE_DIR = _CONFIG.CACHE_DIR, str(folder)
        try:
            return numba.njit(cache=True, **options)(function)
        finally:
            _CONFIG.CACHE_DIR = before

    return decorate
