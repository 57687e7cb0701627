"""The messages of a ROS 1 bag that has no sound index. See https://wiki.ros.org/Bags/Format/2.0."""

import struct
from collections.abc import Iterator

from ipca_ros.io.recordings.stored import Stored, decompressed

MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE, _CHUNK, _CONNECTION = b"\x02", b"\x05", b"\x07"  # opcodes


def rescue(data: memoryview) -> Iterator[Stored]:
    connections: dict[bytes, tuple[str, str]] = {}
    for header, body in _records(data[len(MAGIC) :]):
        if header["op"] == _CONNECTION:
            kind = _fields(body)["type"].decode().replace("/", "/msg/")
            connections[header["conn"]] = header["topic"].decode(), kind
        elif header["op"] == _MESSAGE and header["conn"] in connections:
            seconds, nanoseconds = struct.unpack("<II", header["time"])
            yield Stored(*connections[header["conn"]], seconds * 10**9 + nanoseconds, body)


def _records(data: memoryview) -> Iterator[tuple[dict[str, bytes], memoryview]]:
    """The header and body of each whole record, with those inside chunks."""
    place = 0
    while place < len(data):
        head, place = _sized(data, place)
        body, place = _sized(data, place)
        header = _fields(head)
        if header["op"] == _CHUNK:
            yield from _records(decompressed(body, header["compression"].decode()))
        elif place <= len(data):
            yield header, body


def _fields(data: memoryview) -> dict[str, bytes]:
    fields, place = {}, 0
    while place < len(data):
        field, place = _sized(data, place)
        name, _, value = bytes(field).partition(b"=")
        fields[name.decode()] = value
    return fields


def _sized(data: memoryview, place: int) -> tuple[memoryview, int]:
    """The bytes whose length is written at `place`, and the place after them."""
    (length,) = struct.unpack_from("<I", data, place)
    end = place + 4 + length
    return data[place + 4 : end], end
