"""Writing a file whole or not at all."""

import os
import uuid
from pathlib import Path

from ipca_ros.errors import blaming


def write_atomically(path: Path, data: bytes) -> None:
    """Replace `path`. A failure or a kill at any moment leaves the earlier file whole."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    with blaming(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
