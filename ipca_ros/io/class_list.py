"""A user's class names: a line for each, perhaps with the number that its points carry."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from ipca_ros.basics.classes import NO_LABEL
from ipca_ros.basics.schema import read_yaml
from ipca_ros.errors import InputError, blaming, decoding

_MOST = 1000  # classes
_NUMBERED = re.compile(r"(?P<number>\d+)(?:\s*[,;:=]\s*|\.?\s+)(?P<name>.+)")
_NUMBERED_LAST = re.compile(r"(?P<name>.+?)\s*[,;:=\t]\s*(?P<number>\d+)")


@dataclass(frozen=True)
class ClassList:
    path: Path
    names: tuple[str, ...]
    numbers: tuple[int, ...]  # the label of each


def _lines(path: Path) -> list[str]:
    if path.suffix.lower() in (".json", ".yaml", ".yml"):
        match read_yaml(path):
            case list(names):
                return [str(name) for name in names]
            case dict(pairs):
                return [f"{key}: {value}" for key, value in pairs.items()]
        raise InputError(f"{path}: expected a list of class names")
    with blaming(path):
        data = path.read_bytes()
        with decoding("text in UTF-8 or UTF-16"):
            text = data.decode(json.detect_encoding(data))
    lines = [line.replace('"', "").strip(" \t\xa0\x1a,;") for line in text.splitlines()]
    lines = [line for line in lines if line and not line.startswith("#")]
    on_one_line = len(lines) == 1 and not _NUMBERED.fullmatch(lines[0])
    return [name.strip() for name in re.split("[,;]", lines[0])] if on_one_line else lines


def read_class_list(path: Path) -> ClassList:
    lines = _lines(path)
    with blaming(path):
        if not 0 < len(lines) <= _MOST:
            raise InputError(f"it lists {len(lines)} classes, and must list 1 to {_MOST}")
        names, numbers = lines, list(range(len(lines)))
        for pattern in (_NUMBERED_LAST, _NUMBERED):
            matches = [pattern.fullmatch(line) for line in lines]
            if all(matches) or (len(lines) > 2 and all(matches[1:])):  # perhaps under a heading
                names = [each["name"] for each in matches if each]
                numbers = [int(each["number"]) for each in matches if each]
        plain = [x for x in lines if not (_NUMBERED.fullmatch(x) or _NUMBERED_LAST.fullmatch(x))]
        if names is lines and 0 < len(plain) <= len(lines) / 2:
            raise InputError(f"other lines have a whole number and a name, but not {plain[-1]!r}")
        if odd := [name for name in names if re.search("[,;\t]", name)]:
            raise InputError(f"a line must be a name, or a number and a name, not {odd[0]!r}")
        if max(numbers) >= NO_LABEL:
            raise InputError(f"label {max(numbers)} is too high: the highest is {NO_LABEL - 1}")
        for values in (names, numbers):
            if twice := [each for each in values if values.count(each) > 1]:  # type: ignore[arg-type]
                raise InputError(f"it lists {twice[0]!r} twice")
    return ClassList(path, tuple(names), tuple(numbers))
