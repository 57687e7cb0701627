import struct

import numpy as np
import pytest

from ipca_ros import InputError
from ipca_ros.io.files import read_cloud

# A tree is a dict of children by number. A leaf is its log odds and its colour.
RED, BLUE, FREE = (2.0, (200, 0, 0)), (0.4, (0, 0, 200)), (-2.0, (9, 9, 9))


def below(children, tree):
    for child in reversed(children):
        tree = {child: tree}
    return tree


# Cells beside the origin: one at (-1, -1, -1), one at (1, 0, 0), and a pruned cube from (0, 2, 0).
TREE = {0: below([7] * 15, RED), 7: below([0] * 13, {0: {1: RED, 4: FREE}, 2: BLUE, 4: FREE})}
CELLS = {(-1, -1, -1): RED, (1, 0, 0): RED}
CELLS |= {(x, y, z): BLUE for x in (0, 1) for y in (2, 3) for z in (0, 1)}


def size(tree):
    return 1 + sum(map(size, tree.values())) if isinstance(tree, dict) else 1


def binary_records(tree):
    bits, deeper = 0, b""
    for number, child in sorted(tree.items()):
        if isinstance(child, dict):
            bits += 3 * 4**number
            deeper += binary_records(child)
        else:
            bits += (2 if child[0] > 0 else 1) * 4**number
    return struct.pack("<H", bits) + deeper


def full_records(tree, coloured):
    children, (odds, rgb) = (tree, RED) if isinstance(tree, dict) else ({}, tree)
    own = struct.pack("<f", odds) + (bytes(rgb) if coloured else b"")
    own += bytes([sum(2**number for number in children)])
    return own + b"".join(full_records(children[number], coloured) for number in sorted(children))


def write(path, tree, kind="OcTree"):
    binary = path.suffix.lower() == ".bt"
    title = "# Octomap OcTree binary file" if binary else "# Octomap OcTree file"
    header = f"{title}\n# a comment\n#\nid {kind}\nsize {size(tree)}\nres 0.05\ndata\n"
    body = binary_records(tree) if binary else full_records(tree, kind == "ColorOcTree")
    path.write_bytes(header.encode() + body)
    return path


@pytest.mark.parametrize("name", ["map.bt", "MAP.OT"])
@pytest.mark.parametrize("kind", ["OcTree", "OcTreeStamped", "ColorOcTree"])
def test_occupied_leaves_become_the_centres_of_the_finest_cells(tmp_path, name, kind):
    cloud = read_cloud(write(tmp_path / name, TREE, kind))
    cells = np.floor(cloud.xyz / 0.05)
    np.testing.assert_allclose(cloud.xyz, (cells + 0.5) * 0.05, atol=1e-6)
    assert sorted(map(tuple, cells)) == sorted(CELLS)
    if (name, kind) == ("MAP.OT", "ColorOcTree"):
        assert [tuple(rgb) for rgb in cloud.rgb] == [CELLS[tuple(cell)][1] for cell in cells]
    else:
        assert cloud.rgb is None


@pytest.mark.parametrize("name", ["map.bt", "map.ot"])
def test_a_bad_tree_is_refused_with_its_cause(tmp_path, name):
    path = tmp_path / name
    for tree, cause in (({3: RED}, "past the limit"), (below([0] * 17, RED), "levels deep")):
        with pytest.raises(InputError, match=cause):
            read_cloud(write(path, tree))
    good = write(path, TREE).read_bytes()
    for data, cause in (
        (good[:-3], "cut short"),
        (good[:40], "no whole header"),
        (good.replace(b"size ", b"size 1"), "its header says"),
        (good.replace(b"res ", b"res -"), "resolution"),
    ):
        path.write_bytes(data)
        with pytest.raises(InputError, match=cause):
            read_cloud(path)


def test_a_tree_of_free_space_is_an_empty_cloud(tmp_path):
    assert len(read_cloud(write(tmp_path / "map.bt", {0: FREE}))) == 0
