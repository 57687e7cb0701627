import os
import subprocess
import sys

import pytest

from harness.peer import Peer

os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"


@pytest.fixture(scope="session")
def installed_kernels(tmp_path_factory):
    """Until they are compiled the node runs the twins, whose last digits differ."""
    code = "from ipca_ros.segmenter import compile_kernels; compile_kernels()"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path_factory.getbasetemp(), check=True)


@pytest.fixture
def peer(tmp_path, monkeypatch, installed_kernels):
    import rclpy

    monkeypatch.setenv("ROS_LOG_DIR", str(tmp_path))
    monkeypatch.setenv("ROS_HOME", str(tmp_path))
    rclpy.init()
    peer = Peer(tmp_path)
    yield peer
    for process in peer.processes:
        process.stop()
    peer.node.destroy_node()
    rclpy.shutdown()
    assert not any("Traceback" in process.log for process in peer.processes)
