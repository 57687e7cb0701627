"""The units that a LAS file's header states, through pyproj."""

from dataclasses import replace

import laspy
import numpy as np

from ipca_ros.cloud import Cloud
from ipca_ros.errors import InputError

PROJECTION = "LASF_Projection"  # the owner of the records that describe coordinates
# GeoTIFF's keys. laspy reads only those that name a whole horizontal system.
_LINEAR_UNITS, _VERTICAL_SYSTEM, _VERTICAL_UNITS = 3076, 4096, 4099
# A tenth of a degree is 11 km. Wider coordinates are lengths, under a header that is wrong.
_WIDEST_DEGREES = 0.1


def with_stated_unit(cloud: Cloud, header: laspy.LasHeader) -> Cloud:
    """Heights that have a unit of their own are converted to that of x and y."""
    records = [each for each in (*header.vlrs, *(header.evlrs or ())) if each.user_id == PROJECTION]
    if not records or not len(cloud):
        return cloud
    import pyproj  # slow to import, and most indoor scans have no such records

    keys = {
        key.id: key.value_offset for record in records for key in getattr(record, "geo_keys", ())
    }
    known = pyproj.database.get_units_map("EPSG", "linear").values()
    by_code = {int(unit.code): unit.conv_factor for unit in known}
    across, upward = (
        by_code.get(keys.get(_LINEAR_UNITS, 0)),
        by_code.get(keys.get(_VERTICAL_UNITS, 0)),
    )
    try:
        system = header.parse_crs()
        if (
            not upward and 1024 <= keys.get(_VERTICAL_SYSTEM, 0) < 32767
        ):  # the range of EPSG's codes
            upward = pyproj.CRS(keys[_VERTICAL_SYSTEM]).axis_info[0].unit_conversion_factor
    except pyproj.exceptions.CRSError:
        system = None
        if not across:
            note = "the header's coordinate system is not understood, so its unit was not used"
            return replace(cloud, notes=(note,))
    if system and system.is_geographic and not across:
        if np.ptp(cloud.xyz[:, :2], axis=0).max() < _WIDEST_DEGREES:
            raise InputError(
                "x and y are degrees of longitude and latitude: project them, as to UTM"
            )
    elif system and not system.is_geographic:
        factors = [axis.unit_conversion_factor for axis in system.axis_info]
        across = across or factors[0]
        upward = upward or (factors[2] if len(factors) > 2 else None)
    across = across or upward
    # The survey foot and the international foot differ by 2 in a million, which no room shows.
    if not across or not upward or np.isclose(across, upward, rtol=1e-5):
        return replace(cloud, metres_per_unit=across)
    note = "the header gives z another unit than x and y, so z was converted to theirs"
    xyz = cloud.xyz * [1, 1, upward / across]
    return replace(cloud, xyz=xyz, metres_per_unit=across, notes=(note,))
