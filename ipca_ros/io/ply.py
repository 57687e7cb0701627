"""The vertices and faces of PLY files.

No library fits: plyfile is GPL, Open3D is heavy for a robot, and trimesh refuses RTAB-Map's files.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from ipca_ros.basics.limits import check_points
from ipca_ros.errors import InputError

_NAMES = {
    "i1": "char", "u1": "uchar", "i2": "short", "u2": "ushort",
    "i4": "int", "u4": "uint", "f4": "float", "f8": "double",
}  # fmt: skip
_TYPES = {name: code for code, name in _NAMES.items()}
_TYPES |= {np.dtype(code).name: code for code in (*_NAMES, "i8", "u8")}
_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}


@dataclass
class _Element:
    name: str
    count: int
    # Name, numpy type, and for a list the type of its length.
    properties: list[tuple[str, str, str]] = field(default_factory=list)

    def layout(self, order: str, lengths: Sequence[int] = ()) -> np.dtype:
        """The layout of a row whose lists have these lengths."""
        sizes = iter(lengths)
        columns: list[tuple[Any, ...]] = []
        for name, kind, counter in self.properties:
            if counter:
                columns += [
                    (f"{name} length", order + counter),
                    (name, order + kind, (next(sizes),)),
                ]
            else:
                columns.append((name, order + kind))
        return np.dtype(columns)

    @property
    def lists(self) -> list[str]:
        return [name for name, _, counter in self.properties if counter]


@dataclass(frozen=True, eq=False)
class Ply:
    vertices: np.ndarray  # structured
    faces: np.ndarray | None  # [F, 3] rows of the vertices
    comments: list[str]


def _parse_header(lines: list[str]) -> tuple[str, list[_Element], list[str]]:
    encoding = ""
    elements: list[_Element] = []
    comments = []
    for line in lines:
        match line.split():
            case ["format", encoding, _] if encoding in _BYTE_ORDERS:
                pass
            case ["comment", *_]:
                comments.append(line.strip()[len("comment ") :])
            case ["element", name, count] if count.isdecimal():
                elements.append(_Element(name, int(count)))
            case ["property", "list", counter, kind, name] if (
                elements and {counter, kind} <= _TYPES.keys()
            ):
                elements[-1].properties.append((name, _TYPES[kind], _TYPES[counter]))
            case ["property", kind, name, *rest] if elements and kind in _TYPES:
                elements[-1].properties.append((" ".join([name, *rest]), _TYPES[kind], ""))
            case ["format" | "element" | "property", *_]:
                raise InputError(f"the PLY header has a line that makes no sense: {line[:80]!r}")
    if not encoding:
        raise InputError("the PLY header has no format line")
    return encoding, elements, comments


class _Body:
    """Reads elements in turn, each as tables of rows whose lists have equal lengths."""

    def __init__(self, data: memoryview, encoding: str) -> None:
        self._order, self._data = _BYTE_ORDERS[encoding], data
        self._lines = filter(bytes.strip, bytes(data).splitlines()) if encoding == "ascii" else None

    def read(self, element: _Element) -> list[np.ndarray]:
        try:
            tables = (
                self._binary(element) if self._lines is None else self._text(element, self._lines)
            )
        except (ValueError, IndexError, OverflowError) as error:
            raise InputError(f"the PLY element {element.name} cannot be read: {error}") from error
        if (found := sum(map(len, tables))) < element.count:
            things = "points" if element.name == "vertex" else f"{element.name} rows"
            raise InputError(f"the file is cut short: it has {found} of {element.count} {things}")
        return tables

    def _text(self, element: _Element, lines: Iterator[bytes]) -> list[np.ndarray]:
        rows: dict[tuple[int, ...], list[bytes]] = defaultdict(list)
        if not element.lists:
            rows[()] = list(islice(lines, element.count))
        for line in islice(lines, element.count if element.lists else 0):
            words, place, lengths = line.split(), 0, []
            for _, _, counter in element.properties:
                if counter:
                    lengths.append(min(int(words[place]), len(words)))
                place += 1 + (lengths[-1] if counter else 0)
            rows[tuple(lengths)].append(line)
        return [
            np.loadtxt(like, element.layout("=", lengths), ndmin=1)
            for lengths, like in rows.items()
            if like
        ]

    def _binary(self, element: _Element) -> list[np.ndarray]:
        tables, left, run = [], element.count, element.count
        while left and len(self._data):
            place, lengths = 0, []
            for _, kind, counter in element.properties:
                if counter:
                    lengths.append(
                        int(np.frombuffer(self._data, self._order + counter, 1, place)[0])
                    )
                place += int(counter[1]) + lengths[-1] * int(kind[1]) if counter else int(kind[1])
            layout = element.layout(self._order, lengths)
            table = np.frombuffer(
                self._data, layout, min(left, run, len(self._data) // max(place, 1))
            )
            for name, length in zip(element.lists, lengths, strict=True):
                table = table[: np.append(table[f"{name} length"] != length, True).argmax()]
            if not len(table):
                break
            tables.append(table)
            # Where triangles and quads alternate, a short look ahead keeps the time linear.
            self._data, left, run = self._data[table.nbytes :], left - len(table), 16 * len(table)
        return tables


def decode(data: bytes) -> Ply:
    if not re.match(rb"(\xef\xbb\xbf)?\s*ply\s", data):
        raise InputError("not a PLY file: it does not start with 'ply'")
    end = re.search(rb"[\r\n]\s*end_header[ \t]*(\r?\n|\r|\Z)", data[: 1 << 20])
    if not end:
        raise InputError("the PLY header has no end: the file is cut short or damaged")
    encoding, elements, comments = _parse_header(
        data[: end.start()].decode(errors="replace").splitlines()
    )
    named = {element.name: element for element in elements}
    if "vertex" not in named or named["vertex"].lists:
        raise InputError("the PLY file has no vertex element of plain numbers")
    if named["vertex"].count <= len(data):  # otherwise it is cut short, which is the better reason
        check_points(named["vertex"].count)
    while elements[-1].name not in ("vertex", "face"):
        elements.pop()
    body = _Body(memoryview(data)[end.end() :], encoding)
    tables = {element.name: body.read(element) for element in elements}

    triangles = [
        table[name][:, [0, corner - 1, corner]]
        for table in tables.get("face", [])
        for name in {"vertex_indices", "vertex_index"}.intersection(named["face"].lists)
        for corner in range(2, table[name].shape[1])
    ]
    blank = np.empty(0, [(axis, "f4") for axis in "xyz"])
    vertices = tables["vertex"][0] if tables["vertex"] else blank
    return Ply(vertices, np.concatenate(triangles) if triangles else None, comments)


def encode(table: np.ndarray, comments: Sequence[str] = ()) -> bytes:
    """A binary little-endian file of a packed structured array."""
    lines = ["ply", "format binary_little_endian 1.0", *(f"comment {text}" for text in comments)]
    lines.append(f"element vertex {len(table)}")
    lines += [
        f"property {_NAMES[table.dtype[name].str[1:]]} {name}" for name in table.dtype.names or ()
    ]
    return "\n".join([*lines, "end_header\n"]).encode() + table.view(np.uint8).data
