"""`NodeSettings` as ROS parameters."""

from dataclasses import fields
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node

from ipca_ros.config import NodeSettings

_OF_RCLPY = ("use_sim_time", "start_type_description_service", "qos_overrides.")


def declare(node: Node) -> None:
    """The node must declare its overrides automatically, which is how a misspelt one shows."""
    for field in fields(NodeSettings):
        # Typed by `NodeSettings`, whose errors name the cause, and which takes 1 for 1.0.
        descriptor = ParameterDescriptor(description=field.metadata["doc"], dynamic_typing=True)
        low, high = field.metadata["low"], field.metadata["high"]
        given = node.get_parameter_or(field.name).value
        # rclpy would raise over a value that is out of range. The configuration names it instead.
        if field.type in (int, float) and not (
            isinstance(given, int | float) and not low <= given <= high
        ):
            if field.type is int:
                descriptor.integer_range = [IntegerRange(from_value=low, to_value=high, step=1)]
            else:
                limits = FloatingPointRange(from_value=float(low), to_value=float(high))
                descriptor.floating_point_range = [limits]
        if node.has_parameter(field.name):
            node.set_descriptor(field.name, descriptor)
        else:
            node.declare_parameter(field.name, field.default, descriptor)


def ours(parameters: Any) -> dict[str, Any]:
    """The values, by name, of those of some rclpy Parameters that are not rclpy's own."""
    values = {each.name: each.value for each in parameters if not each.name.startswith(_OF_RCLPY)}
    if values.get("up") is True:  # ROS reads a bare y as yes
        values["up"] = "y"
    return values


def read(node: Node) -> NodeSettings:
    return NodeSettings().updated(ours(node.get_parameters_by_prefix("").values()))
