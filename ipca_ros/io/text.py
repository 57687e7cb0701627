"""Lists of points as text: `.xyz`, `.pts`, `.csv` and the like, with or without headings."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from ipca_ros.basics.limits import MAX_POINTS, check_points
from ipca_ros.cloud import Cloud
from ipca_ros.config import UNITS
from ipca_ros.errors import InputError
from ipca_ros.io import columns, fields

_HEAD = 200  # lines, from which the layout is told
_DELIMITERS = (";", "|", "\t", ",", None)  # None is any run of spaces and tabs
_COMMENTS = ("#", "//")
_SWAPPED_MARKS = str.maketrans(",.", ".,")  # a point among decimal commas then fails as a number
_NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|nan|inf)", re.IGNORECASE)
_HEADING = re.compile(r"(?P<name>.*?)(?:[ _]*[(\[_ ](?P<unit>m|mm|cm|ft|in)[)\]]?)?")
# What surveyors, ParaView and CloudCompare call the columns.
_ALIASES = {
    "easting": "x", "northing": "y", "elevation": "z",
    "points:0": "x", "points:1": "y", "points:2": "z",
    "red": "r", "green": "g", "blue": "b", "rf": "r", "gf": "g", "bf": "b",
}  # fmt: skip


def read(path: Path) -> Cloud:
    with path.open("rb") as start:
        encoding = json.detect_encoding(start.read(4))
    # Numbers are ASCII in any code page, so a title in another one does no harm.
    with path.open(encoding=encoding, errors="replace") as file:
        head = list(islice(file, _HEAD))
        first, delimiter = _first_row(head)
        width = len(_cells(head[first], delimiter))
        while first and _is_spoilt_point(head[first - 1], delimiter, width):
            first -= 1
        names, unit = _headings(head[:first], delimiter)
        used = [name for name in "xyzrgb" if name in names]
        numeric = [names.index(name) for name in used] or _filled_columns(head[first:], delimiter)
        if names and len(names) < width:
            raise InputError(
                f"line {first + 1} has {width} values under {len(names)} headings. If its decimal "
                "mark is a comma, separate the values by semicolons"
            )
        mark = re.search(r"([.,])\d", "".join(head[first:]))
        decimal_comma = delimiter != "," and mark is not None and mark[1] == ","
        rows = _Rows(
            chain(head[first:], file), first, delimiter, decimal_comma, max(width, len(names))
        )
        table = rows.numbers(numeric)
    check_points(len(table))
    counts = [int(line) for line in head[:first] if line.strip().isdecimal()] + rows.counts
    is_pts = path.suffix.lower() == ".pts"
    if is_pts and len(table) < sum(counts):
        raise InputError(f"the file is cut short: it has {len(table)} of {sum(counts)} points")
    if not used:
        return columns.to_cloud(table, intensity_first=is_pts)
    cloud = fields.to_cloud(np.rec.fromarrays(table.T, names=used))  # type: ignore[call-overload]
    return replace(cloud, metres_per_unit=unit)


def _cells(line: str, delimiter: str | None) -> list[str]:
    """Without the empty ones at the end, which spreadsheets add."""
    cells = next(csv.reader([line], delimiter=delimiter)) if delimiter else line.split()
    cells = [cell.strip().strip('"') for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _numeric_columns(line: str, delimiter: str | None) -> list[int]:
    cells = _cells(line, delimiter)
    return [column for column, cell in enumerate(cells) if _NUMBER.fullmatch(cell)]


def _filled_columns(lines: list[str], delimiter: str | None) -> list[int]:
    """Those that hold a number in any point's line, so that one bad value shifts no column."""
    points = [line for line in lines if not line.lstrip().startswith(_COMMENTS)]
    return sorted({column for line in points for column in _numeric_columns(line, delimiter)})


def _is_spoilt_point(line: str, delimiter: str | None, width: int) -> bool:
    """A point with one bad value, such as a spreadsheet's #N/A, is no title and no comment."""
    cells = _cells(line, delimiter)
    if len(cells) != width or cells[0] in _COMMENTS:
        return False
    return len(_numeric_columns(line, delimiter)) == width - 1


def _first_row(lines: list[str]) -> tuple[int, str | None]:
    """The index of the first line that is mostly numbers, and its delimiter."""
    for index, line in enumerate(lines):
        if line.lstrip().startswith(_COMMENTS) or "\0" in line:
            continue
        if len(line) > csv.field_size_limit():
            break
        found = {each: len(_numeric_columns(line, each)) for each in _DELIMITERS}
        best = max(found, key=found.__getitem__)
        if found[best] >= 3 and 2 * found[best] >= len(_cells(line, best)):
            return index, best
        if found[best] == len(_cells(line, best)) == 2:
            raise InputError(f"line {index + 1} has two numbers, and a point needs x, y and z")
    raise InputError(f"not a list of points: none of its first {_HEAD} lines has x, y and z")


def _headings(lines: list[str], delimiter: str | None) -> tuple[list[str], float | None]:
    """The columns' names if a line has x, y and z; and metres a unit if it has `x (mm)`, say."""
    for line in reversed(lines):
        plain = line.replace("\0", "").lstrip("#/ ").lower()
        for cells in (_cells(plain, delimiter), re.split(r"[,;\s]+(?![\s(\[])", plain.strip())):
            parts = [found for cell in cells if (found := _HEADING.fullmatch(cell))]
            names = [_ALIASES.get(each["name"], each["name"]) for each in parts]
            if set("xyz") <= set(names):
                units = {parts[names.index(axis)]["unit"] for axis in "xyz"} - {None}
                if len(units) > 1:
                    raise InputError(f"x, y and z have different units: {', '.join(sorted(units))}")
                return names, UNITS[units.pop()] if units else None
    return [], None


class _Rows:
    """Feeds the lines of points to NumPy, and knows which one it stopped at."""

    def __init__(
        self,
        lines: Iterable[str],
        skipped: int,
        delimiter: str | None,
        decimal_comma: bool,
        width: int,
    ) -> None:
        self._lines, self._delimiter, self._decimal_comma = lines, delimiter, decimal_comma
        self._number, self._line, self._width = skipped, "", width
        self.counts: list[int] = []  # a PTS file has one before each of its scans

    def numbers(self, wanted: list[int]) -> np.ndarray:
        """[N, columns] float64."""
        try:
            return np.loadtxt(
                islice(self._points(), MAX_POINTS + 1),
                delimiter=self._delimiter,
                usecols=wanted,
                quotechar='"',
                ndmin=2,
            )
        except ValueError as error:
            raise InputError(
                f"line {self._number} is no point: {self._line.strip()[:80]!r}. Each must have "
                f"{self._width} values, as plain numbers with no mark between thousands"
            ) from error

    def _points(self) -> Iterator[str]:
        for line in self._lines:
            self._number += 1
            self._line = line
            content = line.strip(' \t\n,;|"\x1a')
            if content.isdecimal():
                self.counts.append(int(content))
            elif content.startswith(_COMMENTS):
                if _is_spoilt_point(line, self._delimiter, self._width):
                    raise ValueError("the line starts with a bad value")
            elif content:
                if self._is_too_wide(line):
                    raise ValueError("the line has too many values")
                yield line.translate(_SWAPPED_MARKS) if self._decimal_comma else line

    def _is_too_wide(self, line: str) -> bool:
        """NumPy would take such a line's first values. The plain split is only the quicker test."""
        if len(line.split(self._delimiter)) <= self._width:
            return False
        return len(_cells(line, self._delimiter)) > self._width
