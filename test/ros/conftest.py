import os

import pytest

from harness.peer import Peer

os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"


@pytest.fixture
def peer(tmp_path, monkeypatch):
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
