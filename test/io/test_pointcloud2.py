from types import SimpleNamespace

import numpy as np
import pytest

from ipca_ros import InputError
from ipca_ros.io.pointcloud2 import decode, describe_fields


def message(table, height=1, padding=0, big_endian=False, **changes):
    rows = table.view(np.uint8).reshape(height, -1)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=0xAB)
    attributes = {
        "height": height,
        "width": len(table) // height,
        "fields": [SimpleNamespace(**field) for field in describe_fields(table)],
        "is_bigendian": big_endian,
        "point_step": table.itemsize,
        "row_step": rows.shape[1],
        "data": rows.tobytes(),
    }
    return SimpleNamespace(**attributes | changes)


@pytest.mark.parametrize("seed", range(40))
def test_any_layout_gives_the_points_that_were_packed(seed):
    rng = np.random.default_rng(seed)
    order, real, colour = (
        rng.choice(["<", ">"]),
        rng.choice(["f4", "f8"]),
        rng.choice(["rgb", "rgba"]),
    )
    kinds = {
        "x": real,
        "y": real,
        "z": real,
        colour: rng.choice(["f4", "u4"]),
        "ring": "u2",
        "t": "f8",
    }
    offsets, end = {}, 0
    for name in rng.permutation(list(kinds)):
        offsets[name] = end + rng.integers(4)
        end = offsets[name] + int(kinds[name][1])
    layout = {"names": list(map(str, kinds)), "formats": [order + kind for kind in kinds.values()]}
    layout = np.dtype(
        layout | {"offsets": [offsets[name] for name in kinds], "itemsize": end + rng.integers(9)}
    )
    table = np.frombuffer(bytearray(rng.bytes(12 * layout.itemsize)), layout)  # junk in the padding
    xyz = rng.normal(size=(12, 3)).astype(real)
    table["x"], table["y"], table["z"] = xyz.T
    table[colour].view(order + "u4")[:] = 0xFFC86432  # a NaN, as a float

    cloud = decode(message(table, rng.choice([1, 3, 12]), rng.choice([0, 5]), order == ">"))
    assert cloud.xyz.dtype == xyz.dtype and (cloud.xyz == xyz).all()
    assert cloud.rgb.tolist() == [[200, 100, 50]] * 12


POINTS = np.arange(36, dtype="f4").view([(axis, "f4") for axis in "xyz"])


@pytest.mark.parametrize("row_step", [0, POINTS.nbytes])
def test_a_wrong_row_step_is_forgiven_where_the_length_leaves_no_doubt(row_step):
    assert decode(message(POINTS, 4, row_step=row_step)).xyz.ravel().tolist() == list(range(36))


def test_a_blank_message_is_an_empty_cloud():
    assert len(decode(message(POINTS, width=0, fields=[], data=b"", point_step=0))) == 0


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"data": bytes(100)}, "has 100 bytes"),
        ({"width": 2**32 - 1}, "has 144 bytes"),
        ({"fields": message(POINTS).fields[:2]}, "no field z"),
        ({"fields": []}, "no field x, y, z"),
        ({"point_step": 8}, "z ends beyond the point_step"),
    ],
)
def test_a_damaged_message_is_refused_with_its_cause(changes, cause):
    with pytest.raises(InputError, match=cause):
        decode(message(POINTS, **changes))


def test_a_field_of_several_numbers_and_unknown_types_are_passed_over():
    table = np.zeros(12, [("normal", "f4", 3), *POINTS.dtype.descr])
    table[["x", "y", "z"]] = POINTS
    listed = [
        SimpleNamespace(name=n, offset=12 + 4 * i, datatype=7, count=1) for i, n in enumerate("xyz")
    ]
    listed += [SimpleNamespace(name="normal", offset=0, datatype=7, count=3)]
    listed += [SimpleNamespace(name="tag", offset=0, datatype=99, count=1)]
    given = message(POINTS, fields=listed[::-1], point_step=24, row_step=288, data=table.tobytes())
    assert decode(given).xyz.ravel().tolist() == list(range(36))


def test_random_damage_is_decoded_or_refused_but_never_crashes():
    rng, refused = np.random.default_rng(0), 0
    for _ in range(3000):
        damaged = message(POINTS, rng.choice([1, 4]), rng.choice([0, 4]))
        for _ in range(rng.integers(1, 4)):
            target = rng.choice([damaged, *damaged.fields])
            name = rng.choice([k for k, v in vars(target).items() if not isinstance(v, list)])
            numbers = [0, 1, 2, 3, 7, 8, 13, 255, 2**31, 2**32 - 1]
            values = {"data": [b"", bytes(50), bytes(999)], "name": ["", "x", "X", "rgb", "é"]}
            choices = values.get(name, numbers)
            setattr(target, name, choices[rng.integers(len(choices))])
        try:
            assert len(decode(damaged)) == damaged.height * damaged.width
        except InputError:
            refused += 1
    assert 1000 < refused < 2900


@pytest.mark.parametrize("points", [2, 12])
@pytest.mark.parametrize("step", [12, 32])
def test_counts_that_are_the_number_of_points_are_forgiven(points, step):
    table = np.zeros(points, {"names": list("xyz"), "formats": ["f4"] * 3, "itemsize": step})
    table[:] = POINTS[:points]
    given = message(table)
    for field in given.fields:
        field.count = points
    assert decode(given).xyz.ravel().tolist() == list(range(3 * points))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["<f4", ">f4", "<f8"])
@pytest.mark.parametrize("lattice", [False, True])
def test_a_wrong_byte_order_names_its_flag(kind, lattice):
    xyz = np.random.default_rng(0).uniform(-5, 5, (3000, 3))
    xyz = (np.floor(xyz * 20) + 0.5) / 20 if lattice else xyz
    xyz[::2] = np.nan
    table = xyz.astype(kind).view([(axis, kind) for axis in "xyz"]).ravel()
    big = kind.startswith(">")
    assert len(decode(message(table, big_endian=big))) == 3000
    with pytest.raises(InputError, match=f"is_bigendian is {str(not big).lower()}"):
        decode(message(table, big_endian=not big))
