import dataclasses
from pathlib import Path

import pytest
import yaml

from ipca_ros import InputError, Settings
from ipca_ros.config import NodeSettings
from ipca_ros.method.architecture import PRESETS, ModelConfig
from ipca_ros.training.recipe import Recipe, read_stages

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"min_scor": 0.5}, "nearest is 'min_score'"),
        ({"min_score": 50}, "min_score must be from 0 to 1"),
        ({"min_score": float("nan")}, "min_score must be from 0 to 1"),
        ({"min_score": "high"}, "min_score must be a number"),
        ({"threads": 1.5}, "threads must be a whole number"),
        ({"threads": True}, "threads must be a whole number"),
        ({"model": 3}, "model must be text"),
        ({"up": "sideways"}, "up must be auto, an axis"),
        ({"up": "0,0,0"}, "up must be auto, an axis"),
        ({"region": [0, 0, 0, 1, 1, -1]}, "region must be the least"),
        ({"unit": "yards"}, "unit must be one of m, cm"),
        (["min_score"], "expected names with values"),
    ],
)
def test_a_wrong_setting_is_named(changes, cause):
    with pytest.raises(InputError, match=cause):
        Settings().updated(changes)


def test_a_nested_setting_is_named_with_its_group():
    with pytest.raises(InputError, match="network: widths and blocks"):
        ModelConfig().updated({"network": {"widths": [16]}})


def test_numbers_are_taken_as_people_write_them():
    assert Recipe().updated(yaml.safe_load("{learning_rate: 1e-3, weight_decay: 0}")) == Recipe(
        learning_rate=0.001, weight_decay=0.0
    )


@pytest.mark.parametrize("preset", PRESETS.values(), ids=PRESETS)
def test_a_preset_survives_plain_values(preset):
    assert ModelConfig().updated(dataclasses.asdict(preset)) == preset


def test_the_parameter_file_holds_the_defaults():
    (node,) = yaml.safe_load((ROOT / "config/ipca.yaml").read_text()).values()
    assert node["ros__parameters"] == dataclasses.asdict(NodeSettings())


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("config/train/**/*.yaml")), ids=lambda path: path.name
)
def test_the_recipes_are_valid(path):
    stages = read_stages(path, False, {})
    assert stages
    for stage in stages:
        assert stage.recipe != Recipe()
        assert PRESETS[stage.recipe.preset or "default"].updated(stage.model)


@pytest.mark.parametrize("path", sorted(ROOT.glob("config/presets/*")), ids=lambda path: path.name)
def test_the_mappers_presets_are_valid(path):
    preset = yaml.safe_load(path.read_text())
    assert (
        preset["topic"].startswith("/") and NodeSettings().updated(preset["parameters"]).map_frame
    )
