import shutil

import pytest

pytest.importorskip("ipca_ros.msg", reason="the messages are not built; `make test` builds them")
pytest.importorskip("launch_ros", reason="launch_ros comes only with a full ROS installation")

from ipca_ros.msg import InstanceArray

pytestmark = pytest.mark.skipif(not shutil.which("ros2"), reason="there is no ros2 command")


def test_the_demo_finds_objects_and_ctrl_c_ends_it_cleanly(peer):
    launch = peer.run("ros2", "launch", "ipca_ros", "demo.launch.py", "rviz:=false")
    objects = peer.listen(InstanceArray, "/ipca/objects")
    assert peer.until(lambda: objects)[0].instances
    assert launch.stop() == 0
    assert launch.log.count("process has finished cleanly") == 2


def test_arguments_reach_the_node(peer):
    peer.start(executable="demo_map")
    arguments = (
        "topic:=/demo_map/map",
        "namespace:=robot",
        "min_score:=1",
        "device:=cpu",
        "use_sim_time:=true",
    )
    peer.run("ros2", "launch", "ipca_ros", "segment.launch.py", *arguments)
    objects = peer.listen(InstanceArray, "/robot/ipca/objects")
    assert not peer.until(lambda: objects)[0].instances
