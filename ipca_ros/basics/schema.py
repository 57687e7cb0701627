"""Typed settings: their descriptions and ranges, and reading them from plain values."""

import contextlib
import dataclasses
import difflib
import math
from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

import yaml

from ipca_ros.errors import InputError, blaming

T = TypeVar("T")
S = TypeVar("S", bound="Checked")


def setting(default: T, doc: str, low: float = -math.inf, high: float = math.inf) -> T:
    """A field of a `Checked` dataclass. The range holds for a number, or each number of a tuple."""
    metadata = {"doc": doc, "low": low, "high": high, "may_be_empty": default == ()}
    return dataclasses.field(default=default, metadata=metadata)


@dataclasses.dataclass(frozen=True)
class Checked:
    """A dataclass that refuses values of the wrong type or out of range."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = _checked(field.name, getattr(self, field.name), field.type, field.metadata)
            object.__setattr__(self, field.name, value)

    def updated(self: S, changes: Any) -> S:
        """A copy with the values of a mapping, which may hold mappings for nested settings."""
        if not isinstance(changes, Mapping):
            raise InputError(f"expected names with values, not {changes!r:.60}")
        known = [field.name for field in dataclasses.fields(self)]
        values = {}
        for name, value in changes.items():
            if name not in known:
                nearest = difflib.get_close_matches(str(name), known, n=1, cutoff=0)[0]
                raise InputError(f"there is no setting {name!r}; the nearest is {nearest!r}")
            current = getattr(self, name)
            with blaming(name) if isinstance(current, Checked) else contextlib.nullcontext():
                values[name] = current.updated(value) if isinstance(current, Checked) else value
        return dataclasses.replace(self, **values)


def _checked(name: str, value: Any, kind: Any, limits: Mapping[str, Any]) -> Any:
    if get_origin(kind) is tuple:
        if not isinstance(value, list | tuple):
            raise InputError(f"{name} must be a list, not {value!r}")
        if not value and not limits["may_be_empty"]:
            raise InputError(f"{name} must be a list with at least one entry")
        return tuple(_checked(name, each, get_args(kind)[0], limits) for each in value)
    if get_origin(kind) is Literal:
        if value not in get_args(kind):
            raise InputError(f"{name} must be one of {', '.join(get_args(kind))}, not {value!r}")
        return value
    if kind is float and isinstance(value, str | Real) and not isinstance(value, bool):
        with contextlib.suppress(ValueError):  # YAML reads 1e-3 as text
            value = float(value)
    if not isinstance(value, kind) or (isinstance(value, bool) and kind is not bool):
        wanted = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
        raise InputError(f"{name} must be {wanted.get(kind, kind.__name__)}, not {value!r}")
    if kind in (int, float) and not limits["low"] <= value <= limits["high"]:
        raise InputError(f"{name} must be from {limits['low']} to {limits['high']}, not {value}")
    return value


def read_yaml(path: Path) -> Any:
    with blaming(path):
        try:
            return yaml.safe_load(path.read_bytes()) or {}
        except yaml.YAMLError as error:
            raise InputError(f"not valid YAML: {error}") from error
