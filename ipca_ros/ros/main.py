"""The executables."""

import gc
import os
import signal
import sys
from importlib import import_module
from typing import Any

from ipca_ros.errors import missing_module


def _run(module: str, node_class: str) -> None:
    """Spin a node until SIGINT or SIGTERM."""
    # Set before the slow imports. Under `ros2 launch` a Ctrl-C can arrive twice, which rclpy's own
    # handler would turn into a traceback.
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.append(received))
    gc.disable()  # It would walk all of torch again and again while that loads.
    try:
        import rclpy
        from rclpy.executors import SingleThreadedExecutor
        from rclpy.signals import SignalHandlerOptions

        make: Any = getattr(import_module(module), node_class)
    except ModuleNotFoundError as error:
        sys.exit(missing_module(error))
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # a parameter file that is missing or is not YAML, for one
        sys.exit(f"error: {error}")

    node, executor = make(), SingleThreadedExecutor()
    executor.add_node(node)
    gc.freeze()  # or every full collection walks all of torch, for a tenth of a second
    gc.enable()
    while not signals:
        try:
            executor.spin_once(timeout_sec=0.2)
        except RuntimeError as error:  # rclpy's answer to a lifecycle transition out of turn
            node.get_logger().error(str(error))
    node.destroy_node()
    rclpy.shutdown()
    # Inference cannot be interrupted, and torch aborts if the interpreter ends beneath it.
    os._exit(0)


def segment_node() -> None:
    _run("ipca_ros.ros.node", "SegmentNode")


def demo_map() -> None:
    _run("ipca_ros.ros.demo", "DemoMap")
