"""PCD files, through pypcd4."""

import io
import re
import struct

import numpy as np
from pypcd4 import Encoding, MetaData, PointCloud

from ipca_ros.basics.limits import check_points
from ipca_ros.errors import InputError

_LZF_GAIN = 100  # LZF cannot shrink anything by more


def decode(data: bytes) -> np.ndarray:
    """The table of points."""
    end = re.search(rb"^DATA[ \t]+\w+[ \t]*(\r?\n|\Z)", data[: 1 << 16], re.MULTILINE)
    if not end:
        raise InputError("not a PCD file, or cut short: its header has no DATA line")
    lines = [line.strip() for line in data[: end.end()].decode("utf-8-sig", "replace").splitlines()]
    body = memoryview(data)[end.end() :]
    try:
        header = MetaData.parse_header(lines)
        if header.points <= len(body) * _LZF_GAIN:
            check_points(header.points)
        layout, gain = header.build_dtype(), 1 if header.data == Encoding.BINARY else _LZF_GAIN
        if header.data == Encoding.ASCII:
            table = _text_rows(bytes(body), layout)
        elif header.points * layout.itemsize > gain * len(body):
            raise InputError(f"{len(body)} bytes cannot hold its {header.points} points")
        else:
            clean = io.BytesIO(header.compose_header().encode() + body)
            table = PointCloud.from_fileobj(clean).pc_data  # type: ignore[arg-type]
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, RuntimeError, struct.error) as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"the PCD file is damaged or cut short ({cause})") from error
    if len(table) != header.points:
        raise InputError(f"the file has {len(table)} points, and its header says {header.points}")
    return table


def _text_rows(body: bytes, layout: np.dtype) -> np.ndarray:
    if not body.strip():
        return np.empty(0, layout)
    names = layout.names or ()
    numbers = np.loadtxt(io.BytesIO(body), [(name, "f8") for name in names], ndmin=1)
    table = numbers.astype(layout)
    # PCL prints a float rgb as the integer of its bits, where other tools print the float.
    for name in {"rgb", "rgba"}.intersection(names):
        values = numbers[name]
        if (
            layout[name] == np.float32
            and ((values >= 0) & (values < 2**32) & (values % 1 == 0)).all()
        ):
            table[name] = values.astype(np.uint32).view(np.float32)
    return table
