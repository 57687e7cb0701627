"""The messages of a segmentation, in rclpy's types."""

from functools import cache
from importlib import import_module

from ipca_ros.io.messages import Messages


@cache
def _kind(name: str) -> type:
    package, kind = name.split("/")
    return getattr(import_module(f"{package}.msg"), kind)


# In place, since rclpy's constructor and its setter each copy the bytes again.
messages = Messages(_kind, lambda cloud, data: cloud.data.frombytes(data))
