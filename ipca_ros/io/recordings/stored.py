"""What the readers of all kinds of bag file share."""

import bz2
import sys
from contextlib import suppress
from typing import NamedTuple

from lz4.frame import LZ4FrameDecompressor

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["ZSTD_MAGIC", "Stored", "decompressed", "zstd"]

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_DECOMPRESSORS = {
    "zstd": zstd.ZstdDecompressor,
    "lz4": LZ4FrameDecompressor,
    "bz2": bz2.BZ2Decompressor,
}


class Stored(NamedTuple):
    """A message that is still serialised."""

    topic: str
    kind: str  # such as sensor_msgs/msg/PointCloud2
    received: int  # nanoseconds, by the recorder's clock
    data: bytes | memoryview


def decompressed(chunk: memoryview, compression: str) -> memoryview:
    """The start of a chunk that is cut short, and nothing of one that is damaged."""
    if compression in ("", "none"):
        return chunk
    with suppress(KeyError, OSError, RuntimeError, zstd.ZstdError):
        return memoryview(_DECOMPRESSORS[compression]().decompress(chunk))
    return chunk[:0]
