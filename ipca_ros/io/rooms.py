"""Labelled rooms as PLY files in the format of our results, and the check of any room's labels."""

import json
from pathlib import Path

import numpy as np

from ipca_ros.basics.atomic import write_atomically
from ipca_ros.basics.classes import CLASSES, NO_LABEL
from ipca_ros.cloud import Cloud, Room
from ipca_ros.errors import InputError, blaming, decoding
from ipca_ros.io import fields, ply
from ipca_ros.io.class_list import ClassList

_CLASSES_COMMENT = "ipca classes "


def write_room(path: Path, room: Room, **extra: np.ndarray) -> None:
    """A labelled PLY file, which carries its class names in a comment."""
    table = fields.to_table(room.cloud, False, instance=room.instance, label=room.label, **extra)
    write_atomically(path, ply.encode(table, [_CLASSES_COMMENT + json.dumps(room.classes)]))


def read_room(path: Path) -> Room:
    with blaming(path):
        return read_labelled_ply(path)


def read_labelled_ply(path: Path, listed: ClassList | None = None) -> Room:
    """With no classes in its header and none `listed`, its labels are the shipped model's."""
    file = ply.decode(path.read_bytes())
    label, instance = required(file.vertices, "label", "instance")
    own: tuple[str, ...] = ()
    for comment in file.comments:
        if comment.startswith(_CLASSES_COMMENT):
            with decoding("a list of classes in its header"):
                own = tuple(map(str, json.loads(comment.removeprefix(_CLASSES_COMMENT))))
    if listed:
        names = dict(zip(listed.numbers, listed.names, strict=True))
        for number, name in enumerate(own):
            if names.get(number) != name and (label == number).any():
                raise InputError(
                    f"its header says that label {number} is {name!r}, and {listed.path} does not"
                )
    return checked_room(fields.to_cloud(file.vertices), label, instance, listed or own or CLASSES)


def required(table: np.ndarray, *names: str) -> list[np.ndarray]:
    """These fields, [N] each. CloudCompare saves every extra one as a float, `scalar_<field>`."""
    found = {name.removeprefix("scalar_"): each for name, each in fields.columns(table).items()}
    if missing := [name for name in names if name not in found]:
        raise InputError(
            f"not a labelled room: it has no field {' or '.join(missing)}, only {', '.join(found)}"
        )
    return [found[name] for name in names]


def checked_room(
    cloud: Cloud, label: np.ndarray, instance: np.ndarray, classes: tuple[str, ...] | ClassList,
    segment: np.ndarray | None = None,
) -> Room:  # fmt: skip
    """From [N] numbers of any type. A negative one or a NaN is none, and so is instance 0."""
    if not len(cloud) == len(label) == len(instance):
        raise InputError(
            f"{len(cloud)} points have {len(label)} labels and {len(instance)} instances"
        )
    label = np.where(label >= 0, label, np.int32(NO_LABEL))
    instance = np.where(instance > 0, instance, 0)
    for name, values in (("label", label), ("instance", instance)):
        if values.dtype.kind == "f" and (broken := values[values != values.round()]).size:
            raise InputError(f"{name} {broken[0]:g} is not a whole number: was it interpolated?")
    if instance.max(initial=0) >= 2.0**32:
        raise InputError(f"instance {instance.max():g} is too high for 32 bits")

    numbers = classes.numbers if isinstance(classes, ClassList) else range(len(classes))
    names = classes.names if isinstance(classes, ClassList) else classes
    table = np.full(NO_LABEL + 2, -1, np.int32)
    table[[*numbers, NO_LABEL]] = [*range(len(names)), NO_LABEL]
    index = table[np.minimum(label, np.int32(NO_LABEL + 1)).astype(np.int32)]
    if (index < 0).any():
        raise InputError(
            f"label {label[index < 0].max():g} is out of range for {len(names)} classes, which "
            f"are numbered {min(numbers)} to {max(numbers)}"
        )
    return Room(cloud, index.astype(np.uint16), instance.astype(np.uint32), names, segment)
