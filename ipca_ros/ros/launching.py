"""What the launch files decide, as plain functions.

`ros2 launch` runs under the system's Python, outside the virtual environment. So this module, and
all that it imports, may need nothing but PyYAML.
"""

import difflib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path

from ipca_ros.config import NodeSettings
from ipca_ros.errors import InputError

# The launch system itself reads these.
_OF_LAUNCH = (
    "launch-prefix", "launch-prefix-filter", "emulate_tty", "sigterm_timeout", "sigkill_timeout",
)  # fmt: skip
# Variables with which a user sets up Fast DDS.
_OF_FAST_DDS = (
    "FASTRTPS_",
    "FASTDDS_",
    "RMW_FASTRTPS_",
    "ROS_DISCOVERY_SERVER",
    "ROS_STATIC_PEERS",
)
# Messages that a replay holds in memory. ros2 bag's own 1,000 would be gigabytes of maps.
_READ_AHEAD = 20


def parameter_descriptions() -> dict[str, str]:
    described = {
        field.name: f"{field.metadata['doc']} Unless set: {field.default!r}."
        for field in fields(NodeSettings)
    }
    return described | {"use_sim_time": "Follow /clock. Unless set: True with a bag, else False."}


def text_parameters() -> set[str]:
    """Their values stay text, where YAML would read y or 1 as something else."""
    return {field.name for field in fields(NodeSettings) if isinstance(field.default, str)}


def is_launched_directly(command: Sequence[str], folder: Path) -> bool:
    """Whether `ros2 launch` was given a file of our `folder`, and not one that includes it."""
    files = {path.name: path.resolve() for path in folder.glob("*.launch.py")}
    by_package = "ipca_ros" in command and any(word in files for word in command)
    by_path = any(Path(word).resolve() in files.values() for word in command if ":=" not in word)
    return by_package or by_path


def refuse_unknown(arguments: Iterable[str], known: Collection[str]) -> None:
    """`arguments` are as typed: name:=value."""
    for argument in arguments:
        name = argument.partition(":=")[0]
        if name not in known and name not in _OF_LAUNCH:
            nearest = difflib.get_close_matches(name.lower(), known, n=1, cutoff=0)[0]
            raise InputError(f"there is no argument {name!r}; the nearest is {nearest!r}")


def is_true(name: str, value: str) -> bool:
    if value.lower() not in ("true", "1", "false", "0", ""):
        raise InputError(f"{name} must be true or false, not {value!r}")
    return value.lower() in ("true", "1")


def transport_settings(
    environment: Mapping[str, str], config: Path, folder: Path
) -> dict[str, str]:
    """Variables that give the node a Fast DDS profile from `config`, unless the user has their own.

    `folder` is the working one, where Fast DDS looks for a profile too.
    """
    reach = environment.get("ROS_AUTOMATIC_DISCOVERY_RANGE") or "SUBNET"
    has_own = any(value and name.startswith(_OF_FAST_DDS) for name, value in environment.items())
    has_own |= (folder / "DEFAULT_FASTRTPS_PROFILES.xml").exists()
    if has_own or reach not in ("SUBNET", "LOCALHOST"):
        return {}
    # The usual profile's UDP would undo a restriction to this computer, for which ROS adds its own.
    is_local = reach == "LOCALHOST" or environment.get("ROS_LOCALHOST_ONLY", "0") not in ("", "0")
    name = "fastdds_local.xml" if is_local else "fastdds.xml"
    return {"FASTRTPS_DEFAULT_PROFILES_FILE": str(config / name)}


def replay_command(bag: Path) -> list[str]:
    options = ["--clock", "--delay", "1", "--read-ahead-queue-size", str(_READ_AHEAD)]
    return ["ros2", "bag", "play", str(bag.resolve()), *options]
