"""Between clouds and tables of named fields, which is what PLY, PCD and PointCloud2 all hold."""

import numpy as np

from ipca_ros.basics.limits import check_points
from ipca_ros.cloud import Cloud
from ipca_ros.errors import InputError

_CHANNELS = (
    ("red", "green", "blue"),
    ("r", "g", "b"),
    ("diffuse_red", "diffuse_green", "diffuse_blue"),
)


def columns(table: np.ndarray) -> dict[str, np.ndarray]:
    """The fields of a structured array that hold one number a point, by their lower-case name."""
    names = table.dtype.names or ()
    return {name.lower(): table[name].reshape(-1) for name in names if not table.dtype[name].shape}


def to_cloud(table: np.ndarray) -> Cloud:
    check_points(table.size)
    fields = columns(table)
    if missing := [axis for axis in "xyz" if axis not in fields]:
        found = ", ".join(fields) or "none"
        raise InputError(f"the cloud has no field {', '.join(missing)} (its fields: {found})")
    return Cloud(np.stack([fields[axis] for axis in "xyz"], 1), _colour(fields))


def _colour(fields: dict[str, np.ndarray]) -> np.ndarray | None:
    for names in _CHANNELS:
        if all(name in fields for name in names):
            return np.stack([fields[name] for name in names], 1)
    packed = fields.get("rgb", fields.get("rgba"))
    if packed is None or packed.itemsize != 4:
        return None
    # Only the bits count: as a float, an opaque colour is often a NaN.
    bits = packed.view(np.dtype(np.uint32).newbyteorder(packed.dtype.byteorder))
    blue, green, red, _ = bits.astype("<u4").view(np.uint8).reshape(-1, 4).T
    return np.stack([red, green, blue], 1)


def pack_colours(rgb: np.ndarray) -> np.ndarray:
    """PCL's [N] float32 `rgb` from [N, 3] uint8."""
    channels = np.zeros((len(rgb), 4), np.uint8)
    channels[:, 2], channels[:, 1], channels[:, 0] = rgb.T
    return channels.view("<f4")[:, 0]


def to_table(cloud: Cloud, packed_colour: bool, **extra: np.ndarray) -> np.ndarray:
    """Position, colour if there is any, then the `extra` [N] arrays, as one structured array.

    Colour is PCL's float `rgb` if `packed_colour`, otherwise PLY's `red green blue`.
    """
    fields = dict(zip("xyz", cloud.xyz.T, strict=True))
    if cloud.rgb is not None and packed_colour:
        fields["rgb"] = pack_colours(cloud.rgb)
    elif cloud.rgb is not None:
        fields |= zip(_CHANNELS[0], cloud.rgb.T, strict=True)
    fields |= extra
    # Messages are read in place by C++ code, so their fields are aligned.
    layout = np.dtype([(name, field.dtype) for name, field in fields.items()], align=packed_colour)
    table = np.zeros(len(cloud), layout)
    for name, field in fields.items():
        table[name] = field
    return table
