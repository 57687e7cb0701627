"""The node, on a mapper's topic."""

from pathlib import Path
from typing import Any

import yaml
from ament_index_python.packages import get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    OpaqueFunction,
    RegisterEventHandler,
)
from launch.event_handlers import OnProcessIO
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

CONFIG = Path(get_package_share_directory("ipca_ros")) / "config"
PRESETS = {path.stem: path for path in sorted(CONFIG.glob("presets/*.yaml"))}

# Every parameter is an argument too. Left empty, it comes from the preset or the parameter file.
(_DEFAULTS,) = yaml.safe_load((CONFIG / "ipca.yaml").read_text()).values()
PARAMETERS = _DEFAULTS["ros__parameters"] | {"use_sim_time": False}


def existing(arguments: dict[str, str], name: str) -> Path:
    path = Path(arguments[name]).expanduser()
    if not path.exists():  # launch_ros would only warn, and go on without it
        raise FileNotFoundError(f"{name} {path} does not exist")
    return path


def replay(bag: Path, node: Node) -> RegisterEventHandler:
    """Once the node listens, or the bag's first seconds would be lost."""
    command = ["ros2", "bag", "play", str(bag.resolve()), "--clock", "--delay", "1"]
    waiting = [ExecuteProcess(cmd=command, output="screen")]

    def on_log(event: Any) -> ExecuteProcess | None:
        return waiting.pop() if waiting and b"waiting for" in event.text else None

    return RegisterEventHandler(OnProcessIO(target_action=node, on_stdout=on_log, on_stderr=on_log))


def actions(context: LaunchContext) -> list[Any]:
    arguments = context.launch_configurations
    preset = {"topic": "/cloud_map", "parameters": {}}
    if arguments["preset"]:
        name = arguments["preset"].lower().replace("-", "_").removesuffix("_server")
        if name not in PRESETS:
            raise ValueError(f"preset must be one of {', '.join(PRESETS)}")
        preset = yaml.safe_load(PRESETS[name].read_text())
    # Text stays text. The rest are read as YAML, and the node checks them.
    overrides = preset["parameters"] | ({"use_sim_time": True} if arguments["bag"] else {})
    overrides |= {
        name: ParameterValue(
            LaunchConfiguration(name), value_type=str if isinstance(default, str) else None
        )
        for name, default in PARAMETERS.items()
        if arguments[name]
    }
    shared = {"namespace": arguments["namespace"] or None, "output": "screen"}
    node = Node(
        package="ipca_ros",
        executable="segment_node",
        name="ipca",
        parameters=[existing(arguments, "params_file"), overrides],
        remappings=[("~/input", arguments["topic"] or preset["topic"])],
        **shared,
    )
    started = [replay(existing(arguments, "bag"), node), node] if arguments["bag"] else [node]
    if arguments["rviz"].lower() == "true":
        frame = arguments["map_frame"] or preset["parameters"].get("map_frame", "map")
        options = ["-d", str(CONFIG / "ipca.rviz"), "-f", frame]
        clock = {name: value for name, value in overrides.items() if name == "use_sim_time"}
        started.append(
            Node(
                package="rviz2", executable="rviz2", arguments=options, parameters=[clock], **shared
            )
        )
    return started


def generate_launch_description() -> LaunchDescription:
    def argument(name: str, default: str, description: str) -> DeclareLaunchArgument:
        return DeclareLaunchArgument(name, default_value=default, description=description)

    return LaunchDescription(
        [
            argument("preset", "", f"The mapper: {', '.join(PRESETS)}"),
            argument("topic", "", "The PointCloud2 of maps or scans; the preset's, or /cloud_map"),
            argument("bag", "", "A bag to replay, in simulated time"),
            argument("rviz", "false", "true opens RViz"),
            argument("params_file", str(CONFIG / "ipca.yaml"), "The node's parameters"),
            argument("namespace", "", "Of the node and its outputs"),
            *(
                argument(name, "", f"The node's parameter; {default!r} unless set")
                for name, default in PARAMETERS.items()
            ),
            OpaqueFunction(function=actions),
        ]
    )
