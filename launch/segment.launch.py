"""The node, on a mapper's topic."""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

CONFIG = Path(get_package_share_directory("ipca_ros")) / "config"

# Left empty, each takes its value from the parameter file.
PARAMETERS = {
    "model": "A model file, in place of the shipped model",
    "device": "auto, cpu, cuda or cuda:N",
    "engine": "native, torch or spconv",
    "precision": "Of the U-Nets on a GPU: half or single",
    "min_score": "Objects that score less are left out",
    "threads": "CPU threads",
    "autostart": "false leaves the node to a lifecycle manager",
    "use_sim_time": "Follow /clock",
}


def nodes(context: LaunchContext) -> list[Node]:
    arguments = context.launch_configurations
    params_file = Path(arguments["params_file"]).expanduser()
    if not params_file.is_file():  # launch_ros would only warn, and go on without it
        raise FileNotFoundError(f"params_file {params_file} does not exist")
    # A path stays text. The rest are read as YAML, and the node checks them.
    overrides = {
        name: ParameterValue(LaunchConfiguration(name), value_type=str if name == "model" else None)
        for name in PARAMETERS
        if arguments[name]
    }
    shared = {"namespace": arguments["namespace"] or None, "output": "screen"}
    started = [
        Node(
            package="ipca_ros",
            executable="segment_node",
            name="ipca",
            parameters=[params_file, overrides],
            remappings=[("~/input", arguments["topic"])],
            **shared,
        )
    ]
    if arguments["rviz"].lower() == "true":
        options = ["-d", str(CONFIG / "ipca.rviz"), "-f", arguments["map_frame"]]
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
            argument("topic", "/cloud_map", "The map: a PointCloud2, in metres with z up"),
            argument("params_file", str(CONFIG / "ipca.yaml"), "The node's parameters"),
            argument("namespace", "", "Of the node and its outputs"),
            argument("rviz", "false", "true opens RViz"),
            argument("map_frame", "map", "RViz's fixed frame"),
            *(argument(name, "", description) for name, description in PARAMETERS.items()),
            OpaqueFunction(function=nodes),
        ]
    )
