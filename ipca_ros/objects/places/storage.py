"""A layout as plain arrays, for a saved object map."""

import dataclasses
import json
from collections.abc import Mapping

import numpy as np

from ipca_ros.cloud import Area
from ipca_ros.errors import InputError
from ipca_ros.objects.places.rooms import Division, Sheet
from ipca_ros.objects.places.spaces import SQUARE
from ipca_ros.objects.places.storeys import Storey
from ipca_ros.objects.places.tiles import PATCH, TILE, Frame, Kind, Tile, Tiles

_TALLEST = np.iinfo(np.uint16).max  # centimetres; what is higher over a tile's lowest is not saved


def to_arrays(frame: Frame, tiles: Tiles, division: Division) -> dict[str, np.ndarray]:
    """Every name begins with `layout_`."""
    rows, offsets, kinds = [], [np.zeros((3, 0), np.uint16)], [np.zeros(0, np.uint8)]
    for (x, y), tile in tiles.items():
        base = tile.xyz[2].min()
        tile = tile.subset(tile.xyz[2] - base <= _TALLEST)
        rows.append((x, y, base, len(tile.kind)))
        offsets.append((tile.xyz - [[x * TILE], [y * TILE], [base]]).astype(np.uint16))
        kinds.append(tile.kind)
    sheets, none = division.sheets, np.zeros(0, np.int32)
    rooms = {"next_id": division.next_id, "rooms": list(map(dataclasses.asdict, division.rooms))}
    rectangles = [(*each.storey.corner, *each.storey.heights.shape) for each in sheets]
    ids = np.hstack([none, *(each.ids.ravel() for each in sheets)])
    frames = [np.vstack([each.rotation, each.origin]) for each in (frame, division.frame)]
    return {
        "layout_frames": np.array(frames, np.float64),
        "layout_tiles": np.array(rows, np.int32).reshape(-1, 4),
        "layout_voxels": np.hstack(offsets),
        "layout_kinds": np.hstack(kinds),
        "layout_storeys": np.array(rectangles, np.int32).reshape(-1, 4),
        "layout_heights": np.hstack([none, *(each.storey.heights.ravel() for each in sheets)]),
        "layout_ids": ids.astype(np.min_scalar_type(division.next_id)),
        "layout_rooms": np.frombuffer(json.dumps(rooms).encode(), np.uint8),
    }


def from_arrays(arrays: Mapping[str, np.ndarray]) -> tuple[Frame, Tiles, Division]:
    """The reverse of `to_arrays`. Damage raises an error of any type."""
    frames = _array(arrays, "frames", "f", (2, 4, 3))
    squares = frames[:, :3] @ frames[:, :3].transpose(0, 2, 1)
    _require(np.isfinite(frames).all() and np.allclose(squares, np.eye(3), atol=1e-5), "frames")
    frame, rooms_frame = (Frame(each[:3], each[3]) for each in frames)
    return frame, _tiles(arrays), _division(arrays, rooms_frame)


def _tiles(arrays: Mapping[str, np.ndarray]) -> Tiles:
    rows = _array(arrays, "tiles", "i", (-1, 4)).tolist()
    total = sum(row[3] for row in rows)
    offsets, kinds = (
        _array(arrays, "voxels", "u", (3, total)),
        _array(arrays, "kinds", "u", (total,)),
    )
    _require(all(row[3] > 0 for row in rows), "tiles")
    _require((offsets[:2] < TILE).all() and (offsets[2] <= _TALLEST).all(), "voxels")
    _require((kinds < len(Kind)).all(), "kinds")
    tiles, first = {}, 0
    for x, y, base, count in rows:
        own, first = slice(first, first + count), first + count
        corner = np.array([[x * TILE], [y * TILE], [base]], np.int32)
        tiles[x, y] = Tile(offsets[:, own].astype(np.int32) + corner, kinds[own].astype(np.uint8))
    return tiles


def _division(arrays: Mapping[str, np.ndarray], frame: Frame) -> Division:
    header = json.loads(_array(arrays, "rooms", "u", (-1,)).tobytes())
    rooms = tuple(
        Area(
            int(row["id"]), str(row["kind"]),
            tuple((float(x), float(y), float(z)) for x, y, z in row["outline"]),
            tuple(map(int, row["opens_into"])),
        )
        for row in header["rooms"]
    )  # fmt: skip
    known, next_id = [each.id for each in rooms], int(header["next_id"])
    _require(min(known, default=1) > 0 and max(known, default=0) < next_id, "rooms")

    rectangles, scale = _array(arrays, "storeys", "i", (-1, 4)).tolist(), PATCH // SQUARE
    _require(all(min(row[2:]) > 0 for row in rectangles), "storeys")
    total = sum(width * depth for _, _, width, depth in rectangles)
    heights = _array(arrays, "heights", "i", (total,))
    ids = _array(arrays, "ids", "u", (total * scale**2,)).astype(np.int32)
    _require(np.isin(ids, [0, *known]).all(), "ids")
    sheets = []
    for x, y, width, depth in rectangles:
        own_heights, heights = np.split(heights, [width * depth])
        own_ids, ids = np.split(ids, [width * depth * scale**2])
        storey = Storey({}, np.array([x, y]), own_heights.reshape(width, depth))
        sheets.append(Sheet(storey, own_ids.reshape(width * scale, depth * scale)))
    return Division(frame, tuple(sheets), rooms, next_id)


def _array(
    arrays: Mapping[str, np.ndarray], name: str, kind: str, shape: tuple[int, ...]
) -> np.ndarray:
    """The array, if it has that kind of dtype and that shape, in which -1 is any length."""
    array = arrays[f"layout_{name}"]
    _require(array.dtype.kind == kind and array.ndim == len(shape), name)
    _require(all(wanted in (-1, got) for wanted, got in zip(shape, array.shape, strict=True)), name)
    return array


def _require(sound: bool | np.bool_, name: str) -> None:
    if not sound:
        raise InputError(f"the array layout_{name} is damaged: make the object map again")
