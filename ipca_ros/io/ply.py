"""The vertices of PLY files.

No library fits: plyfile is GPL, Open3D is heavy for a robot, and trimesh refuses RTAB-Map's files.
"""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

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
    properties: list[tuple[str, str]] = field(default_factory=list)  # name, numpy type
    has_list: bool = False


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
            case ["property", "list", *_] if elements:
                elements[-1].has_list = True
            case ["property", kind, name, *rest] if elements and kind in _TYPES:
                elements[-1].properties.append((" ".join([name, *rest]), _TYPES[kind]))
            case ["format" | "element" | "property", *_]:
                raise InputError(f"the PLY header has a line that makes no sense: {line[:80]!r}")
    if not encoding:
        raise InputError("the PLY header has no format line")
    return encoding, elements, comments


def decode(data: bytes) -> tuple[np.ndarray, list[str]]:
    """The vertex table, and the header's comments."""
    if not re.match(rb"(\xef\xbb\xbf)?\s*ply\s", data):
        raise InputError("not a PLY file: it does not start with 'ply'")
    end = re.search(rb"[\r\n]\s*end_header[ \t]*(\r?\n|\r|\Z)", data[: 1 << 20])
    if not end:
        raise InputError("the PLY header has no end: the file is cut short or damaged")
    header = data[: end.start()].decode(errors="replace")
    encoding, elements, comments = _parse_header(header.splitlines())
    names = [element.name for element in elements]
    if "vertex" not in names:
        raise InputError("the PLY file has no vertex element")
    *earlier, vertices = elements[: names.index("vertex") + 1]
    if vertices.has_list or any(element.has_list and element.count for element in earlier):
        raise InputError("PLY lists in or before the vertex element are not supported")

    body = memoryview(data)[end.end() :]
    try:
        layout = np.dtype(vertices.properties).newbyteorder(_BYTE_ORDERS[encoding])  # type: ignore[arg-type]
        if encoding == "ascii":
            table = _text_rows(body, layout, sum(e.count for e in earlier), vertices.count)
        else:
            body = body[sum(e.count * np.dtype(e.properties).itemsize for e in earlier) :]
            table = np.frombuffer(
                body, layout, min(vertices.count, len(body) // max(layout.itemsize, 1))
            )
    except ValueError as error:
        raise InputError(f"the PLY vertices cannot be read: {error}") from error
    if len(table) < vertices.count:
        raise InputError(f"the file is cut short: it has {len(table)} of {vertices.count} points")
    return table, comments


def _text_rows(body: memoryview, layout: np.dtype, skip: int, count: int) -> np.ndarray:
    lines = [line for line in bytes(body).splitlines() if line.strip()][skip : skip + count]
    if not lines:
        return np.empty(0, layout)
    return np.loadtxt(io.BytesIO(b"\n".join(lines)), layout, ndmin=1)


def encode(table: np.ndarray, comments: Sequence[str] = ()) -> bytes:
    """A binary little-endian file of a packed structured array."""
    lines = ["ply", "format binary_little_endian 1.0", *(f"comment {text}" for text in comments)]
    lines.append(f"element vertex {len(table)}")
    lines += [
        f"property {_NAMES[table.dtype[name].str[1:]]} {name}" for name in table.dtype.names or ()
    ]
    return "\n".join([*lines, "end_header\n"]).encode() + table.tobytes()
