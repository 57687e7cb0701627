import numpy as np
import pytest

from ipca_ros import InputError
from ipca_ros.io.files import read_cloud

RNG = np.random.default_rng(0)
XYZ, RGB = RNG.normal(size=(40, 3)).astype("f4"), RNG.integers(256, size=(40, 3), dtype="u1")
NORMALS = np.abs(XYZ) / np.linalg.norm(XYZ, axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("array", "coloured"),
    [
        (XYZ, False),
        (XYZ.T, False),
        (XYZ.reshape(5, 8, 3).astype(">f8"), False),
        (np.c_[XYZ, RGB[:, 0]], False),
        (np.c_[XYZ, NORMALS], False),
        (np.c_[XYZ, RGB], True),
        (np.c_[XYZ, RGB / 255], True),
        (np.rec.fromarrays([*RGB.T, *XYZ.T], names=list("rgbXYZ")), True),
    ],
)
def test_an_array_of_any_usual_layout_gives_its_points(tmp_path, array, coloured):
    np.save(tmp_path / "map.npy", array)
    cloud = read_cloud(tmp_path / "map.npy")
    assert (cloud.xyz == XYZ).all()
    assert (cloud.rgb == RGB).all() if coloured else cloud.rgb is None


@pytest.mark.parametrize(
    ("array", "cause"),
    [(np.zeros((48, 64)), "rows of x, y, z"), (np.array([{}]), "not a NumPy array of numbers")],
)
def test_a_depth_image_and_a_pickle_are_refused(tmp_path, array, cause):
    np.save(tmp_path / "map.npy", array)
    with pytest.raises(InputError, match=cause):
        read_cloud(tmp_path / "map.npy")
