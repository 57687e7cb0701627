"""Clouds from tables of numbers whose columns have no names, and from NumPy's `.npy` files."""

from pathlib import Path

import numpy as np

from ipca_ros.basics.limits import check_points
from ipca_ros.cloud import Cloud
from ipca_ros.errors import InputError, decoding
from ipca_ros.io import fields

_MOST_COLUMNS = 16  # position, colour, a normal and a few scalars; an array with more is no list
_FEWEST_NUMBERED = 10  # rows; fewer may count upward by chance


def read_npy(path: Path) -> Cloud:
    """[N, 3 or more], an image of [H, W, 3 or more], [3, N], or an array with named fields."""
    with decoding("a NumPy array of numbers"):
        array = np.lib.format.open_memmap(path, "r")
    if array.dtype.names:
        return fields.to_cloud(array)
    if array.ndim == 2 and len(array) <= _MOST_COLUMNS < array.shape[1]:
        array = array.T
    if array.ndim < 2 or not 3 <= array.shape[-1] <= _MOST_COLUMNS or array.dtype.kind not in "fiu":
        raise InputError(f"the array is {array.dtype} {array.shape}, and must have rows of x, y, z")
    check_points(array.size // array.shape[-1])
    return to_cloud(np.array(array).reshape(-1, array.shape[-1]))


def to_cloud(table: np.ndarray, intensity_first: bool = False) -> Cloud:
    """From [N, 3 or more]: perhaps a running number, then x, y and z, then perhaps a colour.

    `intensity_first` says that of four further columns, the colour is the last three.
    """
    notes = []
    numbered = len(table) >= _FEWEST_NUMBERED and (np.diff(table[:, 0]) == 1).all()
    if numbered and table.shape[1] > 3:
        notes.append(
            "the first column counts the rows, so x, y and z were taken from the next three"
        )
        table = table[:, 1:]
    xyz, rest = table[:, :3], table[:, 3:]
    if intensity_first and rest.shape[1] == 4:
        rest = rest[:, 1:]
    triples = [rest[:, start : start + 3] for start in range(rest.shape[1] - 2)]
    colours = [triple for triple in triples if _may_be_colour(triple)]
    if len(colours) > 1:
        notes.append(
            "no colour was read, since several columns could be it: name them, as x y z r g b"
        )
    return Cloud(xyz, colours[0] if len(colours) == 1 else None, notes=tuple(notes))


def _may_be_colour(values: np.ndarray) -> bool:
    """Whether [N, 3] are whole numbers up to 255, or fractions up to 1 that are no normals."""
    if not ((values >= 0) & (values <= 255)).all():
        return False
    if values.max(initial=0) > 1:
        return bool((values % 1 == 0).all() and (values.max(0) > 1).all())
    return not np.allclose(np.linalg.norm(values, axis=1), 1, atol=0.01)
