import shutil

import pytest

pytest.importorskip("ipca_ros.msg", reason="the messages are not built; `make test` builds them")
pytest.importorskip("launch_ros", reason="launch_ros comes only with a full ROS installation")

from ament_index_python.packages import get_packages_with_prefixes
from bag_writer import BagWriter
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


@pytest.mark.parametrize(
    ("preset", "expected"),
    [
        ("rtabmap", "maps on /rtabmap/cloud_map"),
        ("octomap_server", "maps on /octomap_point_cloud_centers"),
        ("FAST-LIO", "scans on /cloud_registered"),
        ("lio_sam", "scans on /lio_sam/mapping/cloud_registered_raw"),
        ("glim", "scans on /glim_ros/points"),
    ],
)
def test_a_preset_chooses_the_topic_and_the_kind_of_input(peer, preset, expected):
    launch = peer.run("ros2", "launch", "ipca_ros", "segment.launch.py", f"preset:={preset}")
    peer.until(lambda: f"waiting for {expected};" in launch.log)


@pytest.mark.parametrize("file", ["segment.launch.py", "demo.launch.py"])
def test_a_misspelt_argument_is_refused_before_anything_starts(peer, file):
    launch = peer.run("ros2", "launch", "ipca_ros", file, "acumulate:=true")
    assert launch.handle.wait(60) != 0
    assert "the nearest is 'accumulate'" in launch.log and "process started" not in launch.log


def test_a_file_that_includes_ours_keeps_its_own_arguments(peer, tmp_path):
    ours = peer.prefix / "share/ipca_ros/launch/segment.launch.py"
    (tmp_path / "robot.launch.xml").write_text(f'<launch><include file="{ours}"/></launch>')
    launch = peer.run("ros2", "launch", "robot.launch.xml", "wheels:=4")
    peer.until(lambda: "waiting for maps" in launch.log)


def test_without_rviz_the_node_runs_with_a_note(peer):
    if "rviz2" in get_packages_with_prefixes():
        pytest.skip("RViz is installed")
    launch = peer.run("ros2", "launch", "ipca_ros", "segment.launch.py", "rviz:=true")
    peer.until(lambda: "waiting for maps" in launch.log)
    assert "RViz is not installed" in launch.log


def test_ros2_lifecycle_and_ros2_param_drive_it(peer):
    pytest.importorskip("ros2lifecycle")
    pytest.importorskip("ros2param")

    def ros2(command, verb, *words):
        done = peer.run("ros2", command, verb, "--no-daemon", "--spin-time", "2", "/ipca", *words)
        peer.until(lambda: done.handle.poll() is not None)
        return ros2(command, verb, *words) if done.log == "Node not found\n" else done.log

    arguments = "autostart:=false", "up:=y", "region:=0,0,0,9,9,9", "min_period:=1"
    launch = peer.run("ros2", "launch", "ipca_ros", "segment.launch.py", *arguments)
    peer.until(lambda: "ipca" in peer.node.get_node_names())
    for transition in ("configure", "activate"):
        assert "successful" in ros2("lifecycle", "set", transition)
    assert "waiting for maps" in launch.log and "active" in ros2("lifecycle", "get")
    assert "successful" in ros2("param", "set", "min_score", "0.7")
    assert "unconfigured" in ros2("param", "set", "device", "cpu")
    assert "Max value: 1.0" in ros2("param", "describe", "min_score")


def test_a_bag_is_replayed(peer, tmp_path, room):
    pytest.importorskip("ros2bag")
    with BagWriter(tmp_path / "my run", "mcap") as bag:
        bag.cloud("/cloud_map", 1, room.cloud)
        bag.transform("/tf", 3, "map", "odom", (0, 0, 0))
    peer.run("ros2", "launch", "ipca_ros", "segment.launch.py", f"bag:={tmp_path / 'my run'}")
    objects = peer.listen(InstanceArray, "/ipca/objects")
    assert peer.until(lambda: objects)[0].instances
