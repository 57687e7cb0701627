import numpy as np
import pytest
from bag_writer import BagWriter
from rosbags.typesys import get_types_from_msg

from ipca_ros import Cloud, InputError
from ipca_ros.config import NodeSettings
from ipca_ros.io.bags import Bag

IN_THE_ROOT = NodeSettings(map_frame="")

CLOUD = Cloud(np.random.default_rng(0).normal(size=(40, 3)).astype("f4"))


def record(path, frame, moving=(), static=(), clock=0):
    """Three scans in `frame`. A link is written as `parent child`."""
    with BagWriter(path / "run", "mcap") as bag:
        for link in static:
            bag.transform("/tf_static", 0, *link.split(), (0, 0, 1))
        for time in (3484, 3485, 3486):
            for link in moving:
                bag.transform("/tf", time + clock, *link.split(), (time - 3484, 0, 0))
            bag.cloud("/scan", time, CLOUD, frame)
    return Bag(path / "run")


@pytest.mark.parametrize(
    ("moving", "static", "above"),
    [
        (["odom base_link"], [], "lidar"),
        ([], ["base_link lidar"], "base_link"),
        ([], ["husky lidar"], "husky"),
        (["base_link wheel"], ["base_link lidar"], "base_link"),
        (["map odom"], ["base_link lidar"], "base_link"),
        (["odom base_footprint", "base_link head"], ["head lidar"], "base_link"),
    ],
)
def test_a_missing_link_is_refused_and_named(tmp_path, moving, static, above):
    with pytest.raises(InputError, match=f"the link above {above} is missing") as caught:
        list(record(tmp_path, "lidar", moving, static).scans(IN_THE_ROOT))
    assert above == "husky" or "--map-frame" not in str(caught.value)


@pytest.mark.parametrize(
    ("frame", "moving", "static", "root"),
    [
        ("camera_init", ["camera_init body"], [], "camera_init"),
        ("map", [], ["base_link lidar"], "map"),
        ("site", ["site base_link"], [], "site"),
        ("lidar", ["site base_link"], ["base_link lidar"], "site"),
        ("lidar", [], ["robot1/world lidar"], "robot1/world"),
        ("site", [], [], "site"),
    ],
)
def test_scans_under_a_fixed_frame_are_joined(tmp_path, frame, moving, static, root):
    bag = record(tmp_path, frame, moving, static)
    assert [scan.placement.frame for scan in bag.scans(IN_THE_ROOT)] == [root] * 3
    assert "smeared" not in " ".join(bag.notes)


def test_a_frame_on_the_robot_is_taken_on_the_users_word_with_a_warning(tmp_path):
    bag = record(tmp_path, "lidar", static=["base_link lidar"])
    assert (
        len(list(bag.scans(NodeSettings(map_frame="base_link")))) == 3
        and "unless it stood still" in bag.notes[0]
    )


@pytest.mark.parametrize("clock", [1_700_000_000, -3400])
def test_two_clocks_are_told(tmp_path, clock):
    bag = record(tmp_path, "lidar", ["odom base_link"], ["base_link lidar"], clock)
    with pytest.raises(InputError, match=f"clocks differ.* 3484 s.*base_link {3484 + clock} to"):
        list(bag.scans(IN_THE_ROOT))


def test_a_bag_of_raw_livox_scans_says_what_to_record(tmp_path):
    with BagWriter(tmp_path / "run", "mcap") as bag:
        bag.store.register(get_types_from_msg("uint64 timebase", "livox_ros_driver2/msg/CustomMsg"))
        bag.write("/livox/lidar", 1, bag.make("livox_ros_driver2/CustomMsg", 1))
    with pytest.raises(InputError, match=r"Livox.*record the mapper's output"):
        Bag(tmp_path / "run")
