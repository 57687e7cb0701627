"""The PointCloud2 codec. It needs no ROS: a message is anything with the right attributes."""

from dataclasses import replace
from typing import Any

import numpy as np

from ipca_ros.cloud import Cloud
from ipca_ros.errors import InputError
from ipca_ros.io import fields
from ipca_ros.io.transforms import frame_name, nanoseconds

# PointField's datatypes.
_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8"}
_DATATYPES = {code: datatype for datatype, code in _TYPES.items()}
# Any coordinate but a rounded zero lies in this range, and a quarter of random float32s do.
_LENGTHS = (1e-10, 1e8)
_FEWEST_VALUES = 6  # fewer could fall into that range by chance


def decode_stamped(message: Any) -> Cloud:
    """With the frame and the stamp of its header."""
    header = message.header
    return replace(
        decode(message), frame=frame_name(header.frame_id), stamp=nanoseconds(header.stamp)
    )


def decode(message: Any) -> Cloud:
    height, width, step = map(int, (message.height, message.width, message.point_step))
    if height * width == 0:
        return Cloud(np.empty((0, 3), np.float32))
    order = ">" if message.is_bigendian else "<"
    layout: dict[str, tuple[np.dtype, int]] = {}
    for field in _plain_fields(message):
        kind = np.dtype(_TYPES[field.datatype]).newbyteorder(order)  # type: ignore[arg-type]
        if field.offset + kind.itemsize > step:
            raise InputError(f"field {field.name} ends beyond the point_step of {step} bytes")
        layout.setdefault(field.name, (kind, field.offset))

    data = np.frombuffer(message.data, np.uint8)
    # Drivers often get row_step wrong, so it counts only if the data's length shows padding.
    row = width * step
    if len(data) > height * row and message.row_step > row and height > 1:
        row = message.row_step
    if len(data) < (needed := (height - 1) * row + width * step):
        raise InputError(
            f"the data has {len(data)} bytes, but {height} x {width} points need {needed}"
        )
    formats, offsets = ([each[i] for each in layout.values()] for i in (0, 1))
    kind = np.dtype(
        {"names": list(layout), "formats": formats, "offsets": offsets, "itemsize": step}
    )  # type: ignore[call-overload]
    cloud = fields.to_cloud(np.ndarray((height, width), kind, data, strides=(row, step)))
    if _is_byte_swapped(cloud.xyz):
        flag, found = ("true", "little") if message.is_bigendian else ("false", "big")
        raise InputError(
            f"is_bigendian is {flag}, but the coordinates make sense only as {found}-endian: "
            "correct that flag in the publisher"
        )
    return cloud


def _plain_fields(message: Any) -> list[Any]:
    """Those that hold one number a point.

    Some drivers leave `count` at 0, and some set it to the number of points. A count with no room
    before the next field shows that, and then the same count is wrong in every field.
    """
    known = [field for field in message.fields if field.datatype in _TYPES and field.name]
    starts = [*(field.offset for field in known), message.point_step]
    single = {0, 1}
    for field in known:
        end = field.offset + int(field.count) * np.dtype(_TYPES[field.datatype]).itemsize
        if any(field.offset < start < end for start in starts):
            single.add(field.count)
    return [field for field in known if field.count in single]


def _is_byte_swapped(xyz: np.ndarray) -> bool:
    """In the wrong byte order a float gets a random exponent, which seldom gives a length."""
    sample = xyz[:: 1 + len(xyz) // 256].ravel()
    with np.errstate(invalid="ignore"):  # swapped bytes can be signalling NaNs
        sample = sample[np.isfinite(sample) & (sample != 0)]
        if len(sample) < _FEWEST_VALUES:
            return False
        # The margins allow for rounded zeros, and for lattices, whose last bytes repeat.
        return _share_of_lengths(sample) < 0.8 and _share_of_lengths(sample.byteswap()) > 0.98


def _share_of_lengths(values: np.ndarray) -> float:
    """NaN counts too, since that is how a sensor marks a ray that did not return."""
    sizes = np.abs(values)
    return float(np.mean(np.isnan(sizes) | ((sizes > _LENGTHS[0]) & (sizes < _LENGTHS[1]))))


def describe_fields(table: np.ndarray) -> list[dict[str, Any]]:
    """The arguments of a PointField for each field of a structured array."""
    return [
        {"name": name, "offset": offset, "datatype": _DATATYPES[kind.str[1:]], "count": 1}
        for name, (kind, offset, *_) in (table.dtype.fields or {}).items()
    ]
