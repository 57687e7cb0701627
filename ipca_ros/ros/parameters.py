"""`Settings` as ROS parameters."""

from dataclasses import dataclass, fields
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from ipca_ros.config import Settings
from ipca_ros.schema import setting

_OF_RCLPY = ("use_sim_time", "start_type_description_service", "qos_overrides.")


@dataclass(frozen=True)
class NodeSettings(Settings):
    autostart: bool = setting(
        True, "Configure and activate without waiting for a lifecycle manager."
    )


def declare(node: Node) -> None:
    """The node must declare its overrides automatically, which is how a misspelt one shows."""
    for field in fields(NodeSettings):
        # Typed by `Settings`, whose errors name the cause, and which takes 1 for 1.0.
        descriptor = ParameterDescriptor(description=field.metadata["doc"], dynamic_typing=True)
        if field.type in (int, float):
            descriptor.additional_constraints = "from {low} to {high}".format(**field.metadata)
        if node.has_parameter(field.name):
            node.set_descriptor(field.name, descriptor)
        else:
            node.declare_parameter(field.name, field.default, descriptor)


def ours(parameters: Any) -> dict[str, Any]:
    """The values, by name, of those of some rclpy Parameters that are not rclpy's own."""
    return {each.name: each.value for each in parameters if not each.name.startswith(_OF_RCLPY)}


def read(node: Node) -> NodeSettings:
    return NodeSettings().updated(ours(node.get_parameters_by_prefix("").values()))
