"""What the launch files decide. These tests need no ROS."""

import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest
import yaml
from helpers import importable

from ipca_ros import InputError
from ipca_ros.config import NodeSettings
from ipca_ros.ros import launching

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("typed", "nearest"), [("acumulate:=true", "accumulate"), ("MIN-SCORE:=1", "min_score")]
)
def test_a_misspelt_argument_is_refused_with_the_nearest(typed, nearest):
    known = launching.parameter_descriptions()
    launching.refuse_unknown(["model:=a:=b", "launch-prefix:=gdb"], known)
    with pytest.raises(InputError, match=f"the nearest is '{nearest}'"):
        launching.refuse_unknown(["up:=z", typed], known)


@pytest.mark.parametrize(
    ("words", "direct"),
    [
        (["ipca_ros", "segment.launch.py"], True),
        (["--debug", "ipca_ros", "demo.launch.py", "rviz:=false"], True),
        ([str(ROOT / "launch/segment.launch.py")], True),
        (["my_robot", "demo.launch.py"], False),
        (["my_robot", "bringup.launch.py", "package:=ipca_ros"], False),
    ],
)
def test_a_launch_file_that_includes_ours_is_told_apart(words, direct):
    assert launching.is_launched_directly(["ros2", "launch", *words], ROOT / "launch") == direct


def test_a_switch_is_true_or_false():
    assert launching.is_true("rviz", "True") and not launching.is_true("rviz", "0")
    with pytest.raises(InputError, match="rviz must be true or false"):
        launching.is_true("rviz", "ture")


def test_each_parameter_is_described_as_the_node_describes_it():
    descriptions = launching.parameter_descriptions()
    assert all(each.metadata["doc"] in descriptions[each.name] for each in fields(NodeSettings))
    assert "0.4" in descriptions["min_score"]


def test_a_replay_reads_only_a_few_messages_ahead():
    command = launching.replay_command(Path("my run"))
    assert int(command[command.index("--read-ahead-queue-size") + 1]) <= 50


@pytest.mark.parametrize(
    ("preset", "up"),
    [("glim", "z"), ("lio_sam", "z"), ("fast_lio", None), ("octomap", None), ("rtabmap", None)],
)
def test_only_a_mapper_that_an_imu_levels_sets_up(preset, up):
    parameters = yaml.safe_load((ROOT / f"config/presets/{preset}.yaml").read_text())["parameters"]
    assert parameters.get("up") == up


def test_it_imports_under_a_python_that_has_only_yaml():
    program = """
import sys, yaml
before = set(sys.modules)
import ipca_ros.ros.launching
print(*{name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    imported = subprocess.check_output([sys.executable, "-c", program], env=importable(), text=True)
    assert imported.split() == ["ipca_ros"]


@pytest.mark.parametrize(
    ("environment", "profile"),
    [
        ({}, "fastdds.xml"),
        ({"ROS_LOCALHOST_ONLY": "0", "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}, "fastdds.xml"),
        ({"ROS_LOCALHOST_ONLY": "1"}, "fastdds_local.xml"),
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}, "fastdds_local.xml"),
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "OFF"}, None),
        ({"FASTRTPS_DEFAULT_PROFILES_FILE": "mine.xml"}, None),
        ({"FASTDDS_BUILTIN_TRANSPORTS": "UDPv4"}, None),
    ],
)
def test_the_shared_memory_profile_gives_way_to_the_users_settings(tmp_path, environment, profile):
    config = Path(__file__).parents[2] / "config"
    files = [
        Path(each) for each in launching.transport_settings(environment, config, tmp_path).values()
    ]
    assert files == ([config / profile] if profile else []) and all(map(Path.is_file, files))
