"""A sample map, the node and RViz."""

from pathlib import Path

from ament_index_python.packages import get_packages_with_prefixes
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node


def generate_launch_description() -> LaunchDescription:
    installed = str("rviz2" in get_packages_with_prefixes()).lower()
    segment = PythonLaunchDescriptionSource(str(Path(__file__).with_name("segment.launch.py")))
    return LaunchDescription(
        [
            DeclareLaunchArgument("rviz", default_value=installed, description="true opens RViz"),
            # This comes first, so that nothing has started when it refuses an argument.
            IncludeLaunchDescription(segment, launch_arguments={"topic": "/demo_map/map"}.items()),
            Node(package="ipca_ros", executable="demo_map", output="screen"),
        ]
    )
