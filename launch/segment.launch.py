"""The node, on a mapper's topic."""

import os
import sys
from pathlib import Path
from typing import Any

import yaml
from ament_index_python.packages import get_package_share_directory, get_packages_with_prefixes
from launch import LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    LogInfo,
    OpaqueFunction,
    RegisterEventHandler,
)
from launch.event_handlers import OnProcessIO
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from ipca_ros.ros import launching

CONFIG = Path(get_package_share_directory("ipca_ros")) / "config"
PRESETS = {path.stem: path for path in sorted(CONFIG.glob("presets/*.yaml"))}

# Every parameter is an argument too. Left empty, it comes from the preset or the parameter file.
PARAMETERS = launching.parameter_descriptions()
# Each has its default and its description.
ARGUMENTS = {
    "preset": ("", f"A mapper's topic and settings: {', '.join(PRESETS)}."),
    "topic": ("", "The PointCloud2 of maps or scans. Unless set: the preset's, or /cloud_map."),
    "bag": ("", "A bag to replay, in simulated time."),
    "rviz": ("false", "true opens RViz, where it is installed."),
    "params_file": (str(CONFIG / "ipca.yaml"), "A file of the node's parameters."),
    "namespace": ("", "The namespace of the node and its outputs."),
    **{name: ("", description) for name, description in PARAMETERS.items()},
}


def existing(arguments: dict[str, str], name: str) -> Path:
    path = Path(arguments[name]).expanduser()
    if not path.exists():  # launch_ros would only warn, and go on without it
        raise FileNotFoundError(f"{name} {path} does not exist")
    return path


def replay(bag: Path, node: Node) -> RegisterEventHandler:
    """Once the node listens, or the bag's first seconds would be lost."""
    waiting = [ExecuteProcess(cmd=launching.replay_command(bag), output="screen")]

    def on_log(event: Any) -> ExecuteProcess | None:
        return waiting.pop() if waiting and b"waiting for" in event.text else None

    return RegisterEventHandler(OnProcessIO(target_action=node, on_stdout=on_log, on_stderr=on_log))


def actions(context: LaunchContext) -> list[Any]:
    # A launch file that includes this one has arguments of its own.
    if launching.is_launched_directly(sys.argv, Path(__file__).parent):
        launching.refuse_unknown(context.argv, ARGUMENTS)
    arguments = context.launch_configurations
    preset = {"topic": "/cloud_map", "parameters": {}}
    if arguments["preset"]:
        name = arguments["preset"].lower().replace("-", "_").removesuffix("_server")
        if name not in PRESETS:
            raise ValueError(f"preset must be one of {', '.join(PRESETS)}")
        preset = yaml.safe_load(PRESETS[name].read_text())
    # Text stays text. The rest are read as YAML, and the node checks them.
    overrides = preset["parameters"] | ({"use_sim_time": True} if arguments["bag"] else {})
    texts = launching.text_parameters()
    overrides |= {
        name: ParameterValue(LaunchConfiguration(name), value_type=str if name in texts else None)
        for name in PARAMETERS
        if arguments[name]
    }
    shared = {"namespace": arguments["namespace"] or None, "output": "screen"}
    node = Node(
        package="ipca_ros",
        executable="segment_node",
        name="ipca",
        parameters=[existing(arguments, "params_file"), overrides],
        remappings=[("~/input", arguments["topic"] or preset["topic"])],
        additional_env=launching.transport_settings(os.environ, CONFIG, Path.cwd()),
        **shared,
    )
    started = [replay(existing(arguments, "bag"), node), node] if arguments["bag"] else [node]
    wants_rviz = launching.is_true("rviz", arguments["rviz"])
    if wants_rviz and "rviz2" not in get_packages_with_prefixes():
        advice = "apt install ros-$ROS_DISTRO-rviz2, or open RViz on another computer"
        started.append(LogInfo(msg=f"RViz is not installed, so the node runs alone: {advice}"))
    elif wants_rviz:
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
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=actions)])
