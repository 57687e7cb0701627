import numpy as np
import pytest
from pypcd4 import Encoding, PointCloud

from ipca_ros import Cloud, InputError
from ipca_ros.io import fields, ply
from ipca_ros.io.files import read_cloud

XYZ = np.array([[1.5, -2, 3], [0.25, 5, -6]], np.float32)
RGB = np.array([[200, 100, 50], [0, 10, 255]], np.uint8)
TABLE = fields.to_table(Cloud(XYZ, RGB), packed_colour=False)
BINARY = ply.encode(TABLE)
HEADER = BINARY[: -TABLE.nbytes]
TEXT = (
    HEADER.replace(b"binary_little_endian", b"ascii") + b"1.5 -2 3 200 100 50\n.25 5 -6 0 10 255\n"
)
PCD = b"# .PCD v0.7\nVERSION 0.7\nFIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F F\nCOUNT 1 1 1 1\n"
PCD += b"WIDTH 2\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS 2\nDATA "
PACKED = fields.to_table(Cloud(XYZ, RGB), packed_colour=True)
TEXT_PCD = PCD + b"ascii\n1.5 -2 3 4291322930\n.25 5 -6 4278192895\n"
CAMERA = b"element camera 1\nproperty float view_px\n"

GOOD = {
    "binary.ply": BINARY,
    "text.ply": TEXT,
    "mein Büro.PLY": TEXT.replace(b"\n", b"\r\n"),
    "crlf header.ply": HEADER.replace(b"\n", b"\r\n") + TABLE.tobytes(),
    "tabs and blank lines.ply": b"\xef\xbb\xbf"
    + TEXT.replace(b"50\n", b"50 \n\n").replace(b"3 ", b"3\t"),
    "big-endian.ply": HEADER.replace(b"little", b"big") + TABLE.byteswap().tobytes(),
    "rtabmap.ply": BINARY.replace(b"end_header", b"element face 0\n" + CAMERA + b"end_header")
    + bytes(4),
    "camera first.ply": HEADER.replace(b"element", CAMERA + b"element")
    + bytes(4)
    + TABLE.tobytes(),
    "float colour.ply": ply.encode(
        np.rec.fromarrays([*XYZ.T, *(RGB.T / 255)], names=TABLE.dtype.names)
    ),
    "binary.pcd": PCD + b"binary\n" + PACKED.tobytes(),
    "colour as PCL prints it.pcd": TEXT_PCD,
    "colour as floats.pcd": PCD
    + b"ascii\n"
    + "".join("{} {} {} {:.9g}\n".format(*p) for p in PACKED.tolist()).encode(),
    "crlf.pcd": TEXT_PCD.replace(b"\n", b" \r\n"),
}
BAD = {
    "empty.ply": (b"", "is empty"),
    "page.ply": (b"<html>", "not a PLY file"),
    "short.ply": (BINARY[:-1], "1 of 2 points"),
    "short text.ply": (TEXT[:-8], "cannot be read"),
    "half a header.ply": (HEADER[:60], "no end"),
    "boastful.ply": (BINARY.replace(b"vertex 2", b"vertex 1000000000000"), "2 of 1000000000000"),
    "no z.ply": (BINARY.replace(b"float z", b"float w"), "no field z"),
    "short.pcd": (PCD + b"binary\n" + bytes(20), "cannot hold its 2 points"),
    "short text.pcd": (PCD + b"ascii\n1 2 3 4\n", "has 1 points"),
    "boastful.pcd": (
        PCD.replace(b"S 2", b"S 1000000000000") + b"binary_compressed\n" + bytes(9),
        "cannot hold",
    ),
    "no x.pcd": (TEXT_PCD.replace(b"S x", b"S intensity"), "no field x"),
    "map.dwg": (b"1 2 3", "only these can be read: .ply, .pcd"),
}


@pytest.mark.parametrize("name", GOOD)
def test_files_as_tools_save_them_give_the_same_cloud(tmp_path, name):
    (tmp_path / name).write_bytes(GOOD[name])
    cloud = read_cloud(tmp_path / name)
    assert (cloud.xyz.tolist(), cloud.rgb.tolist()) == (XYZ.tolist(), RGB.tolist())


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_is_named_with_its_cause(tmp_path, name):
    data, cause = BAD[name]
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read_cloud(tmp_path / name)


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::UserWarning")
def test_random_damage_is_read_or_refused_but_never_crashes(tmp_path):
    squeezed = tmp_path / "squeezed.pcd"
    PointCloud.from_xyz_points(XYZ.repeat(50, 0)).save(squeezed, Encoding.BINARY_COMPRESSED)
    rng, refused = np.random.default_rng(0), 0
    for name, good in [*GOOD.items(), (squeezed.name, squeezed.read_bytes())] * 60:
        data = bytearray(good[: len(good) - rng.choice([0, 0, rng.integers(len(good))])])
        data[rng.integers(len(data))] = rng.choice([rng.integers(256), *b" \n09-"])
        (tmp_path / name).write_bytes(data)
        try:
            assert read_cloud(tmp_path / name).xyz.shape[1] == 3
        except InputError:
            refused += 1
    assert refused > 300


@pytest.mark.parametrize(
    ("name", "points", "finite", "coloured"),
    [
        ("office.ply", 87951, 87951, False),
        ("pcl_room_scan1.pcd", 112586, 112586, False),
        ("pcl_office1.pcd", 307200, 254456, True),
        ("pcl_kinect_milk_rgba.pcd", 307200, 241407, True),
        ("pcl_colored_cloud_ascii.pcd", 1000, 1000, True),
        ("nebula_hesai_qt64.pcd", 65354, 65354, False),
        ("ouster_pf6.las", 2440, 2440, False),
        ("laspy_autzen_trim.laz", 110000, 110000, True),
        ("e57_tiny_rgb.e57", 2090, 2090, True),
        ("moveit_rgbd_ros1.bag", 307200, 233301, True),
        ("cloudini_pointcloud2_cdr.bin", 64000, 64000, False),
    ],
)
def test_real_files_open(scans, name, points, finite, coloured):
    cloud = read_cloud(scans / name)
    assert (len(cloud), np.isfinite(cloud.xyz).all(1).sum()) == (points, finite)
    assert (cloud.rgb is not None and cloud.rgb.std() > 10) == coloured


@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian", "binary_big_endian"])
def test_polygons_of_mixed_sizes_become_triangles(tmp_path, encoding):
    polygons, order = (
        [[0, 1, 2], [2, 3, 4], [0, 1, 3, 4], [4, 1, 2]],
        ">" if "big" in encoding else "<",
    )
    header = f"ply\nformat {encoding} 1.0\nelement vertex 5\n"
    header += "".join(f"property uchar {axis}\n" for axis in "xyz")
    header += (
        "element face 4\nproperty list uchar int vertex_indices\nproperty uchar flag\nend_header\n"
    )
    if encoding == "ascii":
        rows = [[1, 2, 3]] * 5 + [[len(each), *each, 9] for each in polygons]
        body = "".join(" ".join(map(str, row)) + "\n" for row in rows).encode()
    else:
        body = bytes(15) + b"".join(
            bytes([len(p)]) + np.array(p, order + "i4").tobytes() + b"9" for p in polygons
        )
    path = tmp_path / "mesh.ply"
    path.write_bytes(header.encode() + body)
    assert sorted(read_cloud(path).faces.tolist()) == [
        [0, 1, 2],
        [0, 1, 3],
        [0, 3, 4],
        [2, 3, 4],
        [4, 1, 2],
    ]
    path.write_bytes(header.encode() + body[:-5])
    with pytest.raises(InputError, match="face"):
        read_cloud(path)


@pytest.mark.parametrize(("name", "header"), [("big.ply", HEADER), ("big.pcd", PCD + b"binary\n")])
def test_a_file_past_the_limit_is_refused_unread(tmp_path, name, header):
    with (tmp_path / name).open("wb") as file:
        file.write(header.replace(b"vertex 2", b"vertex 300000000").replace(b"S 2", b"S 300000000"))
        file.truncate(5 << 30)  # sparse
    with pytest.raises(InputError, match="300,000,000 points are past the limit"):
        read_cloud(tmp_path / name)
