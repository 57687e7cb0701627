"""LAS and LAZ files, through laspy."""

import struct
from pathlib import Path
from typing import BinaryIO

import laspy
import numpy as np
from laspy.vlrs.vlrlist import VLRList

from ipca_ros.basics.limits import check_points
from ipca_ros.cloud import Cloud
from ipca_ros.errors import InputError, decoding
from ipca_ros.io.las_units import PROJECTION, with_stated_unit

_CHUNK = 1_000_000  # points; memory follows what the file has, and not what its header promises
_CHANNELS = ("red", "green", "blue")
_VLR_BYTES = 54  # of a variable-length record, at least
_EXTENDED_RECORD = struct.Struct("<2x16s2xQ32x")  # its owner and its length


def read(path: Path) -> Cloud:
    with path.open("rb") as file, decoding("a LAS file"):
        # laspy would go through billions of records that a damaged header promises.
        start, records = np.frombuffer(file.read(104), "<u4", 2, 96).tolist()
        if start > path.stat().st_size or records * _VLR_BYTES > start:
            raise ValueError("its header describes more than the file holds")
        file.seek(0)
        reader = laspy.open(file, read_evlrs=False)
        count, xyz, rgb = reader.header.point_count, [np.empty((0, 3))], []
        check_points(count)
        for points in reader.chunk_iterator(_CHUNK):
            xyz.append(np.stack([points.x, points.y, points.z], 1))
            if "red" in points.point_format.dimension_names:
                rgb.append(np.stack([points[name] for name in _CHANNELS], 1))
        if (found := sum(map(len, xyz))) < count:
            raise InputError(f"the file is cut short: it has {found} of {count} points")
        _read_extended_records(reader.header, file, path.stat().st_size)
        cloud = Cloud(np.vstack(xyz), np.vstack(rgb) if rgb else None)
        return with_stated_unit(cloud, reader.header)


def _read_extended_records(header: laspy.LasHeader, file: BinaryIO, size: int) -> None:
    """LAS 1.4 may keep its coordinate system after the points, among gigabytes of waveforms."""
    place, header.evlrs = header.start_of_first_evlr, VLRList()
    for _ in range(header.number_of_evlrs):
        file.seek(place)
        owner, length = _EXTENDED_RECORD.unpack(file.read(_EXTENDED_RECORD.size))
        if length > size:
            raise ValueError("its header describes more than the file holds")
        if owner.startswith(PROJECTION.encode()):
            file.seek(place)
            header.evlrs.extend(VLRList.read_from(file, 1, extended=True))
        place += _EXTENDED_RECORD.size + length
