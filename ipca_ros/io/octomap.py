"""OctoMap's `.bt` and `.ot` files, as the centres of their occupied cells.

Both are a text header and then an octree in depth-first order. A `.bt` file has a record for each
inner node, with two bits for each child. An `.ot` file has a record for each node, with its log
odds, its colour in a ColorOcTree, and one bit for each child.

A node is named here by its route: a 1 bit for the root, and then three bits for each step down.
Those three are the child's number, in which 1, 2 and 4 stand for the upper half in x, y and z.
"""

import re
from pathlib import Path

import numpy as np

from ipca_ros.basics.limits import MAX_POINTS
from ipca_ros.cloud import Cloud
from ipca_ros.errors import InputError, decoding

_DEPTH = 16  # steps from the root to the finest cells, in every OctoMap
_BINARY, _FULL = b"# Octomap OcTree binary file", b"# Octomap OcTree file"
_OCCUPIED, _INNER = 0b10, 0b11  # a child's two bits in a .bt file
_PLAIN = np.dtype([("log_odds", "<f4"), ("children", "u1")])
_COLOURED = np.dtype([("log_odds", "<f4"), ("rgb", "u1", 3), ("children", "u1")])
# An OcTreeStamped does not save its stamps, and "1" is the old name of an OcTree.
_RECORDS = {"OcTree": _PLAIN, "OcTreeStamped": _PLAIN, "1": _PLAIN, "ColorOcTree": _COLOURED}
# The children that each mask of eight bits names, last first, as a stack wants them.
_CHILDREN = [[child for child in range(7, -1, -1) if mask >> child & 1] for mask in range(256)]


def read(path: Path) -> Cloud:
    """The header, and not the suffix, tells the two kinds apart."""
    data = path.read_bytes()
    end = re.search(rb"^data[^\n]*\n", data, re.MULTILINE)
    if not data.startswith((_BINARY, _FULL)) or not end:
        raise InputError(
            "not an OctoMap file, or cut short: it has no whole header. OctoMap's convert_octree "
            "renews a file of the oldest kind, which has none"
        )
    with decoding("an OctoMap file"):
        header = dict(re.findall(r"^(\w+)[ \t]+(\S+)", data[: end.start()].decode(), re.MULTILINE))
        kind, nodes, resolution = header["id"], int(header["size"]), float(header["res"])
    if not 0 < resolution < np.inf:
        raise InputError(f"the OctoMap's resolution is {resolution}, and must be above 0")
    if not nodes:
        return Cloud(np.empty((0, 3), np.float32))
    body = memoryview(data)[end.end() :]
    if data.startswith(_BINARY):
        routes, rgb = _binary_leaves(body, nodes), None
    else:
        routes, rgb = _full_leaves(body, nodes, kind)
    cells, leaves = _finest_cells(routes)
    xyz = (cells + np.float32(0.5 - 2 ** (_DEPTH - 1))) * np.float32(resolution)
    return Cloud(xyz, None if rgb is None else rgb[leaves])


def _binary_leaves(body: memoryview, nodes: int) -> np.ndarray:
    """[L] routes of the occupied leaves of a .bt file."""
    records = np.frombuffer(body, "<u2", len(body) // 2)
    states = (records[:, None] >> np.arange(0, 16, 2, dtype=np.uint16)) & 0b11  # [R, 8]
    routes = _routes(np.packbits(states == _INNER, axis=1, bitorder="little")[:, 0])
    states = states[: len(routes)]
    _check_size(1 + int(np.count_nonzero(states)), nodes)
    parents, children = np.nonzero(states == _OCCUPIED)
    return 8 * routes[parents] + children


def _full_leaves(body: memoryview, nodes: int, kind: str) -> tuple[np.ndarray, np.ndarray | None]:
    """[L] routes of the occupied leaves of an .ot file, and their [L, 3] colours if it has any."""
    if kind not in _RECORDS:
        raise InputError(f"the OctoMap is a {kind}: only OcTree and ColorOcTree can be read")
    layout = _RECORDS[kind]
    records = np.frombuffer(body, layout, len(body) // layout.itemsize)
    routes = _routes(records["children"])
    records = records[: len(routes)]
    _check_size(len(routes), nodes)
    # A file does not store its threshold. OctoMap's default is a probability of one half.
    occupied = (records["children"] == 0) & (records["log_odds"] >= 0)
    return routes[occupied], records["rgb"][occupied] if layout == _COLOURED else None


def _routes(masks: np.ndarray) -> np.ndarray:
    """[R] routes of the tree's records, from masks of the children that have records too."""
    routes, waiting = [], [1]
    too_deep = 8 ** (_DEPTH + 1)
    for mask in masks.tolist():
        route = waiting.pop()
        if route >= too_deep:
            raise InputError(f"the OctoMap is damaged: its tree is over {_DEPTH} levels deep")
        routes.append(route)
        for child in _CHILDREN[mask]:
            waiting.append(8 * route + child)
        if not waiting:
            return np.array(routes, np.int64)
    raise InputError("the OctoMap is cut short: its tree does not end")


def _check_size(found: int, promised: int) -> None:
    if found != promised:
        raise InputError(
            f"the OctoMap is damaged: it has {found} nodes, and its header says {promised}"
        )


def _finest_cells(routes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[N, 3] float32 indices of the cells that [L] leaves fill, and [N] the leaf of each.

    A leaf above the deepest level was pruned: it stands for a whole cube of like cells.
    """
    depths = np.searchsorted(8 ** np.arange(1, _DEPTH + 2), routes, "right")
    if depths.max(initial=0) > _DEPTH:
        raise InputError(f"the OctoMap is damaged: its tree is over {_DEPTH} levels deep")
    sides = 2 ** (_DEPTH - depths)
    if (count := (sides.astype(float) ** 3).sum()) > MAX_POINTS:
        raise InputError(
            f"the OctoMap has {count:,.0f} occupied cells, which is past the limit of "
            f"{MAX_POINTS:,}: cut it into smaller maps"
        )
    first_cells = routes * sides**3  # the route that goes on to each leaf's lowest corner
    corners = np.zeros((len(routes), 3), np.float32)
    for level in range(_DEPTH):
        child = first_cells[:, None] >> (3 * level)
        corners += ((child >> np.arange(3)) & 1) << level

    cells, leaves = [np.empty((0, 3), np.float32)], [np.empty(0, np.int64)]
    for side in np.unique(sides):
        rows = np.flatnonzero(sides == side)
        cube = np.indices((side, side, side), np.float32).reshape(3, -1).T
        cells.append((corners[rows, None] + cube).reshape(-1, 3))
        leaves.append(rows.repeat(len(cube)))
    return np.vstack(cells), np.concatenate(leaves)
