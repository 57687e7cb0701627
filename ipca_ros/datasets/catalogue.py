"""Finding the rooms in a folder, whatever its layout, and choosing a split."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ipca_ros.datasets import pointcept, rscan, s3dis, scannet
from ipca_ros.datasets.source import Source
from ipca_ros.errors import InputError, blaming
from ipca_ros.io.class_list import ClassList, read_class_list
from ipca_ros.io.rooms import read_labelled_ply

_SPLITS = ("train", "val", "test")
_DEPTH = 3  # of folders, as in <download>/Stanford3dDataset_v1.2/Area_1/<room>


def _labelled_ply(path: Path, listed: ClassList | None) -> Source:
    with path.open("rb") as file:
        text = b"format ascii" in file.read(40)
    files = (path, listed.path) if listed else (path,)
    return Source(path.stem, path, files, partial(read_labelled_ply, listed=listed), cached=text)


def _walk(folder: Path, listed: ClassList | None, depth: int) -> list[Source]:
    for recognise in (
        partial(pointcept.recognise, listed=listed),
        scannet.recognise,
        rscan.recognise,
        s3dis.recognise,
    ):
        if source := recognise(folder):
            return [source]
    inside = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    deeper = [path for path in inside if path.is_dir() and depth < _DEPTH]
    found = [source for path in deeper for source in _walk(path, listed, depth + 1)]
    # Other folders may hold results, and a PLY file named after a room's folder is a view of it.
    if depth == 0 or folder.name in _SPLITS:
        named = {source.path for source in found}
        files = [p for p in inside if p.suffix.lower() == ".ply" and p.with_suffix("") not in named]
        found += [_labelled_ply(path, listed) for path in files]
    split = (folder.name,) if folder.name in _SPLITS else ()
    return [replace(source, splits=source.splits or split) for source in found]


def find_rooms(data: Path, classes: Path | None = None) -> list[Source]:
    """The rooms that a path stands for. `classes` is a list; `classes.txt` beside them is too."""
    beside = (data.parent if data.is_file() else data) / "classes.txt"
    classes = classes or (beside if beside.exists() else None)
    listed = read_class_list(classes) if classes else None
    with blaming(data):
        if data.is_file():
            return [_labelled_ply(data, listed)]
        if not (found := _walk(data if data.name not in ("", "..") else data.resolve(), listed, 0)):
            raise InputError(
                "no labelled PLY file is in it, and no room of ScanNet, 3RScan, S3DIS or Pointcept"
            )
    return found


def of_split(sources: Sequence[Source], split: str) -> list[Source]:
    """`split` is `all`, or names with commas between them. Each must have a room."""
    if split == "all":
        return list(sources)
    wanted = {name.strip() for name in split.split(",")}
    known = {name for source in sources for name in source.splits}
    if missing := sorted(wanted - known):
        choices = ", ".join([*sorted(known), "all"])
        raise InputError(f"no room is in the split {missing[0]!r}: choose from {choices}")
    return [source for source in sources if wanted.intersection(source.splits)]
