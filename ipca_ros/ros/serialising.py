"""An InstanceArray straight as CDR, the bytes that DDS sends.

rclpy would build a message for every corner of every object, and convert them all again at each
publication. That made the lag of `~/objects` grow with the building. The fields are in the order of
msg/Instance.msg. In CDR a number starts at a multiple of its own size.
"""

import struct
from collections.abc import Sequence
from itertools import chain
from typing import Any

from ipca_ros.cloud import Instance

_LITTLE_ENDIAN_CDR = b"\0\1\0\0"  # Places are counted from after these bytes.
_COUNT, _SCORE = struct.Struct("<I").pack, struct.Struct("<f").pack


def _string(text: str) -> bytes:
    """With the padding that the next number of four bytes needs."""
    data = text.encode() + b"\0"
    return _COUNT(len(data)) + data + bytes(-len(data) % 4)


def _halves(each: Instance) -> tuple[bytes, bytes]:
    """What comes before the pose, and the rest, which starts at a multiple of eight."""
    first = [_COUNT(each.id), _string(each.label), _SCORE(each.score), _COUNT(len(each.hypotheses))]
    first += [_string(one.label) + _SCORE(one.score) for one in each.hypotheses]
    corners = len(each.footprint)
    stamps = *divmod(each.first_seen, 10**9), *divmod(each.last_seen, 10**9)
    second = [
        struct.pack("<10dI", *each.center, *each.orientation, *each.size, each.points),
        struct.pack(f"<I{3 * corners}f", corners, *chain(*each.footprint)),
        struct.pack("<II", each.room, each.on),
        _string(each.name),
        struct.pack("<iIiII", *stamps, each.sightings),
    ]
    return b"".join(first), b"".join(second)


class ObjectSerialiser:
    """It keeps the bytes of the last call's objects, since most of a large map's stay the same."""

    def __init__(self) -> None:
        self._last: dict[int, tuple[Instance, bytes, bytes]] = {}  # by id

    def __call__(self, header: Any, objects: Sequence[Instance], classes: Sequence[str]) -> bytes:
        data = bytearray(struct.pack("<iI", header.stamp.sec, header.stamp.nanosec))
        data += _string(header.frame_id) + _COUNT(len(objects))
        last, self._last = self._last, {}
        for each in objects:
            known = last.get(each.id)
            if known is None or known[0] is not each:
                known = each, *_halves(each)
            _, first, second = self._last[each.id] = known
            data += first
            data += bytes(-len(data) % 8) + second
        data += _COUNT(len(classes)) + b"".join(map(_string, classes))
        return _LITTLE_ENDIAN_CDR + data
