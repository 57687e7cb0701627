import laspy
import numpy as np
import pytest
from laspy.vlrs.known import GeoKeyDirectoryVlr, GeoKeyEntryStruct, WktCoordinateSystemVlr
from laspy.vlrs.vlrlist import VLRList
from pyproj import CRS

from ipca_ros import InputError
from ipca_ros.io.files import read_cloud

XYZ = np.random.default_rng(0).uniform(0, 9, (30, 3)).round(2)
SURVEY_FOOT = 1200 / 3937


def wkt(system):
    return WktCoordinateSystemVlr(CRS(system).to_wkt("WKT1_GDAL"))


def geo_keys(values):
    record = GeoKeyDirectoryVlr()
    record.geo_keys = [GeoKeyEntryStruct(key, 0, 1, value) for key, value in values.items()]
    record.geo_keys_header.number_of_keys = len(values)
    return record


def saved(path, record, xyz=XYZ, extended=False):
    file = laspy.LasData(laspy.LasHeader(point_format=6, version="1.4"))
    file.xyz = xyz
    file.evlrs = VLRList()
    (file.evlrs if extended else file.vlrs).append(record)
    file.write(path / "map.laz")
    return read_cloud(path / "map.laz")


@pytest.mark.parametrize("extended", [False, True])
@pytest.mark.parametrize(
    ("record", "metres"),
    [
        (wkt("EPSG:2263"), SURVEY_FOOT),
        (wkt("EPSG:2992+6360"), 0.3048),
        (wkt("EPSG:32632"), 1),
        (WktCoordinateSystemVlr('LOCAL_CS["site",LOCAL_DATUM["",0],UNIT["foot",0.3048]]'), 0.3048),
        (geo_keys({3072: 2263}), SURVEY_FOOT),
        (geo_keys({2048: 4269, 3072: 32767, 3076: 9002}), 0.3048),
        (wkt("EPSG:4326"), None),  # these coordinates are too wide to be degrees
    ],
)
def test_the_headers_unit_comes_with_unchanged_points(tmp_path, record, metres, extended):
    cloud = saved(tmp_path, record, extended=extended)
    assert cloud.metres_per_unit == (metres and pytest.approx(metres, rel=1e-9))
    np.testing.assert_allclose(cloud.xyz, XYZ)


@pytest.mark.parametrize(
    "record",
    [
        wkt("EPSG:32632+6360"),
        geo_keys({3072: 32632, 4099: 9003}),
        geo_keys({3076: 9001, 4096: 6360}),
    ],
)
def test_heights_in_another_unit_are_converted(tmp_path, record):
    cloud = saved(tmp_path, record)
    np.testing.assert_allclose(cloud.xyz, XYZ * [1, 1, SURVEY_FOOT])
    assert cloud.metres_per_unit == 1 and "z was converted" in cloud.notes[0]


def test_degrees_are_refused_and_an_unknown_system_is_told(tmp_path):
    with pytest.raises(InputError, match="degrees"):
        saved(tmp_path, wkt("EPSG:4326"), XYZ * [0.001, 0.001, 1])
    assert "not understood" in saved(tmp_path, WktCoordinateSystemVlr("our site")).notes[0]
