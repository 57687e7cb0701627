"""The PointCloud2 codec. It needs no ROS: a message is anything with the right attributes."""

from typing import Any

import numpy as np

from ipca_ros.cloud import Cloud
from ipca_ros.errors import InputError
from ipca_ros.io import fields

# PointField's datatypes.
_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8"}
_DATATYPES = {code: datatype for datatype, code in _TYPES.items()}


def decode(message: Any) -> Cloud:
    height, width, step = map(int, (message.height, message.width, message.point_step))
    if height * width == 0:
        return Cloud(np.empty((0, 3), np.float32))
    layout: dict[str, tuple[np.dtype, int]] = {}
    for field in message.fields:
        # Some drivers leave the count of a plain number at 0.
        if field.datatype in _TYPES and field.count <= 1 and field.name:
            kind = np.dtype(_TYPES[field.datatype]).newbyteorder(
                ">" if message.is_bigendian else "<"
            )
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
    return fields.to_cloud(np.ndarray((height, width), kind, data, strides=(row, step)))


def describe_fields(table: np.ndarray) -> list[dict[str, Any]]:
    """The arguments of a PointField for each field of a structured array."""
    return [
        {"name": name, "offset": offset, "datatype": _DATATYPES[kind.str[1:]], "count": 1}
        for name, (kind, offset, *_) in (table.dtype.fields or {}).items()
    ]
