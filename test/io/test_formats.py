"""The formats that libraries read for us."""

import laspy
import numpy as np
import pye57
import pytest
import trimesh

from ipca_ros import InputError
from ipca_ros.io.files import read_cloud

RNG = np.random.default_rng(0)
XYZ = RNG.uniform(0, 9, (300, 3)).round(3) + np.array([500_000, 4_000_000, 0])
RGB = RNG.integers(256, size=(300, 3), dtype="u1")
BOX = trimesh.creation.box((1, 2, 3))


def write_las(path, scale=257):
    header = laspy.LasHeader(point_format=7, version="1.4")
    header.offsets, header.scales = XYZ[0], np.full(3, 0.001)
    file = laspy.LasData(header)
    file.xyz = XYZ
    file.red, file.green, file.blue = RGB.T.astype("u2") * scale
    with path.open("wb") as stream:
        file.write(stream, do_compress=path.suffix.lower() == ".laz")


def write_e57(path):
    """Two scans, each in its own frame."""
    with pye57.E57(str(path), "w") as file:
        for rows, turn in ((slice(100), [1, 0, 0, 0]), (slice(100, None), [0, 0, 0, 1])):
            origin = XYZ[rows][0]
            local = (XYZ[rows] - origin) * ([1, 1, 1] if turn[0] else [-1, -1, 1])
            names = "cartesianX cartesianY cartesianZ colorRed colorGreen colorBlue"
            data = dict(zip(names.split(), [*local.T.copy(), *RGB[rows].T.copy()], strict=True))
            data["cartesianInvalidState"] = (np.arange(len(local)) == 150).astype("i1") * 2
            file.write_scan_raw(data, rotation=np.array(turn, float), translation=origin)


def write_mesh(path):
    exported = BOX.export(file_type=path.suffix[1:].lower())
    path.write_bytes(exported.encode() if isinstance(exported, str) else exported)


@pytest.mark.parametrize("name", ["plan é.las", "PLAN.LAZ"])
@pytest.mark.parametrize("scale", [1, 257], ids=["8 bits", "16 bits"])
def test_las_keeps_its_precision_and_colour(tmp_path, name, scale):
    write_las(tmp_path / name, scale)
    cloud = read_cloud(tmp_path / name)
    assert np.abs(cloud.xyz - XYZ).max() < 1e-6 and (cloud.rgb == RGB).all()


def test_e57_scans_are_joined_and_invalid_points_keep_their_place(tmp_path):
    write_e57(tmp_path / "site é.E57")
    cloud = read_cloud(tmp_path / "site é.E57")
    assert np.isnan(cloud.xyz).any(1).nonzero()[0].tolist() == [250]
    assert np.nanmax(np.abs(cloud.xyz - XYZ)) < 1e-5 and (cloud.rgb == RGB).all()


@pytest.mark.parametrize("suffix", [".obj", ".STL", ".off", ".glb"])
def test_a_mesh_has_its_faces(tmp_path, suffix):
    write_mesh(tmp_path / f"box{suffix}")
    cloud = read_cloud(tmp_path / f"box{suffix}")
    assert trimesh.Trimesh(cloud.xyz, cloud.faces).area == pytest.approx(22) and cloud.rgb is None


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", [".las", ".laz", ".e57", ".obj", ".stl", ".off", ".glb"])
def test_random_damage_is_read_or_refused_but_never_crashes(tmp_path, suffix):
    path, rng, refused = tmp_path / f"map{suffix}", np.random.default_rng(0), 0
    {".las": write_las, ".laz": write_las, ".e57": write_e57}.get(suffix, write_mesh)(path)
    good = path.read_bytes()
    for _ in range(150):
        data = bytearray(good[: rng.choice([len(good), rng.integers(1, len(good))])])
        data[rng.integers(min(len(data), rng.choice([600, 10**6])))] = rng.integers(256)
        path.write_bytes(data)
        try:
            assert read_cloud(path).xyz.shape[1] == 3
        except InputError as error:
            assert str(path) in str(error)
            refused += 1
    assert refused > 20


def test_a_las_file_that_is_cut_short_or_boastful_is_refused(tmp_path):
    write_las(path := tmp_path / "map.las")
    good = path.read_bytes()
    path.write_bytes(good[: -36 * 100])
    with pytest.raises(InputError, match="200 of 300 points"):
        read_cloud(path)
    path.write_bytes(good[:247] + (10**12).to_bytes(8, "little") + good[255:])
    with pytest.raises(InputError, match="1,000,000,000,000 points are past the limit"):
        read_cloud(path)
