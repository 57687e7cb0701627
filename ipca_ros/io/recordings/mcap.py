"""The messages of an MCAP file that has no sound index. See https://mcap.dev/spec.

The mcap library's stream reader gives up the whole chunk in which a file ends, and all that
follows a damaged chunk.
"""

import struct
import zlib
from collections.abc import Iterator

from ipca_ros.io.recordings.stored import Stored, decompressed

MAGIC = b"\x89MCAP0\r\n"
_SCHEMA, _CHANNEL, _MESSAGE, _CHUNK = 3, 4, 5, 6  # opcodes
_RECORD = struct.Struct("<BQ")  # opcode, length
_MESSAGE_HEAD = struct.Struct("<HIQQ")  # channel, sequence, log time, publish time
_CHUNK_HEAD = struct.Struct("<QQQI")  # first and last time, uncompressed size, CRC


def rescue(data: memoryview) -> Iterator[Stored]:
    kinds: dict[int, str] = {}
    channels: dict[int, tuple[str, str]] = {}
    for opcode, body in _records(data[len(MAGIC) :]):
        if opcode == _SCHEMA:
            (schema,) = struct.unpack_from("<H", body)
            kinds[schema], _ = _text(body, 2)
        elif opcode == _CHANNEL:
            channel, schema = struct.unpack_from("<HH", body)
            topic, _ = _text(body, 4)
            channels[channel] = topic, kinds.get(schema, "")
        elif opcode == _MESSAGE:
            channel, _, received, _ = _MESSAGE_HEAD.unpack_from(body)
            if channel in channels:
                yield Stored(*channels[channel], received, body[_MESSAGE_HEAD.size :])


def _records(data: memoryview) -> Iterator[tuple[int, memoryview]]:
    """The opcode and body of each whole record, with those inside chunks."""
    place = 0
    while place + _RECORD.size <= len(data):
        opcode, length = _RECORD.unpack_from(data, place)
        if not opcode:  # a loss of power can leave a tail of zeros
            return
        start = place + _RECORD.size
        body, place = data[start : start + length], start + length
        if opcode == _CHUNK:
            yield from _records(_contents(body))
        elif len(body) == length:
            yield opcode, body


def _contents(chunk: memoryview) -> memoryview:
    """A chunk's records. There are none if the chunk is whole and its checksum is wrong."""
    _, _, size, checksum = _CHUNK_HEAD.unpack_from(chunk)
    compression, end = _text(chunk, _CHUNK_HEAD.size)
    records = decompressed(chunk[end + 8 :], compression)  # their length comes before them
    if len(records) >= size and checksum not in (0, zlib.crc32(records)):
        return records[:0]
    return records


def _text(body: memoryview, place: int) -> tuple[str, int]:
    """A string, and the place after it."""
    (length,) = struct.unpack_from("<I", body, place)
    end = place + 4 + length
    return str(body[place + 4 : end], "utf-8"), end
