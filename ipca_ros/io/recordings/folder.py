"""Which files make up a ROS 2 bag."""

import re
from contextlib import suppress
from pathlib import Path, PurePath

from ipca_ros.basics.schema import read_yaml
from ipca_ros.errors import InputError

_ROS2_FILE = re.compile(r"[^.].*\.(db3|mcap)(\.zstd?)?", re.IGNORECASE)
_ROS1_FILE = re.compile(r".*\.bag(\.active)?", re.IGNORECASE)


def is_bag_file(path: Path) -> bool:
    return bool(_ROS2_FILE.fullmatch(path.name) or _ROS1_FILE.fullmatch(path.name))


def ros2_files(folder: Path) -> list[Path]:
    """In the order of their numbers. A file wins over its compressed copy, which may be partial."""
    found: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        if _ROS2_FILE.fullmatch(path.name):
            found.setdefault(_uncompressed(path.name), path)
    return sorted(found.values(), key=lambda path: [*map(int, re.findall(r"\d+", path.name))])


def files_of_bag(folder: Path) -> tuple[list[Path], list[str]]:
    """With notes on those that are missing. A recorder that is killed writes no metadata.yaml."""
    files = ros2_files(folder)
    if not files:
        raise InputError("the folder is not a bag: it has no .db3 or .mcap file")
    listed = _listed(folder / "metadata.yaml")
    present = {_uncompressed(path.name) for path in files}
    if present.isdisjoint(listed):  # there is no list, or the files were renamed
        return files, []
    missing = [name for name in listed if name not in present]
    notes = [f"{name} is missing from the bag, so its messages are lost" for name in missing]
    series = {_series(name) for name in listed}
    foreign = [path for path in files if _series(path.name) not in series]
    notes += [f"{path.name} was left out: metadata.yaml does not list it" for path in foreign]
    return [path for path in files if path not in foreign], notes


def _listed(metadata: Path) -> list[str]:
    with suppress(InputError, KeyError, TypeError):
        paths = read_yaml(metadata)["rosbag2_bagfile_information"]["relative_file_paths"]
        return [_uncompressed(PurePath(path).name) for path in paths]
    return []


def _uncompressed(name: str) -> str:
    return re.sub(r"\.zstd?$", "", name, flags=re.IGNORECASE)


def _series(name: str) -> str:
    """What the splits of one recording have in common: `run` for `run_12.mcap`."""
    return re.sub(r"_\d+$", "", PurePath(_uncompressed(name)).stem)
