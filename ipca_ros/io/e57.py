"""E57 files, through pye57. All of a file's scans are put into its common frame."""

from pathlib import Path
from typing import Any

import numpy as np
import pye57
from scipy.spatial.transform import Rotation

from ipca_ros.basics.limits import check_points
from ipca_ros.cloud import Cloud
from ipca_ros.errors import InputError, decoding

_CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
_SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
_COLOUR = ("colorRed", "colorGreen", "colorBlue")
_INVALID = ("cartesianInvalidState", "sphericalInvalidState")


def read(path: Path) -> Cloud:
    with decoding("an E57 file"), pye57.E57(str(path)) as file:
        headers = [file.get_header(number) for number in range(file.scan_count)]
        check_points(sum(header.point_count for header in headers))
        scans = [_scan(file, header) for header in headers if header.point_count]
    colours = [scan.rgb for scan in scans if scan.rgb is not None]
    xyz = np.vstack([np.empty((0, 3)), *(scan.xyz for scan in scans)])
    return Cloud(xyz, np.vstack(colours) if 0 < len(colours) == len(scans) else None)


def _scan(file: Any, header: Any) -> Cloud:
    """pye57's own reading takes colours for bytes, and drops the points that are not valid."""
    names = [n for n in (*_CARTESIAN, *_SPHERICAL, *_COLOUR, *_INVALID) if n in header.point_fields]
    fields = {name: np.empty(header.point_count) for name in names}
    buffers = pye57.libe57.VectorSourceDestBuffer()
    for name, values in fields.items():
        buffers.append(
            pye57.libe57.SourceDestBuffer(file.image_file, name, values, len(values), True, True)
        )
    reader = header.points.reader(buffers)
    found = reader.read()
    reader.close()
    if found < header.point_count:
        raise InputError(f"a scan is cut short: it has {found} of {header.point_count} points")

    if _CARTESIAN[0] in fields:
        xyz = np.stack([fields[name] for name in _CARTESIAN], 1)
    else:
        distance, azimuth, elevation = (fields[name] for name in _SPHERICAL)
        flat = distance * np.cos(elevation)
        xyz = np.c_[flat * np.cos(azimuth), flat * np.sin(azimuth), distance * np.sin(elevation)]
    for name in fields.keys() & _INVALID:
        xyz[fields[name] != 0] = np.nan
    if header.has_pose():
        xyz = xyz @ Rotation.from_quat(np.roll(header.rotation, -1)).as_matrix().T
        xyz += header.translation
    coloured = fields.keys() >= set(_COLOUR)
    return Cloud(xyz, np.stack([fields[name] for name in _COLOUR], 1) if coloured else None)
